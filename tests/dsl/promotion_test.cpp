// Type promotion follows PyTorch.
#include <doctest/doctest.h>

#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr std::array dtypes{boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64};

TEST_CASE("two tensors promote as in PyTorch") {
  // clang-format off
  constexpr DType table[10][10] = {
      {boolean, u8,   i8,   i16,  i32,  i64,  f16, bf16, f32, f64},
      {u8,      u8,   i16,  i16,  i32,  i64,  f16, bf16, f32, f64},
      {i8,      i16,  i8,   i16,  i32,  i64,  f16, bf16, f32, f64},
      {i16,     i16,  i16,  i16,  i32,  i64,  f16, bf16, f32, f64},
      {i32,     i32,  i32,  i32,  i32,  i64,  f16, bf16, f32, f64},
      {i64,     i64,  i64,  i64,  i64,  i64,  f16, bf16, f32, f64},
      {f16,     f16,  f16,  f16,  f16,  f16,  f16, f32,  f32, f64},
      {bf16,    bf16, bf16, bf16, bf16, bf16, f32, bf16, f32, f64},
      {f32,     f32,  f32,  f32,  f32,  f32,  f32, f32,  f32, f64},
      {f64,     f64,  f64,  f64,  f64,  f64,  f64, f64,  f64, f64}};
  // clang-format on
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    for (std::size_t j = 0; j < dtypes.size(); ++j) {
      INFO(to_string(dtypes.at(i)), " and ", to_string(dtypes.at(j)));
      Graph graph;
      const Value a = graph.input("a", dtypes.at(i), {2});
      const Value b = graph.input("b", dtypes.at(j), {2});
      const DType expected = table[i][j];
      for (const Value& result : {a + b, maximum(a, b), where(a < b, a, b), cat({a, b}, 0)})
        CHECK(result.dtype() == expected);
      CHECK((a / b).dtype() == (is_float(expected) ? expected : f32));
      CHECK((a == b).dtype() == boolean);
    }
  }
}

TEST_CASE("a literal or scalar changes the kind of a tensor but never its width") {
  for (const DType type : dtypes) {
    INFO(to_string(type));
    Graph graph;
    const Value x = graph.input("x", type, {2});
    CHECK((x * true).dtype() == type);
    CHECK((x * std::int64_t{2}).dtype() == (type == boolean ? i64 : type));
    CHECK((x * 2.5).dtype() == (is_float(type) ? type : f32));
    CHECK((x * graph.scalar("count", i64)).dtype() == (type == boolean ? i64 : type));
    if (is_float(type)) CHECK((x * (graph.scalar("gain", f64) + 1)).dtype() == type);
  }
}

TEST_CASE("a tensor of rank 0 yields to one with axes, but not to a literal") {
  Graph graph;
  const Value wide = graph.input("wide", f64, {});
  CHECK((graph.input("half", f16, {2}) + wide).dtype() == f16);
  CHECK((graph.input("whole", i32, {2}) + wide).dtype() == f64);
  CHECK((graph.input("narrow", f16, {}) + 1.0).dtype() == f16);
}

TEST_CASE("functions of reals give floats, and totals of integers give i64") {
  for (const DType type : dtypes) {
    INFO(to_string(type));
    Graph graph;
    const Value x = graph.input("x", type, {2});
    for (const Value& real :
         {exp(x), mean(x), logsumexp(x), softmax(x, 0), logcumsumexp(x, 0), rms_norm(x, 0)}) {
      CHECK(real.dtype() == (is_float(type) ? type : f32));
    }
    for (const Value& total : {sum(x), prod(x), cumsum(x, 0), cumprod(x, 0)})
      CHECK(total.dtype() == (is_float(type) ? type : i64));
    for (const Value& same : {amax(x), cummin(x, 0), pad(x, 0, 1, 1), shift(x, 0, 1), relu(x)})
      CHECK(same.dtype() == type);
    CHECK(argmin(x).dtype() == i32);
  }
}

}  // namespace
}  // namespace kerf::test
