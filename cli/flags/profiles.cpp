#include "cli/flags/profiles.hpp"

#include <algorithm>
#include <array>

#include "cli/io/console.hpp"
#include "kerf/profiles.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

constexpr std::array<std::string_view, 3> bound_flags{"minShapes", "optShapes", "maxShapes"};

/// For each input, its min, opt and max.
using Bounds = std::map<std::string, std::array<std::optional<Sizes>, 3>>;

std::map<std::int64_t, Bounds> read_bounds(const Model& model, const CommandLine& line) {
  std::map<std::int64_t, Bounds> profiles;
  Bounds* current = line.has("profile") ? nullptr : &profiles[0];
  for (const GivenFlag& given : line.flags()) {
    const std::string_view flag = given.flag->name;
    if (flag == "profile") {
      const auto number = parse_integer(given.value);
      if (!number || *number < 0) refuse_value(flag, "a number from 0 up", given.value);
      if (profiles.contains(*number))
        throw ArgumentError(fmt::format("--profile={} is given twice", *number));
      current = &profiles[*number];
    }
    const auto* const bound = std::ranges::find(bound_flags, flag);
    if (bound == bound_flags.end()) continue;
    if (!current) throw ArgumentError(fmt::format("--{} must follow the --profile that it belongs to", flag));
    for (const auto& [name, text] : parse_assignments(given, model.input_names, "input"))
      (*current)[name].at(bound - bound_flags.begin()) = parse_shape(flag, text);
  }
  if (profiles.rbegin()->first + 1 != std::ssize(profiles))
    throw ArgumentError("--profile numbers must count from 0 and leave no gap");
  return profiles;
}

Profile profile_of(const Model& model, const Bounds& bounds) {
  std::vector<ShapeRange> ranges;
  for (const dsl::NamedNode& input : model.data().inputs) {
    const auto found = bounds.find(input.name);
    if (found == bounds.end()) continue;
    // A missing bound copies its neighbour, by trtexec's rules.
    const auto& [min, opt, max] = found->second;
    const Sizes& typical = opt ? *opt : max ? *max : *min;
    const ShapeRange& range =
        ranges.emplace_back(ShapeRange{input.name, min.value_or(typical), typical, max.value_or(typical)});
    if (min && opt && max) continue;
    note("a bound of {} is missing, so its min, opt and max are {}, {} and {}", quote(input.name),
         dimensions_text(range.min), dimensions_text(range.opt), dimensions_text(range.max));
  }
  return shape_profile(model.graph, ranges);
}

}  // namespace

bool has_profile_flags(const CommandLine& line) {
  return line.has("profile") || std::ranges::any_of(bound_flags, [&](auto flag) { return line.has(flag); });
}

std::map<std::string, Sizes> pinned_shapes(const Model& model, const CommandLine& line) {
  const std::map<std::int64_t, Bounds> profiles = read_bounds(model, line);
  std::map<std::string, Sizes> pinned;
  for (const auto& [number, bounds] : profiles) {
    for (const auto& [name, shapes] : bounds) {
      for (const std::optional<Sizes>& shape : shapes) {
        if (!shape) continue;
        Sizes& common = pinned.try_emplace(name, *shape).first->second;
        for (std::size_t axis = 0; axis < common.size(); ++axis) {
          if (axis >= shape->size() || common[axis] != (*shape)[axis]) common[axis] = unknown_size;
        }
      }
    }
  }
  for (auto& [name, shape] : pinned) {
    const auto lacks_input = [&name = name](const auto& profile) { return !profile.second.contains(name); };
    if (std::ranges::any_of(profiles, lacks_input)) std::ranges::fill(shape, unknown_size);
  }
  return pinned;
}

std::vector<Profile> make_profiles(const Model& model, const CommandLine& line, const NamedSizes& given) {
  const std::vector<std::string>& names = model.data().declarations.size_names;
  std::vector<Profile> profiles;
  for (const auto& [number, bounds] : read_bounds(model, line)) {
    Profile& profile = profiles.emplace_back(profile_of(model, bounds));
    for (std::size_t slot = 0; slot < names.size(); ++slot) {
      if (given[slot] != unknown_size && std::ranges::count(profile, names[slot], &DimRange::dim) == 0)
        profile.push_back({names[slot], given[slot], given[slot], given[slot]});
    }
  }
  if (profiles.size() == 1 && profiles[0].empty()) profiles.clear();
  return profiles;
}

}  // namespace kerf::cli
