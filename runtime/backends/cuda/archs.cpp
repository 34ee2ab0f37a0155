#include "runtime/backends/cuda/archs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "kerf/error.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

/// Orin, and Thor as CUDA 12 numbers it. Their cubins run on no other GPU.
bool is_jetson(int arch) { return arch == 87 || arch == 101; }

}  // namespace

int parse_arch(const std::string& name) {
  int arch = 0;
  const char* end = name.data() + name.size();
  if (!name.starts_with("sm_") || std::from_chars(name.data() + 3, end, arch).ptr != end || arch <= 0) {
    throw ArgumentError(
        fmt::format("precompile: {} is no architecture; they are written like \"sm_90\"", quote(name)));
  }
  return arch;
}

std::string arch_name(int arch) { return fmt::format("sm_{}", arch); }

std::vector<std::string> arch_names(const std::set<int>& archs) {
  std::vector<std::string> names(archs.size());
  std::ranges::transform(archs, names.begin(), arch_name);
  return names;
}

std::vector<int> cubin_archs_for(int gpu, const std::set<int>& offered) {
  std::vector<int> archs;
  // A cubin runs within its own major version, from its own minor one up.
  std::copy_if(offered.rbegin(), offered.rend(), std::back_inserter(archs), [&](int arch) {
    return arch == gpu || (arch < gpu && arch / 10 == gpu / 10 && !is_jetson(arch));
  });
  return archs;
}

std::optional<int> ptx_arch_for(int gpu, const std::set<int>& offered) {
  const auto later = offered.upper_bound(gpu);
  return later == offered.begin() ? std::nullopt : std::optional(*std::prev(later));
}

}  // namespace kerf::runtime
