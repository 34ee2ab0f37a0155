#include "codegen/explain.hpp"

#include <fmt/core.h>

#include <array>

#include "support/text.hpp"

namespace kerf::codegen {
namespace {

std::string bytes_text(std::int64_t bytes) {
  constexpr std::array units{"kB", "MB", "GB", "TB"};
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; amount >= 1000 && unit + 1 < units.size(); ++unit) amount /= 1000;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

std::string explain_kernel(const Kernel& kernel, std::size_t number, const Request& request) {
  std::size_t pieces = 0;
  for (const GroupSummary& group : kernel.groups) pieces += group.pieces;
  std::string text = fmt::format(
      "kernel {}: {}, {} of {} threads, reads {}, writes {}\n", number, counted(pieces, "piece"),
      counted(request.typical(kernel.fast.blocks), "block"), kernel.threads,
      bytes_text(request.typical(kernel.bytes_read)), bytes_text(request.typical(kernel.bytes_written)));
  if (number > 1) text += fmt::format("  separate because {}\n", kernel.boundary);
  for (const GroupSummary& group : kernel.groups) {
    text += fmt::format("  {}: {}{}\n", group.family, group.ops,
                        group.layout.empty() ? "" : " (" + group.layout + ")");
  }
  return text;
}

}  // namespace

std::string explain(const Plan& plan, const Request& request, bool with_source) {
  const NormaliserCounts& counts = plan.counts;
  std::string text = fmt::format(
      "normaliser: ops normalised {}, split/cat pairs cancelled {}, selects merged {}, views moved past a "
      "cat {}\n",
      counts.ops_normalised, counts.pairs_cancelled, counts.selects_merged, counts.views_moved);
  text += fmt::format("{}, workspace {}\n", counted(plan.kernels.size(), "kernel"),
                      bytes_text(request.typical(plan.workspace_bytes)));
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
    text += explain_kernel(plan.kernels[i], i + 1, request);
    if (with_source) text += "\n" + plan.kernels[i].fast.source + "\n";
  }
  return text;
}

}  // namespace kerf::codegen
