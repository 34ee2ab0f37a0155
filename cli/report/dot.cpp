#include "cli/report/dot.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

#include "codegen/explain.hpp"

namespace kerf::cli {
using namespace codegen;
namespace {

/// Graphviz reads backslash escapes and HTML entities in a label.
std::string label(std::initializer_list<std::string> lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (!text.empty()) text += "\\n";
    for (const char c : line) {
      if (c == '"' || c == '\\') text += '\\';
      if (c == '&') {
        text += "&amp;";
      } else if (c == '\n') {
        text += "\\n";
      } else {
        text += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
      }
    }
  }
  return '"' + text + '"';
}

std::string draw(const Plan& plan, std::size_t number) {
  // By BufferKind.
  constexpr std::array styles{"style=filled, fillcolor=lightblue", "style=filled, fillcolor=palegreen",
                              "style=filled, fillcolor=lightgrey", "style=dashed"};
  std::string text;
  std::set<int> touched;
  for (std::size_t k = 0; k < plan.kernels.size(); ++k) {
    const Kernel& kernel = plan.kernels[k];
    text += fmt::format("  p{}k{} [shape=box, label={}];\n", number, k,
                        label({fmt::format("kernel {}", k + 1), ops_of(kernel)}));
    for (const int read : kernel.reads) text += fmt::format("  p{0}b{1} -> p{0}k{2};\n", number, read, k);
    for (const int written : kernel.writes)
      text += fmt::format("  p{0}k{2} -> p{0}b{1};\n", number, written, k);
    touched.insert(kernel.reads.begin(), kernel.reads.end());
    touched.insert(kernel.writes.begin(), kernel.writes.end());
  }
  for (int b = 0; b < std::ssize(plan.buffers); ++b) {
    const Buffer& buffer = plan.buffers[b];
    if (!buffer.is_callers() && !touched.contains(b)) continue;
    text += fmt::format(
        "  p{}b{} [{}, label={}];\n", number, b, styles.at(static_cast<std::size_t>(buffer.kind)),
        label({buffer.name, fmt::format("{} {}", to_string(buffer.dtype), to_string(buffer.shape))}));
  }
  return text;
}

}  // namespace

std::string to_dot(const std::vector<Plan>& plans) {
  std::string text = "digraph kerf {\n";
  for (std::size_t i = 0; i < plans.size(); ++i) {
    text += plans.size() == 1 ? draw(plans[i], i)
                              : fmt::format("subgraph cluster_{0} {{\n  label=\"profile {0}\";\n{1}}}\n", i,
                                            draw(plans[i], i));
  }
  return text + "}\n";
}

}  // namespace kerf::cli
