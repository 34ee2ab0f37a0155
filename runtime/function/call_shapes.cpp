#include "runtime/function/call_shapes.hpp"

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/program/profiles.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

using Kind = detail::Argument::Kind;

bool has_batch(const FunctionOptions& options) {
  return options.batch.min != 0 || options.batch.opt != 0 || options.batch.max != 0;
}

bool is_numbered(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && name.size() > stem.size() &&
         name.find_first_not_of("0123456789", stem.size()) == std::string_view::npos;
}

/// Whether it is a parameter, an item of one, or one of those with no name.
bool names_a_parameter(const std::string& input, const std::vector<std::string>& names) {
  return is_numbered(std::string_view(input).substr(0, input.find('_')), "arg") ||
         std::ranges::any_of(
             names, [&](const std::string& name) { return input == name || is_numbered(input, name + "_"); });
}

bool holds(const ShapeRange& range, const Sizes& shape) {
  return std::ranges::equal(range.min, shape, std::less_equal()) &&
         std::ranges::equal(shape, range.max, std::less_equal());
}

/// Scalars are as wide as literals, so that 1 and 1L, or 0.5 and 0.5F, share a program.
DType scalar_type(const detail::AnyNumber& number) {
  return is_float(number.dtype) ? f64 : number.dtype == boolean ? boolean : i64;
}

}  // namespace

void check_function_options(const FunctionOptions& options) {
  if (!options.compile.profiles.empty())
    throw ArgumentError(
        "Function: its sizes have no names to put in compile.profiles; give profiles or batch");
  if (has_batch(options) && !options.profiles.empty())
    throw ArgumentError("Function: give either profiles or batch, not both");
  check_order({"batch", {options.batch.min}, {options.batch.opt}, {options.batch.max}});
  for (const auto& profile : options.profiles) {
    for (const ShapeRange& range : profile) {
      check_order(range);
      if (names_a_parameter(range.input, options.names)) continue;
      throw ArgumentError(fmt::format("Function: a profile gives {}, which is not among the names{}",
                                      quote(range.input), suggestion(range.input, options.names)));
    }
  }
}

CallShapes::CallShapes(const std::vector<detail::Argument>& arguments, const FunctionOptions& options)
    : arguments_(arguments), options_(options) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    for (std::size_t item = 0; const View& view : arguments[i].views) {
      std::string name = parameter_name(i);
      if (arguments[i].kind == Kind::list) name += "_" + std::to_string(item++);
      inputs_.push_back({i, std::move(name), &view, std::vector<std::string>(Access::shape(view).size())});
    }
  }
}

std::string CallShapes::parameter_name(std::size_t argument) const {
  return argument < options_.names.size() ? options_.names[argument] : "arg" + std::to_string(argument);
}

std::optional<ShapeRange> CallShapes::range_of(const Input& input, std::size_t profile) const {
  if (has_batch(options_)) {
    const Sizes& shape = Access::shape(*input.view);
    if (shape.empty()) return std::nullopt;
    ShapeRange range{input.name, shape, shape, shape};
    std::tie(range.min[0], range.opt[0], range.max[0]) =
        std::tie(options_.batch.min, options_.batch.opt, options_.batch.max);
    return range;
  }
  std::optional<ShapeRange> found;
  for (const ShapeRange& range : options_.profiles[profile]) {
    if (range.input != input.name && range.input != parameter_name(input.argument)) continue;
    if (found && std::tie(found->min, found->opt, found->max) != std::tie(range.min, range.opt, range.max)) {
      throw ArgumentError(fmt::format("Function: profile {} gives {} and {} different ranges for one tensor",
                                      profile, quote(found->input), quote(range.input)));
    }
    found = range;
  }
  if (found) found->input = input.name;
  return found;
}

void CallShapes::name_varying_axes(std::size_t index) {
  Input& input = inputs_[index];
  const Sizes& shape = Access::shape(*input.view);
  for (const Ranges& ranges : ranges_) {
    const std::optional<ShapeRange>& range = ranges[index];
    if (range.has_value() != ranges_[0][index].has_value() || (range && range->min.size() != shape.size()))
      throw ArgumentError(
          fmt::format("Function: {} must be in every profile, with one rank, or in none", quote(input.name)));
    for (std::size_t axis = 0; range && axis < shape.size(); ++axis) {
      if (range->min[axis] != shape[axis] || range->max[axis] != shape[axis])
        input.size_names[axis] =
            has_batch(options_) ? "batch size" : fmt::format("{}.size({})", input.name, axis);
    }
  }
}

std::optional<std::string> CallShapes::widen() {
  std::vector<Ranges> all(has_batch(options_) ? 1 : options_.profiles.size());
  std::vector<std::string> misfits;
  for (std::size_t profile = 0; profile < all.size(); ++profile) {
    for (bool fits = true; const Input& input : inputs_) {
      const auto& range = all[profile].emplace_back(range_of(input, profile));
      if (!fits || !range || holds(*range, Access::shape(*input.view))) continue;
      fits = false;
      misfits.push_back(fmt::format("{} has shape {}, outside {}..{}", quote(input.name),
                                    shape_text(input.view->shape()), shape_text(range->min),
                                    shape_text(range->max)));
    }
  }
  if (!all.empty() && misfits.size() == all.size()) return "the call fits no profile: " + join(misfits, "; ");
  ranges_ = std::move(all);
  for (std::size_t i = 0; i < inputs_.size(); ++i) name_varying_axes(i);
  return std::nullopt;
}

std::string CallShapes::text() const {
  std::vector<std::vector<std::string>> tensors(arguments_.size());
  for (const Input& input : inputs_) {
    std::vector<std::string> sizes;
    for (std::size_t axis = 0; const std::int64_t size : Access::shape(*input.view))
      sizes.push_back(input.size_names[axis++].empty() ? std::to_string(size) : "?");
    tensors[input.argument].push_back(
        fmt::format("{} [{}]", to_string(input.view->dtype()), join(sizes, ", ")));
  }
  std::vector<std::string> parts;
  for (std::size_t i = 0; const auto& [kind, views, number] : arguments_) {
    const std::string what = kind == Kind::tensor ? tensors[i][0]
                             : kind == Kind::list ? "{" + join(tensors[i], ", ") + "}"
                             : kind == Kind::scalar
                                 ? fmt::format("{} scalar", to_string(scalar_type(*number)))
                             : is_float(number->dtype) ? fmt::format("{}", number->real)
                                                       : std::to_string(number->integer);
    parts.push_back(parameter_name(i++) + ": " + what);
  }
  return "(" + join(parts, ", ") + ")";
}

std::vector<Values> CallShapes::declare(Graph& graph) const {
  std::vector<Values> traced(arguments_.size());
  for (const Input& input : inputs_) {
    Shape shape;
    for (const std::int64_t size : Access::shape(*input.view)) {
      const std::string& name = input.size_names[shape.size()];
      shape.push_back(name.empty() ? Dim(size) : graph.dim(name));
    }
    traced[input.argument].push_back(graph.input(input.name, input.view->dtype(), shape));
  }
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (arguments_[i].kind != Kind::scalar) continue;
    // It promotes as a literal does, so passing a parameter's default changes no dtype.
    traced[i] = {dsl::with_tier(graph.scalar(parameter_name(i), scalar_type(*arguments_[i].number)),
                                dsl::Tier::literal)};
  }
  return traced;
}

std::vector<Profile> CallShapes::profiles(const Graph& graph) const {
  std::vector<Profile> result;
  for (const Ranges& ranges : ranges_) {
    std::vector<ShapeRange> given;
    for (const auto& range : ranges) {
      if (range) given.push_back(*range);
    }
    result.push_back(shape_profile(graph, given));
  }
  return result;
}

Args CallShapes::args() const {
  Args args;
  for (const Input& input : inputs_) args.emplace_back(input.name, *input.view);
  for (std::size_t i = 0; const auto& [kind, views, number] : arguments_) {
    if (kind == Kind::scalar)
      args.push_back(is_float(number->dtype) ? Arg(parameter_name(i), number->real)
                                             : Arg(parameter_name(i), number->integer));
    ++i;
  }
  return args;
}

}  // namespace kerf::runtime
