// The operators between real numbers and the integers that stand for them.
#include "importer/ops/quantisation.hpp"
#include "importer/ops/arithmetic.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

bool is_one_number(const Value& x) { return product(x.shape()) == 1; }

/// A scale or zero point for the whole of operand 0, for each index of an axis, or for each block of one.
Value parameter(const Site& site, std::size_t i) {
  const Value& x = site[0];
  if (is_one_number(site[i])) return reshape(site[i], {});
  const int axis = site.axis(1);
  const std::int64_t block = site.amount("block_size", 0, 0);
  const std::string_view role = i == 1 ? "scale" : "zero point";
  if (block == 0) return along_axis(site[i], x, axis, role);
  Shape blocks = x.shape();
  blocks[axis] = ceil_div(blocks[axis], block);
  return take(with_shape(site[i], blocks, role), floor_div(counting_along(x.size(axis), 0, 1), block), axis);
}

Value quantised(const Site& site) {
  const DType precision = site.dtype("precision", is_float(site[1].dtype()) ? site[1].dtype() : f32);
  const Value zero_point = site.has(2) ? parameter(site, 2) : cast(0, site.dtype("output_dtype", u8));
  const Value scaled = cast(cast(site[0], precision) / cast(parameter(site, 1), precision), precision);
  if (!is_fp8(zero_point.dtype())) return quantise(scaled, zero_point);
  return onnx_cast(site, site.has(2) ? scaled + zero_point : scaled, zero_point.dtype());
}

Value dequantised(const Site& site) {
  const DType type = site.dtype("output_dtype", site[1].dtype());
  const DType stored = site[0].dtype();
  if (is_float(stored) && !is_fp8(stored))
    fail("its data is {}, but must be an integer or an 8-bit float", to_string(stored));
  const DType wide = is_fp8(stored) ? f32 : i32;
  const Value whole = convert(site[0], wide) - (site.has(2) ? convert(parameter(site, 2), wide) : 0);
  return convert(convert(whole, f32) * convert(parameter(site, 1), f32), type);
}

/// The range of the elements and of zero is spread over u8.
Values quantised_to_fit(const Site& site) {
  const Value& x = site[0];
  const Value low = minimum(amin(x), 0);
  const Value high = maximum(amax(x), 0);
  const Value scale = where(high == low, 1, (high - low) / 255);
  const Value zero_point = cast(round(-low / scale), u8);
  return {quantise(x / scale, zero_point), scale, zero_point};
}

}  // namespace

Value spread_along(const Value& parameter, const Value& x, int axis) {
  if (is_one_number(parameter)) return reshape(parameter, {});
  if (parameter.rank() > 1) return parameter;
  return along_axis(parameter, x, to_axis(axis, x.rank()), "list of scales or zero points");
}

Value less_zero_point(const Site& site, std::size_t i, std::size_t zero, int axis) {
  const Value x = convert(site[i], i32);
  return site.has(zero) ? x - broadcast_to(spread_along(convert(site[zero], i32), x, axis), x.shape()) : x;
}

Value quantise(const Value& x, const Value& zero_point) {
  if (!is_integer(zero_point.dtype()))
    fail("it quantises to {}, which is no integer or 8-bit float", to_string(zero_point.dtype()));
  const Value whole = round(widened(x));
  return cast(whole + convert(zero_point, whole.dtype()), zero_point.dtype());
}

Operators quantisation_operators() {
  using namespace slots;
  const std::vector<Slot> from_real{number, number, maybe(number)};
  const std::vector<Slot> to_real{number, real, maybe(number)};
  return {
      {"DequantizeLinear", 10, to_real, {}, one<dequantised>},
      {"DequantizeLinear", 13, to_real, {"axis"}, one<dequantised>},
      {"DequantizeLinear", 21, to_real, {"axis", "block_size"}, one<dequantised>},
      {"DequantizeLinear", 23, to_real, {"axis", "block_size", "output_dtype"}, one<dequantised>},
      {"DynamicQuantizeLinear", 11, {real}, {}, quantised_to_fit, 3},
      {"QuantizeLinear", 10, from_real, {}, one<quantised>},
      {"QuantizeLinear", 13, from_real, {"axis"}, one<quantised>},
      {"QuantizeLinear", 19, from_real, {"axis", "saturate"}, one<quantised>},
      {"QuantizeLinear", 21, from_real, {"axis", "saturate", "block_size", "output_dtype"}, one<quantised>},
      {"QuantizeLinear",
       23,
       from_real,
       {"axis", "saturate", "block_size", "output_dtype", "precision"},
       one<quantised>},
  };
}

}  // namespace kerf::importer
