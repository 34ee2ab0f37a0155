// The operators that make a tensor from attributes and sizes.
#include <algorithm>

#include "dsl/symbolic/polynomial.hpp"
#include "importer/shapes.hpp"
#include "importer/site.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using dsl::fail;
namespace {

template <class T>
TensorData tensor_of(std::span<const T> numbers, Sizes shape) {
  const auto* bytes = reinterpret_cast<const char*>(numbers.data());
  return {dtype_of<T>(), std::move(shape), {bytes, bytes + numbers.size_bytes()}};
}

template <class T>
std::optional<TensorData> numbers_of(const Site& site, const std::string& name) {
  if (const auto* number = site.find<T>(name)) return tensor_of<T>({number, 1}, {});
  if (const auto* list = site.find<std::vector<T>>(name + "s"))
    return tensor_of<T>(*list, {std::ssize(*list)});
  return std::nullopt;
}

Value constant(const Site& site) {
  if (site.attributes().size() != 1) fail("it must have one attribute, but has {}", site.attributes().size());
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (const auto* tensor = site.find<TensorData>(name)) return constant_of(site.graph(), *tensor);
  }
  if (const auto integers = numbers_of<std::int64_t>(site, "value_int"))
    return constant_of(site.graph(), *integers);
  if (const auto floats = numbers_of<float>(site, "value_float")) return constant_of(site.graph(), *floats);
  fail("its value is text, and kerf has no dtype for that");
}

Value constant_of_shape(const Site& site) {
  const auto* given = site.find<TensorData>("value");
  const Value fill = given ? as_scalar(constant_of(site.graph(), *given), "value") : Value(0.0F);
  return broadcast_to(fill, checked(site.list("shape", 0)));
}

Value shape_of(const Site& site) {
  const std::int64_t rank = site[0].rank();
  const auto clamped = [&](std::int64_t axis) {
    return static_cast<int>(std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  Values sizes;
  for (int axis = clamped(site.integer("start", 0)); axis < clamped(site.integer("end", rank)); ++axis)
    sizes.push_back(as_value(site[0].size(axis)));
  return sizes.empty() ? broadcast_to(0, {0}) : stack(sizes, 0);
}

Value element_count(const Site& site) { return as_value(dsl::product(site[0].shape())); }

Value range(const Site& site) {
  const DType type = site[0].dtype();
  const DType wide = is_float(type) ? f64 : i64;
  const Value start = cast(as_scalar(site[0], "start"), wide);
  const Value limit = cast(as_scalar(site[1], "limit"), wide);
  const Value delta = cast(as_scalar(site[2], "delta"), wide);
  if (site.fold(delta == 0, "delta")[0] == 1) fail("its delta is 0");
  const Value steps =
      is_float(type) ? cast(ceil((limit - start) / delta), i64) : -floor_div(start - limit, delta);
  const Shape shape{max(site.fold(steps, "length")[0], 0)};
  return cast(start + site.graph().iota(checked(shape)[0], wide) * delta, type);
}

}  // namespace

Operators source_operators() {
  using namespace slots;
  constexpr Slot bound{Types::same, Need::constant};
  return {
      {"Constant", 1, {}, {"value"}, one<constant>},
      {"Constant", 11, {}, {"value", "sparse_value"}, one<constant>},
      {"Constant",
       12,
       {},
       {"value", "sparse_value", "value_int", "value_ints", "value_float", "value_floats", "value_string",
        "value_strings"},
       one<constant>},
      {"ConstantOfShape", 9, {sizes}, {"value"}, one<constant_of_shape>},
      {"Range", 11, {{Types::number, Need::constant}, bound, bound}, {}, one<range>},
      {"Shape", 1, {outline}, {}, one<shape_of>},
      {"Shape", 15, {outline}, {"start", "end"}, one<shape_of>},
      {"Size", 1, {outline}, {}, one<element_count>},
  };
}

}  // namespace kerf::importer
