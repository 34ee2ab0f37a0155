// The operators that make a tensor from attributes and sizes.
#include <algorithm>
#include <numbers>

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
  const Value overflows = (start < limit) != (start - limit < 0);
  if (!is_float(type) && site.try_fold(overflows) == Shape{1})
    fail("its start and limit are more than 2^63 apart");
  const Value steps =
      is_float(type) ? cast(ceil((limit - start) / delta), i64) : -floor_div(start - limit, delta);
  const Shape shape{max(site.fold(steps, "length")[0], 0)};
  return cast(start + site.graph().iota(checked(shape)[0], wide) * delta, type);
}

Value eye_like(const Site& site) {
  const Value x = with_rank(site[0], 2, 2, "operand");
  return cast(diagonal_numbers(x.size(0), x.size(1)) == site.integer("k", 0), site.dtype("dtype", x.dtype()));
}

/// a - b cos(t) + c cos(2 t), where t goes once around the circle.
Value cosine_window(const Site& site, double a, double b, double c) {
  const Dim size = site.single("size", 0);
  const Value period = cast(as_value(site.flag("periodic", true) ? size : size - 1), f64);
  const Value angle = 2 * std::numbers::pi * cast(counting_along(size, 0, 1), f64) / period;
  return cast(a - b * cos(angle) + c * cos(2 * angle), site.dtype("output_datatype", f32));
}

Value blackman_window(const Site& site) { return cosine_window(site, 0.42, 0.5, 0.08); }
Value hann_window(const Site& site) { return cosine_window(site, 0.5, 0.5, 0); }
Value hamming_window(const Site& site) {
  if (site.opset() < 29) return cosine_window(site, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(site, site.real("alpha", 0.54F), site.real("beta", 0.46F), 0);
}

}  // namespace

Operators source_operators() {
  using namespace slots;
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
      {"EyeLike", 9, {outline}, {"dtype", "k"}, one<eye_like>},
      {"Range", 11, {known(number), known(same), known(same)}, {}, one<range>},
      {"Range", 27, {known(number), known(same), known(same)}, {"stash_type"}, one<range>},
      {"Shape", 1, {outline}, {}, one<shape_of>},
      {"Shape", 15, {outline}, {"start", "end"}, one<shape_of>},
      {"Size", 1, {outline}, {}, one<element_count>},

      {"BlackmanWindow", 17, {sizes}, {"output_datatype", "periodic"}, one<blackman_window>},
      {"HammingWindow", 17, {sizes}, {"output_datatype", "periodic"}, one<hamming_window>},
      {"HammingWindow", 29, {sizes}, {"output_datatype", "periodic", "alpha", "beta"}, one<hamming_window>},
      {"HannWindow", 17, {sizes}, {"output_datatype", "periodic"}, one<hann_window>},
  };
}

}  // namespace kerf::importer
