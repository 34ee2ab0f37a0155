#include "cli/flags/sizes.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "cli/io/console.hpp"
#include "dsl/ir/scalar.hpp"
#include "runtime/arguments/sizes.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/program/profiles.hpp"
#include "support/text.hpp"

namespace kerf::cli {
using namespace dsl;
namespace {

static_assert(unknown_size == runtime::SizeSolver::unknown);

std::size_t slot_of(const GraphData& graph, std::string_view name) {
  const std::vector<std::string>& names = graph.declarations.size_names;
  return std::ranges::find(names, name) - names.begin();
}

Assignments settings(const GraphData& graph, const CommandLine& line) {
  std::vector<std::string> names = graph.declarations.size_names;
  for (const NamedNode& scalar : graph.scalars) names.push_back(scalar.name);
  return all_assignments(line, "set", names, "scalar or named size");
}

void add_unknown(const std::vector<Dim>& dims, const NamedSizes& sizes, std::set<int>& slots) {
  for (const Dim& dim : dims) {
    for_each_symbol(dim, [&](const Atom& atom) {
      if (sizes[atom.slot] == unknown_size) slots.insert(atom.slot);
    });
  }
}

/// If one size in this shape is unknown, finds the value that gives `count` elements.
bool learn_from_count(const Shape& shape, std::int64_t count, NamedSizes& sizes) {
  std::set<int> slots;
  add_unknown(shape, sizes, slots);
  if (slots.size() != 1) return false;
  const auto count_at = [&](std::int64_t value) {
    sizes[*slots.begin()] = value;
    double elements = 1;
    for (const Dim& size : shape)
      elements *= static_cast<double>(std::max<std::int64_t>(evaluate(size, sizes), 0));
    return elements;
  };
  // A count that no value gives leaves the next larger one, for which reading the file then fails.
  std::int64_t low = 0;
  for (std::int64_t high = 2 * std::min(count, INT64_MAX / 8) + 2; low < high;) {
    const std::int64_t middle = (low + high) / 2;
    if (count_at(middle) < static_cast<double>(count)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const bool is_telling = count_at(low + 1) != count_at(low);
  if (!is_telling) sizes[*slots.begin()] = unknown_size;
  return is_telling;
}

/// A file that may hold another dtype than its input is asked last, and may not decide a size.
bool learn_from_raw_file(const Model& model, NamedSizes& sizes) {
  for (const bool doubtful : {false, true}) {
    for (const auto& [name, node] : model.data().inputs) {
      const auto file = model.files.find(name);
      if (file == model.files.end() || model.shapes.contains(name)) continue;
      if (file->second.looks_wider_than(node->dtype) != doubtful) continue;
      if (!learn_from_count(node->shape, file->second.count(node->dtype), sizes)) continue;
      if (doubtful) file->second.refuse_as_wider();
      return true;
    }
  }
  return false;
}

void check_sizes(const Model& model, NamedSizes sizes, const Options& options) {
  const GraphData& graph = model.data();
  std::vector<View> views;
  views.reserve(graph.inputs.size());
  std::vector<const View*> inputs;
  for (const auto& [name, node] : graph.inputs) {
    const auto given = model.shapes.find(name);
    const Sizes shape = given == model.shapes.end() ? runtime::evaluate(node->shape, sizes) : given->second;
    inputs.push_back(&views.emplace_back(nullptr, node->dtype, shape));
  }
  runtime::SizeSolver(graph, runtime::make_requests(graph, options)).solve(inputs, sizes);
}

Arg scalar_argument(const NamedNode& scalar, std::string_view text) {
  const DType dtype = scalar.node->dtype;
  if (const auto real = parse_real(text); real && is_float(dtype)) return {scalar.name, *real};
  const auto whole = dtype == boolean && (text == "true" || text == "false")
                         ? std::optional<std::int64_t>(text == "true")
                         : parse_integer(text);
  if (!whole || *whole < lowest(dtype).integer() || *whole > highest(dtype).integer())
    refuse_value("set", fmt::format("a value of dtype {} for {}", to_string(dtype), quote(scalar.name)),
                 text);
  return dtype == boolean ? Arg(scalar.name, *whole != 0) : Arg(scalar.name, *whole);
}

}  // namespace

NamedSizes given_sizes(const Model& model, const CommandLine& line) {
  const GraphData& graph = model.data();
  NamedSizes sizes(graph.declarations.size_names.size(), unknown_size);
  for (const auto& [name, text] : settings(graph, line)) {
    if (slot_of(graph, name) == sizes.size()) continue;
    const auto size = parse_integer(text);
    if (!size || *size < 0) refuse_value("set", fmt::format("a size for {}", quote(name)), text);
    sizes[slot_of(graph, name)] = *size;
  }
  for (bool learned = true; std::exchange(learned, false);) {
    for (const auto& [name, node] : graph.inputs) {
      if (const auto given = model.shapes.find(name); given != model.shapes.end()) {
        const Sizes& shape = given->second;
        if (std::ssize(shape) != node->rank()) {
          throw ArgumentError(fmt::format("input {} is given the shape {}, but the model says {}",
                                          quote(name), runtime::shape_text(shape), to_string(node->shape)));
        }
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
          learned |= learn_from_count({node->shape[axis]}, shape[axis], sizes);
      }
    }
    // Shapes come first, since the length of a raw file says less.
    if (!learned) learned = learn_from_raw_file(model, sizes);
  }
  return sizes;
}

NamedSizes with_opts(const Model& model, NamedSizes sizes, const Profile& profile) {
  for (const DimRange& range : profile) {
    std::int64_t& size = sizes[slot_of(model.data(), range.dim)];
    if (size == unknown_size) size = range.opt;
  }
  return sizes;
}

std::string missing_sizes(const Model& model, const NamedSizes& sizes) {
  const GraphData& graph = model.data();
  std::set<int> slots;
  for (const NamedNode& input : graph.inputs) add_unknown(input.node->shape, sizes, slots);
  for (const Node* node : graph.live_nodes()) {
    add_unknown(node->shape, sizes, slots);
    add_unknown(node->dims, sizes, slots);
  }
  std::vector<std::string> names;
  names.reserve(slots.size());
  for (const int slot : slots) names.push_back(quote(graph.declarations.size_names[slot]));
  return join(names, ", ");
}

std::size_t chosen_profile(const Model& model, const NamedSizes& sizes, const Options& options,
                           std::optional<std::size_t> wanted) {
  const std::size_t count = std::max<std::size_t>(options.profiles.size(), 1);
  if (wanted && *wanted >= count) {
    throw ArgumentError(fmt::format("--useProfile={}, but the model has {}, counted from 0", *wanted,
                                    counted(count, "profile")));
  }
  const auto fitting = std::ranges::find_if(options.profiles, [&](const Profile& profile) {
    return std::ranges::all_of(profile, [&](const DimRange& range) {
      const std::int64_t size = sizes[slot_of(model.data(), range.dim)];
      return size == unknown_size || (range.min <= size && size <= range.max);
    });
  });
  return wanted.value_or(fitting == options.profiles.end() ? 0 : fitting - options.profiles.begin());
}

NamedSizes complete_sizes(const Model& model, NamedSizes sizes, const Options& built,
                          std::optional<std::size_t> wanted) {
  const std::size_t profile = chosen_profile(model, sizes, built, wanted);
  Options options = built;
  if (!built.profiles.empty()) {
    if (wanted) options.profiles = {built.profiles[profile]};
    sizes = with_opts(model, std::move(sizes), built.profiles[profile]);
  }
  const std::string defaulted = missing_sizes(model, sizes);
  std::ranges::replace(sizes, unknown_size, 1);
  const std::string remark =
      fmt::format("nothing gives the size of {}, so 1 is taken; see --shapes and --set", defaulted);
  try {
    check_sizes(model, sizes, options);
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}{}{}", wanted ? fmt::format("with only profile {}, ", profile) : "",
                                    error.what(), defaulted.empty() ? "" : " (" + remark + ")"));
  }
  if (!defaulted.empty()) note("{}", remark);
  return sizes;
}

Args number_arguments(const Model& model, const CommandLine& line, const NamedSizes& sizes) {
  const GraphData& graph = model.data();
  const Assignments given = settings(graph, line);
  Args args;
  for (const NamedNode& scalar : graph.scalars) {
    const auto text = given.find(scalar.name);
    if (text == given.end())
      note("nothing gives the scalar {}, so 1 is taken; see --set", quote(scalar.name));
    args.push_back(scalar_argument(scalar, text == given.end() ? "1" : text->second));
  }
  for (std::size_t slot = 0; slot < sizes.size(); ++slot)
    args.emplace_back(graph.declarations.size_names[slot], sizes[slot]);
  return args;
}

}  // namespace kerf::cli
