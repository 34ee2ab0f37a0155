#include "runtime/program/profiles.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/symbolic/bounds.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

/// Refuses a profile in which sizes that the graph needs to agree never can.
void check_equal_sizes(const dsl::GraphData& graph, const codegen::Request& request, std::size_t profile) {
  for (const dsl::Node* node : graph.live_nodes()) {
    if (node->op != dsl::Op::assume || node->number != 1) continue;
    std::map<int, std::string> ranges;
    const dsl::Interval amount = dsl::range_of(dsl::substitute(node->dims[0], [&](const dsl::Atom& size) {
      const codegen::SizeBounds& bounds = request.sizes[size.slot];
      ranges[size.slot] = fmt::format("{} as {}", quote(size.name), range_text(bounds));
      return dsl::size_symbol(size.slot, size.name, bounds.range);
    }));
    if (ranges.size() != 2 || (amount.low <= 0 && amount.high >= 0)) continue;
    throw ArgumentError(fmt::format("compile: profile {} gives {} and {}, but {}", profile,
                                    ranges.begin()->second, ranges.rbegin()->second, node->text));
  }
}

}  // namespace

std::vector<codegen::Request> make_requests(const dsl::GraphData& graph, const Options& options) {
  const std::vector<std::string>& names = graph.declarations.size_names;
  std::vector<codegen::Request> requests;
  for (const Profile& profile : options.profiles.empty() ? std::vector<Profile>(1) : options.profiles) {
    codegen::Request request{std::vector<codegen::SizeBounds>(names.size()), options.schedule.tiles_only,
                             options.schedule.small_tiles};
    for (const auto& [dim, min, opt, max] : profile) {
      const std::string subject = fmt::format("compile: profile {} gives {}", requests.size(), quote(dim));
      const auto slot = std::ranges::find(names, dim) - names.begin();
      if (slot == std::ssize(names))
        throw ArgumentError(subject + ", which is no named size of the graph" + suggestion(dim, names));
      if (std::ranges::count(profile, dim, &DimRange::dim) > 1) throw ArgumentError(subject + " twice");
      if (min < 0 || min > opt || opt > max) {
        throw ArgumentError(
            fmt::format("{} as {}/{}/{}, but it needs 0 <= min <= opt <= max", subject, min, opt, max));
      }
      request.sizes[slot] = {{min, max}, opt};
    }
    check_equal_sizes(graph, request, requests.size());
    requests.push_back(std::move(request));
  }
  return requests;
}

std::string range_text(const codegen::SizeBounds& bounds) {
  const auto [low, high] = bounds.range;
  return high == dsl::Interval::unbounded ? fmt::format("{} or more", low) : fmt::format("{}..{}", low, high);
}

}  // namespace kerf::runtime
