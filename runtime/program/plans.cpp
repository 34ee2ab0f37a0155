#include "runtime/program/plans.hpp"

#include <fmt/core.h>

#include "codegen/explain.hpp"
#include "codegen/planner.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "runtime/program/profiles.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace kerf::runtime {

Plans make_plans(const dsl::GraphData& graph, const std::vector<codegen::Request>& requests) {
  Plans plans;
  for (const codegen::Request& request : requests) {
    codegen::PassLog log;
    plans.push_back(codegen::make_plan(graph, request, environment("KERF_VERIFY_PASSES") ? &log : nullptr));
  }
  return plans;
}

std::vector<CompileJob> compile_jobs(const Plans& plans, const Toolchain& toolchain) {
  std::vector<CompileJob> jobs;
  for (const codegen::Plan& plan : plans) {
    for (const codegen::Kernel& kernel : plan.kernels) {
      jobs.push_back({&toolchain, &kernel.fast.source});
      jobs.push_back({&toolchain, &kernel.general.source});
    }
  }
  return jobs;
}

std::size_t variant_count(const Plans& plans) {
  std::size_t count = 0;
  for (const codegen::Plan& plan : plans) count += 2 * plan.kernels.size();
  return count;
}

std::vector<Binary> parts_of(std::span<const Binary> binaries, std::string_view GpuCode::* part) {
  std::vector<Binary> parts;
  std::map<Binary, Binary> made;  // Kernels that shared a binary share its part.
  for (const Binary& binary : binaries) {
    Binary& own = made[binary];
    if (!own) own = std::make_shared<const std::string>(GpuCode(*binary).*part);
    parts.push_back(own);
  }
  return parts;
}

std::vector<std::string> unoptimised_kernels(const Plans& plans, std::span<const Binary> code) {
  std::vector<std::string> sentences;
  for (std::size_t profile = 0; profile < plans.size(); ++profile) {
    for (std::size_t kernel = 0; kernel < plans[profile].kernels.size(); ++kernel, code = code.subspan(2)) {
      if (!code[0] || !code[1]) continue;
      const std::string_view fast = why_unoptimised(*code[0]);
      const std::string_view general = why_unoptimised(*code[1]);
      if (fast.empty() && general.empty()) continue;
      sentences.push_back(fmt::format(
          "kernel {} of profile {} is compiled with no optimisation{}, and so is slow: {}", kernel + 1,
          profile, fast.empty() ? " for strided or unaligned tensors" : "", fast.empty() ? general : fast));
    }
  }
  return sentences;
}

std::size_t max_workspace_bytes(const dsl::GraphData& graph, const codegen::Plan& plan,
                                const codegen::Request& request) {
  std::string unbounded;
  const auto within_profile = [&](const dsl::Atom& size) {
    const dsl::Interval range = request.sizes[size.slot].range;
    if (range.high == dsl::Interval::unbounded) unbounded = graph.declarations.size_names[size.slot];
    return dsl::size_symbol(size.slot, size.name, range);
  };
  std::int64_t most = 0;
  for (const codegen::Alternative& alternative : plan.alternatives)
    most = std::max(most, dsl::range_of(dsl::substitute(alternative.workspace_bytes, within_profile)).high);
  if (most != dsl::Interval::unbounded) return most;
  if (unbounded.empty()) throw ArgumentError("the workspace for the largest sizes does not fit in 64 bits");
  throw ArgumentError(
      fmt::format("the workspace grows with {}, which no profile bounds; give it a max in every profile, or "
                  "ask for the workspace of given shapes",
                  quote(unbounded)));
}

std::string explain(const dsl::GraphData& graph, const std::vector<codegen::Request>& requests,
                    const Plans& plans, bool with_source) {
  std::string text;
  for (std::size_t profile = 0; profile < plans.size(); ++profile) {
    std::vector<std::string> sizes;
    std::vector<std::string> open;
    for (std::size_t slot = 0; const codegen::SizeBounds& bounds : requests[profile].sizes) {
      const std::string& name = graph.declarations.size_names[slot++];
      if (!bounds.is_guess) {
        sizes.push_back(fmt::format("{} = {} ({})", name, bounds.typical, range_text(bounds)));
      } else {
        open.push_back(name);
      }
    }
    if (!sizes.empty()) text += fmt::format("profile {}, with figures for {}\n", profile, join(sizes, ", "));
    if (!open.empty()) {
      text += fmt::format(
          "profile {} leaves {} open; give shapes or ranges, for numbers and for faster kernels\n", profile,
          join(open, ", "));
    }
    text += codegen::explain(plans[profile], requests[profile], with_source);
  }
  return text;
}

}  // namespace kerf::runtime
