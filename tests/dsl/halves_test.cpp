// Every value of the two 16-bit floats.
#include <doctest/doctest.h>

#include <cmath>

#include "harness/examples.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::test {
namespace {

HostTensor every_value(DType type) {
  HostTensor patterns = counting(i16, {1 << 16});
  patterns.dtype = type;
  return patterns;
}

/// The nonnegative finite values in ascending order, from the definition of the format.
Reals finite_values(DType type) {
  const int fraction_bits = type == f16 ? 10 : 7;
  const int bias = type == f16 ? 15 : 127;
  Reals values;
  for (int exponent = 0; exponent <= 2 * bias; ++exponent) {
    for (int fraction = 0; fraction < 1 << fraction_bits; ++fraction) {
      const int significand = fraction + (exponent > 0 ? 1 << fraction_bits : 0);
      values.push_back(std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits));
    }
  }
  return values;
}

TEST_CASE("moving a 16-bit float keeps every bit, a NaN's too") {
  for (const DType type : {f16, bf16}) {
    Examples e;
    const Value x = e.given(every_value(type));
    e.graph.output("y", flip(cat(split(flip(x, 0), 1000, 0), 0), 0));
    const Programs programs(e.graph);
    for (const Program& program : programs.all())
      CHECK((run(program, e.inputs).at("y").bytes == every_value(type).bytes));
  }
}

TEST_CASE("a cast to a 16-bit float rounds to the nearest and then to even") {
  for (const DType type : {f16, bf16}) {
    const Reals values = finite_values(type);
    Examples e;
    e.expect(cast(slice(e.given(every_value(type)), 0, 0, std::ssize(values)), f64), vector_of(f64, values));
    // As in PyTorch, an f64 is rounded to f32 first, so the nudge is one that an f32 holds.
    constexpr double nudge = 0x1p-10;
    for (const DType source : {f32, f64}) {
      Reals given;
      Reals rounded;
      for (std::size_t i = 0; i + 1 < values.size(); ++i) {
        const double step = values[i + 1] - values[i];
        const double middle = values[i] + step / 2;
        given.insert(given.end(), {middle - nudge * step, middle, middle + nudge * step});
        rounded.insert(rounded.end(), {values[i], values[i + i % 2], values[i + 1]});
      }
      e.expect(cast(e.given(source, given), type), vector_of(type, rounded), std::string(to_string(source)));
    }
    e.check();
  }
}

}  // namespace
}  // namespace kerf::test
