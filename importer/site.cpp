#include "importer/site.hpp"

#include <algorithm>
#include <array>

#include "importer/shapes.hpp"
#include "support/text.hpp"

namespace kerf::importer {
using dsl::fail;
namespace {

/// What the dtype should have been, or nothing if it fits.
std::string_view misfit(DType type, Types types, DType same) {
  switch (types) {
    case Types::number: return type == boolean ? "a number" : "";
    case Types::real: return is_float(type) ? "" : "a float";
    case Types::truth: return type == boolean ? "" : "boolean";
    case Types::index: return type == i32 || type == i64 ? "" : "i32 or i64";
    case Types::same: return type == same ? "" : to_string(same);
    default: return "";
  }
}

Shape values_of(const Elements& elements) {
  Shape values;
  values.reserve(elements.size());
  for (const Element& element : elements) values.push_back(element.value);
  return values;
}

}  // namespace

Site::Site(const ModelNode& node, const Operator& form, std::vector<std::optional<Value>> operands,
           std::int64_t opset, Graph graph, Folder& folder)
    : node_(node), operands_(std::move(operands)), opset_(opset), graph_(std::move(graph)), folder_(folder) {
  DType same = f32;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (!has(i)) continue;
    const DType type = operands_[i]->dtype();
    const Types types = form.slot(i).types;
    if (const std::string_view wanted = misfit(type, types, same); !wanted.empty())
      fail("operand {}, {}, is {}, but must be {}", i, quote_name(node.inputs[i]), to_string(type), wanted);
    if (types != Types::index) same = type;
  }
}

Values Site::all() const {
  Values values;
  values.reserve(operands_.size());
  for (const std::optional<Value>& operand : operands_) values.push_back(*operand);
  return values;
}

Shape Site::fold(const Value& x, std::string_view role) const {
  const Folded folded = folder_.fold(x);
  if (!folded.obstacle.empty())
    fail("its {} must be known when the model is imported, but {}", role, folded.obstacle);
  return values_of(folded.elements);
}

std::optional<Shape> Site::try_fold(const Value& x) const {
  const Folded folded = folder_.fold_if_cheap(x);
  return folded.obstacle.empty() ? std::optional(values_of(folded.elements)) : std::nullopt;
}

std::optional<Shape> Site::find_list(std::string_view name, std::size_t i) const {
  if (const auto* numbers = find<Sizes>(name)) {
    if (std::ssize(*numbers) > max_folded_elements)
      fail("its {} has {} elements, and the limit is {}", name, numbers->size(), max_folded_elements);
    return Shape(numbers->begin(), numbers->end());
  }
  if (!has(i)) return std::nullopt;
  const Value& operand = (*this)[i];
  if (operand.rank() > 1)
    fail("its {} must be a list, but has the shape {}", name, to_string(operand.shape()));
  return fold(operand, name);
}

Shape Site::list(std::string_view name, std::size_t i) const {
  std::optional<Shape> found = find_list(name, i);
  if (!found) fail("the attribute {} is missing", quote(name));
  return *std::move(found);
}

Dim Site::single(std::string_view name, std::size_t i) const {
  return has(i) ? fold(as_scalar((*this)[i], name), name)[0] : integer(name);
}

std::int64_t Site::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  const auto* found = find<std::int64_t>(name);
  if (!found && !fallback) fail("the attribute {} is missing", quote(name));
  return found ? *found : *fallback;
}

double Site::real(std::string_view name, float fallback) const {
  const auto* found = find<float>(name);
  return found ? *found : fallback;
}

std::string_view Site::choice(std::string_view name, const std::vector<std::string_view>& choices) const {
  const auto* found = find<std::string>(name);
  if (!found) return choices[0];
  if (std::ranges::count(choices, *found) == 0) {
    fail("the attribute {} is {}, but in opset {} must be one of: {}", quote(name), quote_name(*found),
         opset_, join({choices.begin(), choices.end()}, ", "));
  }
  return *found;
}

int Site::axis(std::optional<std::int64_t> fallback) const {
  return to_axis(integer("axis", fallback), (*this)[0].rank());
}

void Site::refuse_kind(std::string_view name, const Attribute& example) {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kinds{
      "", "an integer", "a float", "a string", "a list of integers", "a list of floats", "a tensor"};
  fail("the attribute {} must be {}", quote(name), kinds.at(example.index()));
}

}  // namespace kerf::importer
