#include "runtime/program/profiles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "codegen/families/family.hpp"
#include "codegen/lower/fix_order.hpp"
#include "codegen/lower/specialise.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

/// Refuses a profile within which no run could meet the graph's conditions.
void check_conditions(const dsl::GraphData& graph, const codegen::Request& request, std::size_t profile) {
  const dsl::Node* unmet = codegen::find_unmet_condition(graph, request);
  if (!unmet) return;
  std::set<int> slots;
  dsl::for_each_symbol(unmet->dims[0], [&](const dsl::Atom& size) { slots.insert(size.slot); });
  std::vector<std::string> ranges;
  ranges.reserve(slots.size());
  for (const int slot : slots)
    ranges.push_back(
        fmt::format("{} as {}", quote(graph.declarations.size_names[slot]), range_text(request.sizes[slot])));
  throw ArgumentError(
      fmt::format("compile: {}no sizes within the profile can run: profile {} gives {}, but {}",
                  place_prefix(unmet->origin), profile, join(ranges, " and "), unmet->text));
}

void check_family(const std::string& name) {
  std::vector<std::string> names;
  for (const codegen::Family* family : codegen::families()) names.emplace_back(family->name);
  if (!name.empty() && std::ranges::count(names, name) == 0)
    throw ArgumentError(
        fmt::format("compile: {} is no family of kernels; they are {}", quote(name), join(names, ", ")));
}

}  // namespace

std::vector<codegen::Request> make_requests(const dsl::GraphData& graph, const Options& options, int arch) {
  check_family(options.schedule.family);
  const std::vector<std::string>& names = graph.declarations.size_names;
  if (options.batch_invariant) codegen::check_batch_invariance(graph);
  std::vector<codegen::Request> requests;
  for (const Profile& profile : options.profiles.empty() ? std::vector<Profile>(1) : options.profiles) {
    codegen::Request request{std::vector<codegen::SizeBounds>(names.size()), options.schedule.tiles_only,
                             options.schedule.small_tiles,
                             options.checked ? dsl::Checking::thorough : dsl::Checking::usual};
    request.batch_invariant = options.batch_invariant;
    request.target = &codegen::target_for(arch);
    request.family = options.schedule.family;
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
      request.sizes[slot] = {.range = {min, max}, .typical = opt, .is_guess = false};
    }
    check_conditions(graph, request, requests.size());
    requests.push_back(std::move(request));
  }
  return requests;
}

std::string range_text(const codegen::SizeBounds& bounds) {
  const auto [low, high] = bounds.range;
  return high == dsl::Interval::unbounded ? fmt::format("{} or more", low) : fmt::format("{}..{}", low, high);
}

}  // namespace kerf::runtime
