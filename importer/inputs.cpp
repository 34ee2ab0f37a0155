#include "importer/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/ir/call.hpp"
#include "importer/limits.hpp"
#include "importer/shapes.hpp"
#include "importer/size_expression.hpp"
#include "support/text.hpp"

namespace kerf::importer {
namespace {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw ArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

std::string text_of(const Sizes& shape) { return to_string(Shape(shape.begin(), shape.end())); }

std::string text_of(const DeclaredShape& shape) {
  std::vector<std::string> sizes = shape.names;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis].empty()) sizes[axis] = shape.sizes[axis] < 0 ? "?" : std::to_string(shape.sizes[axis]);
  }
  return "[" + join(sizes, ", ") + "]";
}

void check_names(const Model& model, const OnnxOptions& options) {
  std::vector<std::string> names;
  names.reserve(model.inputs.size());
  for (const ModelInput& input : model.inputs) names.push_back(input.name);
  const auto check = [&](const std::string& name) {
    if (std::ranges::find(names, name) == names.end())
      refuse("the model has no input {}{}", quote_name(name), suggestion(name, names));
  };
  for (const auto& [name, tensor] : options.constants) check(name);
  for (const auto& [name, shape] : options.shapes) check(name);
}

void check_constants_are_given(const Model& model, const Needs& needs, const OnnxOptions& options) {
  std::vector<std::string> missing;
  for (const OnnxInput& input : describe_inputs(model, needs)) {
    if (input.must_be_constant && !options.constants.contains(input.name))
      missing.push_back(quote_name(input.name));
  }
  if (!missing.empty()) {
    refuse(
        "a shape, an axis, a k or a branch depends on the values of {}; give them in OnnxOptions::constants",
        (missing.size() == 1 ? "the input " : "the inputs ") + join(missing, ", "));
  }
}

TensorData to_data(const ModelInput& input, const Tensor& tensor) {
  if (tensor.dtype() != input.dtype) {
    refuse("input {} is {}, but its constant is {}", quote_name(input.name), to_string(input.dtype),
           to_string(tensor.dtype()));
  }
  TensorData data{tensor.dtype(), tensor.shape(), std::string(tensor.size() * size_of(tensor.dtype()), '\0')};
  tensor.to_host(data.bytes.data(), data.dtype);
  return data;
}

/// The sizes of the inputs. A name that one fixed shape gives a number has it in all inputs.
class InputSizes {
 public:
  InputSizes(const Model& model, Graph graph, Names& names) : graph_(std::move(graph)), names_(names) {
    for (const ModelInput& input : model.inputs) {
      if (!input.shape || model.initializers.contains(input.name)) continue;
      std::ranges::copy_if(input.shape->names, std::inserter(plain_names_, plain_names_.end()),
                           is_plain_name);
    }
  }

  void fix(const ModelInput& input, const Sizes& given) {
    const std::string subject = "input " + quote_name(input.name);
    Sizes least = given;
    std::ranges::replace(least, -1, 0);
    try {
      count_elements(least, subject);
    } catch (const GraphError& error) {
      throw ArgumentError(error.what());
    }
    const auto fits = [](std::int64_t declared, std::int64_t size) {
      return declared < 0 || size < 0 || declared == size;
    };
    if (input.shape && !std::ranges::equal(input.shape->sizes, given, fits))
      refuse("{} has the shape {}, but is given {}", subject, text_of(*input.shape), text_of(given));
    if (const auto [earlier, is_new] = fixed_.emplace(input.name, given); earlier->second != given)
      refuse("{} is given both the shapes {} and {}", subject, text_of(earlier->second), text_of(given));
    for (std::size_t axis = 0; input.shape && axis < given.size(); ++axis) {
      const std::string& name = input.shape->names[axis];
      if (name.empty() || given[axis] < 0) continue;
      const Dim& size = by_name_.emplace(name, given[axis]).first->second;
      if (size != given[axis])
        refuse("{} is given {} = {}, but elsewhere that is {}", subject, name, given[axis], to_string(size));
    }
  }

  Shape shape_of(const ModelInput& input) {
    const auto fixed = fixed_.find(input.name);
    if (fixed == fixed_.end() && !input.shape)
      refuse("the model leaves the rank of input {} open; give its shape in OnnxOptions::shapes",
             quote_name(input.name));
    const Sizes& given = fixed == fixed_.end() ? input.shape->sizes : fixed->second;
    Shape shape(given.begin(), given.end());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == -1 && input.shape) shape[axis] = input.shape->sizes[axis];
      if (shape[axis] != -1) continue;
      const std::string name = input.shape ? input.shape->names[axis] : "";
      shape[axis] = name.empty() ? new_size(fmt::format("{}_dim{}", input.name, axis)) : named(name);
    }
    return shape;
  }

 private:
  Dim new_size(const std::string& name) {
    if (++size_count_ > max_named_sizes)
      dsl::fail("the model has more than the limit of {} open sizes", max_named_sizes);
    return graph_.dim(names_.fresh(name));
  }

  Dim named(const std::string& name) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
    const auto lookup = [&](std::string_view part) {
      return plain_names_.contains(part) ? std::optional(named(std::string(part))) : std::nullopt;
    };
    const auto formula = is_plain_name(name) ? std::nullopt : parse_size_expression(name, lookup);
    return by_name_.emplace(name, formula ? *formula : new_size(name)).first->second;
  }

  Graph graph_;
  Names& names_;
  /// Those that are a whole dimension of some input, so that a run gives them a value.
  std::set<std::string_view> plain_names_;
  std::map<std::string, Sizes> fixed_;
  std::map<std::string, Dim> by_name_;
  std::int64_t size_count_ = 0;
};

}  // namespace

Names::Names(const Model& model) : taken_(model.outputs.begin(), model.outputs.end()) {
  for (const ModelInput& input : model.inputs) taken_.insert(input.name);
}

std::string Names::fresh(std::string wanted) {
  while (!taken_.insert(wanted).second) wanted += '_';
  return wanted;
}

std::vector<OnnxInput> describe_inputs(const Model& model, const Needs& needs) {
  std::vector<OnnxInput> inputs;
  for (const auto& [name, dtype, shape] : model.inputs) {
    if (model.initializers.contains(name)) continue;
    const auto need = needs.find(name);
    inputs.push_back({name, dtype, shape ? std::optional(shape->sizes) : std::nullopt,
                      need != needs.end() && need->second == Need::constant,
                      shape ? shape->names : std::vector<std::string>()});
  }
  return inputs;
}

NamedValues declare_inputs(const Model& model, const Needs& needs, const OnnxOptions& options, Graph graph,
                           Names& names) {
  check_names(model, options);
  check_constants_are_given(model, needs, options);
  InputSizes sizes(model, graph, names);
  NamedValues values;
  for (const ModelInput& input : model.inputs) {
    if (const auto shape = options.shapes.find(input.name); shape != options.shapes.end())
      sizes.fix(input, shape->second);
    if (const auto tensor = options.constants.find(input.name); tensor != options.constants.end()) {
      sizes.fix(input, tensor->second.shape());
      values.emplace(input.name, constant_of(graph, to_data(input, tensor->second)));
    }
  }
  for (const ModelInput& input : model.inputs) {
    if (values.contains(input.name) || model.initializers.contains(input.name)) continue;
    const std::string subject = "input " + quote_name(input.name);
    const dsl::Call call(subject, dsl::no_place);
    values.emplace(input.name, graph.input(input.name, input.dtype, checked(sizes.shape_of(input))));
  }
  return values;
}

}  // namespace kerf::importer
