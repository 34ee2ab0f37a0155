#include "importer/ops/interpolation.hpp"

#include <cmath>

#include "dsl/ops/build.hpp"
#include "importer/limits.hpp"
#include "kerf/pointwise.hpp"

namespace kerf::importer {
namespace {

Value weight_at(const Value& distance, const Filter& filter) {
  const Value x = abs(distance) / filter.width;
  if (!filter.is_cubic) return maximum(1 - x, 0);
  const double a = filter.sharpness;
  return where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1,
               where(x >= 2, 0, a * (((x - 5) * x + 8) * x - 4)));
}

}  // namespace

Taps taps_around(const Value& coordinate, const Filter& filter, DType type) {
  const double reach = std::ceil(filter.width * (filter.is_cubic ? 2 : 1));
  if (2 * reach > max_taps)
    dsl::fail("its filter covers {} elements, and the limit is {}", 2 * reach, max_taps);
  const Value below = cast(floor(coordinate), i64);
  const Value fraction = dsl::convert(coordinate - floor(coordinate), type);
  Taps taps;
  for (int offset = 1 - static_cast<int>(reach); offset <= reach; ++offset)
    taps.push_back({below + offset, weight_at(fraction - offset, filter)});
  return taps;
}

DType blending_type(DType type) {
  return is_float(type) ? dsl::compute_type(type) : size_of(type) < 4 ? f32 : f64;
}

Value blended_as(const Value& x, DType type) { return dsl::convert(is_float(type) ? x : round(x), type); }

}  // namespace kerf::importer
