#include "cli/io/onnx_inputs.hpp"

#include <algorithm>
#include <set>

#include "cli/flags/profiles.hpp"
#include "cli/io/console.hpp"
#include "runtime/arguments/strides.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

constexpr std::int64_t open_size = -1;

/// What --shapes, the model and the length of a raw file say of this input alone.
std::optional<Sizes> known_shape(const OnnxInput& input, const Model& model) {
  if (const auto given = model.shapes.find(input.name); given != model.shapes.end()) return given->second;
  if (!input.shape || std::ranges::count(*input.shape, open_size) > 1) return std::nullopt;
  Sizes shape = *input.shape;
  const auto open = std::ranges::find(shape, open_size);
  if (open == shape.end()) return shape;
  const auto file = model.files.find(input.name);
  *open = 1;
  const std::int64_t each = runtime::element_count(shape);
  if (file == model.files.end() || each == 0 || file->second.looks_wider_than(input.dtype))
    return std::nullopt;
  *open = file->second.count(input.dtype) / each;
  return shape;
}

Tensor constant_for(const OnnxInput& input, const Model& model) {
  const auto file = model.files.find(input.name);
  if (file == model.files.end()) {
    throw ArgumentError(
        fmt::format("the values of input {} decide a shape, an axis, a k or a branch, so they are built "
                    "in; give them with --loadInputs={}:FILE",
                    quote(input.name), input.name));
  }
  const std::optional<Sizes> shape = known_shape(input, model);
  if (!shape && file->second.looks_wider_than(input.dtype)) file->second.refuse_as_wider();
  return file->second.read(input.dtype, shape.value_or(Sizes{file->second.count(input.dtype)}));
}

/// Calls `visit` with each size of the shapes that has a name in the model, and that name.
template <class Visit>
void for_each_named(const std::vector<OnnxInput>& inputs, std::map<std::string, Sizes>& shapes,
                    const Visit& visit) {
  for (const OnnxInput& input : inputs) {
    const auto shape = shapes.find(input.name);
    if (shape == shapes.end() || shape->second.size() != input.size_names.size()) continue;
    for (std::size_t axis = 0; axis < input.size_names.size(); ++axis) {
      if (!input.size_names[axis].empty()) visit(shape->second[axis], input.size_names[axis]);
    }
  }
}

}  // namespace

OnnxOptions onnx_options(const std::vector<OnnxInput>& inputs, const Model& model, const CommandLine& line) {
  OnnxOptions options{.shapes = pinned_shapes(model, line),
                      .warn = [](std::string_view message) { note("{}", message); }};
  // A size that a profile ranges over stays open, also in an input that has a shape for the run.
  std::set<std::string> open_names;
  for_each_named(inputs, options.shapes, [&](std::int64_t size, const std::string& name) {
    if (size == open_size) open_names.insert(name);
  });
  for (const OnnxInput& input : inputs) {
    if (input.must_be_constant) {
      options.constants.emplace(input.name, constant_for(input, model));
    } else if (const auto shape = known_shape(input, model)) {
      options.shapes.emplace(input.name, *shape);
    } else if (!input.shape && !options.shapes.contains(input.name)) {
      throw ArgumentError(fmt::format("the model leaves the rank of input {} open; give it with --shapes",
                                      quote(input.name)));
    }
  }
  for_each_named(inputs, options.shapes, [&](std::int64_t& size, const std::string& name) {
    if (open_names.contains(name)) size = open_size;
  });
  // --set finds sizes by their names, so they must all keep them.
  for (const OnnxInput& input : inputs) {
    if (line.has("set") && input.shape) options.shapes.erase(input.name);
  }
  return options;
}

}  // namespace kerf::cli
