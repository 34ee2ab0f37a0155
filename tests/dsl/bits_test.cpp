// The 8-bit floats, bitcast and uniform.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

/// What the 127 lowest bit patterns of an 8-bit float stand for, as far as they are finite.
Reals every_finite(DType type) {
  const int steps = type == f8e4m3 ? 8 : 4;
  Reals values;
  for (int bits = 0; bits < (type == f8e4m3 ? 0x7f : 0x7c); ++bits) {
    const int exponent = std::max(bits / steps, 1) - (type == f8e4m3 ? 7 : 15);
    values.push_back(
        std::ldexp((bits < steps ? 0 : 1) + bits % steps / static_cast<double>(steps), exponent));
  }
  return values;
}

TEST_CASE("a cast to 8 bits rounds to even, saturates and keeps NaN") {
  Examples e;
  for (const DType type : {f8e4m3, f8e5m2}) {
    const Reals finite = every_finite(type);
    const auto last = static_cast<double>(finite.size() - 1);
    Reals given{inf, -inf, 1e9, finite.back() * 1.2, not_a_number, -0.0, 1e-40};
    Reals bits{last, last + 128, last, last, 0x7f, 0x80, 0};
    for (int i = 0; i < last; ++i) {
      const double tie = (finite[i] + finite[i + 1]) / 2;
      given.insert(given.end(), {finite[i], -tie, tie * (1 - 0x1p-23), tie * (1 + 0x1p-22)});
      bits.insert(bits.end(), {1.0 * i, 128.0 + i + i % 2, 1.0 * i, i + 1.0});
    }
    e.expect(bitcast(cast(e.given(f32, given), type), u8), vector_of(u8, bits));

    Reals all = finite;
    if (type == f8e5m2) all.push_back(inf);
    all.resize(128, not_a_number);
    for (int i = 0; i < 128; ++i) all.push_back(-all[i]);
    const Value every = bitcast(e.given(counting(u8, {256})), type);
    e.expect(every * 1, vector_of(f32, all));
    // Moving them keeps every bit.
    const Value padded = where(e.given(filled(boolean, {257}, 1)), pad(every, 0, 0, 1, 1e9), 0.3);
    e.expect(bitcast(slice(padded, 0, 0, 256), u8), counting(u8, {256}));
  }
  e.check();
}

TEST_CASE("arithmetic on 8-bit floats gives f32, and so do their gradients") {
  Examples e;
  const Value x = e.given(f8e4m3, {448, 448, 2});
  e.expect(x + x, vector_of(f32, {896, 896, 4}));
  e.expect(x * e.given(bf16, {1, 2, 3}), vector_of(f32, {448, 896, 6}));
  e.expect(cumsum(x, 0), vector_of(f32, {448, 896, 898}));
  e.expect(sort(x, 0), vector_of(f8e4m3, {2, 448, 448}));
  const Value wide = e.given(f32, {1.01, 2});
  e.expect(grad(sum(cast(wide, f8e5m2) * 1e6), wide), vector_of(f32, {1e6, 1e6}));
  e.expect(grad(sum(x * x), x), vector_of(f32, {896, 896, 4}));
  e.check_reference();
  CHECK_REFUSED(e.graph.scalar("s", f8e4m3), GraphError, "only for tensors");
}

TEST_CASE("bitcast keeps the bits that would be stored") {
  Examples e;
  e.expect(bitcast(e.given(f32, {1, -0.0}), i32), vector_of(i32, {0x3f800000, INT32_MIN}));
  e.expect(bitcast(e.given(bf16, {1}) + 0x1p-9, i16), vector_of(i16, {0x3f80}));
  e.expect(bitcast(e.given(i16, {0x3c00}), f16) + 1, vector_of(f16, {2}));
  e.expect(bitcast(bitcast(e.given(i16, {0x7c01}), f16), i16), vector_of(i16, {0x7c01}));
  e.expect(bitcast(e.given(i64, {0x1p62}), f64), vector_of(f64, {2}));
  e.check();
  CHECK_REFUSED(bitcast(e.given(f32, {1}), i16), GraphError, "f32 has 32 bits, but i16 has 16");
}

TEST_CASE("uniform is Philox4x32-10") {
  const auto as_uniform = [](std::initializer_list<std::uint32_t> words) {
    Reals numbers;
    for (const std::uint32_t word : words) numbers.push_back(((word >> 9) + 0.5) * 0x1p-23);
    return vector_of(f32, numbers);
  };
  Examples e;
  const Value counters = e.given(i64, {0, 1, 2, 3});
  // The first is the generator's published answer for zeros.
  e.expect(kerf::uniform(0, counters), as_uniform({0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  e.expect(kerf::uniform(0x299f31d0a4093822, counters - 0x123456789abcdef0),
           as_uniform({0x902c2cfa, 0x81b5e082, 0x6f85e7fd, 0xa1e72388}));
  e.check();
  CHECK_REFUSED(kerf::uniform(0.5, counters), GraphError, "must be integers");
}

TEST_CASE("8-bit floats are copied to several outputs, and through a custom gradient") {
  Graph graph;
  const Value x = graph.input("x", f8e5m2, {4, 5, graph.dim("n")});
  graph.output("rows", reshape(x, {20, graph.dim("n")}));
  graph.output("same", custom_gradient({x}, {x}, [](const Values& cotangents) { return cotangents; })[0]);
  const HostTensor data = whole_numbers(f8e5m2, {4, 5, 5}, 1, -3, 3);
  Programs(graph, {.profiles = {{{"n", 0, 6, 9}}}})
      .check({{"x", data}}, {{"rows", data.reshaped({20, 5})}, {"same", data}});
}

}  // namespace
}  // namespace kerf::test
