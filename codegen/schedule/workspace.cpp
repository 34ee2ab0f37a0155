#include "codegen/schedule/workspace.hpp"

#include <algorithm>
#include <map>

namespace kerf::codegen {
namespace {

/// A range of the workspace that buffers take in turn.
struct Bin {
  Dim bytes;
  std::size_t busy_until;
  std::vector<int> buffers;
};

}  // namespace

Dim place_workspace(Memory& memory, std::span<const Kernel> launches) {
  std::map<int, std::size_t> last_use;
  std::vector<std::pair<std::size_t, int>> births;
  for (std::size_t launch = 0; launch < launches.size(); ++launch) {
    for (const std::vector<int>& buffers : {launches[launch].writes, launches[launch].reads}) {
      for (const int buffer : buffers) {
        if (memory[buffer].kind != BufferKind::workspace) continue;
        if (last_use.insert_or_assign(buffer, launch).second) births.emplace_back(launch, buffer);
      }
    }
  }

  std::vector<Bin> bins;
  for (const auto& [launch, buffer] : births) {
    const Dim bytes = memory.bytes_of(buffer);
    Bin* best = nullptr;
    for (Bin& bin : bins) {
      if (bin.busy_until < launch && (!best || bin.bytes == bytes)) best = &bin;
    }
    if (!best) best = &bins.emplace_back(Bin{bytes, 0, {}});
    best->bytes = max(best->bytes, bytes);
    best->busy_until = last_use[buffer];
    best->buffers.push_back(buffer);
  }

  Dim total = 0;
  for (const Bin& bin : bins) {
    for (const int buffer : bin.buffers) memory.buffers[buffer].workspace_offset = total;
    total = total + ceil_div(bin.bytes, workspace_alignment) * workspace_alignment;
  }
  return total;
}

}  // namespace kerf::codegen
