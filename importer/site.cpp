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
    case Types::integer: return dsl::is_integer(type) ? "" : "an integer";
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

std::int64_t checked_amount(std::string_view name, std::int64_t number, std::int64_t least) {
  if (number < least || number > max_elements)
    fail("the attribute {} holds {}, but must be from {} to 2^40", quote(name), number, least);
  return number;
}

}  // namespace

Site::Site(const ModelNode& node, const Operator& form, std::vector<const Item*> operands,
           Translation& shared)
    : node_(node), form_(form), operands_(std::move(operands)), shared_(shared) {
  DType same = f32;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const Types types = form.slot(i).types;
    if (!has(i) || types == Types::tensor_or_sequence) continue;
    const bool is_sequence = std::holds_alternative<Values>(*operands_[i]);
    if (is_sequence != (types == Types::sequence))
      fail("operand {}, {}, must be a {}", i, quote_name(node.inputs[i]),
           is_sequence ? "tensor" : "sequence");
    if (is_sequence) continue;
    const DType type = (*this)[i].dtype();
    if (const std::string_view wanted = misfit(type, types, same); !wanted.empty())
      fail("operand {}, {}, is {}, but must be {}", i, quote_name(node.inputs[i]), to_string(type), wanted);
    if (types != Types::index) same = type;
  }
}

Values Site::all() const {
  Values values;
  values.reserve(operands_.size());
  for (const Item* operand : operands_) values.push_back(std::get<Value>(*operand));
  return values;
}

Shape Site::fold(const Value& x, std::string_view role) const {
  const Folded folded = shared_.folder.fold(x);
  if (!folded.obstacle.empty())
    fail("its {} must be known when the model is imported, but {}", role, folded.obstacle);
  return values_of(folded.elements);
}

std::optional<Shape> Site::try_fold(const Value& x) const {
  const Folded folded = shared_.folder.fold_if_cheap(x);
  return folded.obstacle.empty() ? std::optional(values_of(folded.elements)) : std::nullopt;
}

std::vector<double> Site::fold_reals(const Value& x, std::string_view role) const {
  std::vector<double> reals;
  for (const Dim& bits : fold(x, role)) {
    if (!bits.constant()) fail("its {} depends on named sizes; fix the inputs' shapes when importing", role);
    reals.push_back(dsl::Scalar::of_integer(*bits.constant()).real());
  }
  return reals;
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

std::int64_t Site::amount(std::string_view name, std::int64_t least,
                          std::optional<std::int64_t> fallback) const {
  return checked_amount(name, integer(name, fallback), least);
}

Sizes Site::amounts(std::string_view name, std::int64_t least, std::size_t length) const {
  const auto* found = find<Sizes>(name);
  if (!found) return Sizes(length, least);
  if (found->size() != length)
    fail("the attribute {} has {} entries, but needs {}", quote(name), found->size(), length);
  for (const std::int64_t number : *found) checked_amount(name, number, least);
  return *found;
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
         opset(), join({choices.begin(), choices.end()}, ", "));
  }
  return *found;
}

DType Site::dtype(std::string_view name, DType fallback) const {
  const std::int64_t code = integer(name, 0);
  return code == 0 ? fallback : dtype_from_code(code, fmt::format("its {}", name));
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
