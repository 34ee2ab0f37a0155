// Each pointwise function: known values, and the kernels against the reference on special ones.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "harness/examples.hpp"
#include "kerf/pointwise.hpp"

namespace kerf::test {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

struct Unary {
  const char* name;
  Value (*function)(const Operand&);
  double x;
  double result;
};

struct Binary {
  const char* name;
  Value (*function)(const Operand&, const Operand&);
  double x;
  double y;
  double result;
};

// Functions whose results the standard fixes, for integers and floats alike.
const std::vector<Unary> exact_unaries{{"negate", operator-, 3, -3},  {"not", operator!, 3, 0},
                                       {"abs", abs, -3, 3},           {"sign", sign, -3, -1},
                                       {"floor", floor, -2.5, -3},    {"ceil", ceil, -2.5, -2},
                                       {"trunc", trunc, -2.7, -2},    {"round", round, 2.5, 2},
                                       {"relu", relu, -3, 0},         {"isnan", isnan, not_a_number, 1},
                                       {"isinf", isinf, -inf, 1},     {"isfinite", isfinite, inf, 0},
                                       {"signbit", signbit, -0.0, 1}, {"stop_gradient", stop_gradient, 3, 3}};

const std::vector<Binary> comparisons{
    {"<", operator<, 2, 2, 0},       {"<=", operator<=, 2, 2, 1},
    {">", operator>, 3, 2, 1},       {">=", operator>=, 1, 2, 0},
    {"==", operator==, 0, -0.0, 1},  {"!=", operator!=, not_a_number, not_a_number, 1},
    {"minimum", minimum, 2, -3, -3}, {"maximum", maximum, 2, not_a_number, not_a_number}};

const std::vector<Binary> arithmetic{
    {"+", kerf::operator+, 2, 3, 5},     {"-", operator-, 2, 3, -1}, {"*", operator*, 2, -3, -6},
    {"/", operator/, 3, 2, 1.5},         {"%", operator%, -7, 3, 2}, {"floor_div", floor_div, -7, 2, -4},
    {"remainder", remainder, 7, -3, -2}, {"fmod", fmod, -7, 3, -1},  {"pow", pow, -2, 3, -8}};

const std::vector<Binary> bitwise{{"&", operator&, 12, 10, 8},
                                  {"|", operator|, 12, 10, 14},
                                  {"^", operator^, 12, 10, 6},
                                  {"<<", operator<<, 3, 2, 12},
                                  {">>", operator>>, -7, 1, -4}};

const std::vector<Unary> real_unaries{{"exp", exp, ln2, 2},
                                      {"exp2", exp2, 3, 8},
                                      {"expm1", expm1, 1e-20, 1e-20},
                                      {"log", log, 2, ln2},
                                      {"log2", log2, 8, 3},
                                      {"log10", log10, 1000, 3},
                                      {"log1p", log1p, 1e-20, 1e-20},
                                      {"sqrt", sqrt, 9, 3},
                                      {"rsqrt", rsqrt, 16, 0.25},
                                      {"cbrt", cbrt, -27, -3},
                                      {"sin", sin, pi / 6, 0.5},
                                      {"cos", cos, pi / 3, 0.5},
                                      {"tan", tan, pi / 4, 1},
                                      {"asin", asin, 0.5, pi / 6},
                                      {"acos", acos, 0.5, pi / 3},
                                      {"atan", atan, 1, pi / 4},
                                      {"sinh", sinh, ln2, 0.75},
                                      {"cosh", cosh, ln2, 1.25},
                                      {"tanh", tanh, ln2, 0.6},
                                      {"asinh", asinh, 0.75, ln2},
                                      {"acosh", acosh, 1.25, ln2},
                                      {"atanh", atanh, 0.6, ln2},
                                      {"erf", erf, 1, 0.8427007929497149},
                                      {"erfc", erfc, 1, 0.15729920705028513},
                                      {"tgamma", tgamma, 5, 24},
                                      {"sigmoid", sigmoid, 2 * ln2, 0.8},
                                      {"silu", silu, 2 * ln2, 1.6 * ln2},
                                      {"softplus", softplus, 0, ln2},
                                      {"gelu", gelu, 1, 0.8413447460685429}};

const std::vector<Binary> real_binaries{{"atan2", atan2, 1, -1, 3 * pi / 4},
                                        {"hypot", hypot, 3, -4, 5},
                                        {"copysign", copysign, 3, -0.0, -3},
                                        {"elu", elu, -ln2, 3, -1.5},
                                        {"leaky_relu", leaky_relu, -4, 0.25, -1}};

// These cancel near their zeros, so their error is small beside 1, not beside their result.
const std::vector<Unary> cancelling_unaries{{"lgamma", lgamma, 3, ln2}};
const std::vector<Binary> cancelling_binaries{{"logaddexp", logaddexp, ln2, ln2, 2 * ln2}};

HostTensor special_values(DType type) {
  if (is_float(type))
    return vector_of(
        type, {0, -0.0, 1, -1, 0.5, -0.5, 1.5, -2.5, 3, 7.25, -20, 100, 1e-4, 6e4, inf, -inf, not_a_number});
  const int bits = type == boolean ? 1 : static_cast<int>(8 * size_of(type));
  const auto greatest = static_cast<std::int64_t>((std::uint64_t{1} << (bits - 1)) - 1);
  return {type,
          {17},
          Integers{0, 1, -1, 2, -2, 3, 5, -7, 100, bits - 1, bits, bits + 1, 64, greatest, greatest - 1,
                   -greatest, -greatest - 1}};
}

/// Applies functions to every special value, or pair of them, of each dtype.
class Sweep {
 public:
  void add(DType type, const std::vector<Unary>& functions) {
    const Value x = operands(type).first;
    for (const Unary& row : functions) output(row.name, type, row.function(x));
  }

  void add(DType type, const std::vector<Binary>& functions) {
    const auto [x, y] = operands(type);
    for (const Binary& row : functions) output(row.name, type, row.function(x, y));
  }

  void add_casts(DType from) {
    const Value x = operands(from).first;
    for (const DType to : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64})
      output("cast to " + std::string(to_string(to)), from, cast(x, to));
  }

  void check(Tolerance tolerance) const {
    Programs(examples_.graph).check(examples_.inputs, {}, {tolerance, {Layout::misaligned}});
  }

 private:
  std::pair<Value, Value> operands(DType type) {
    const HostTensor values = special_values(type);
    return {examples_.given(values), examples_.given(values.reshaped({values.size(), 1}))};
  }

  void output(const std::string& name, DType type, const Value& x) {
    examples_.graph.output(name + " of " + std::string(to_string(type)), x);
  }

  Examples examples_;
};

TEST_CASE("each pointwise function gives a known value") {
  Examples e;
  for (const auto* table : {&exact_unaries, &real_unaries, &cancelling_unaries}) {
    for (const auto& [name, function, x, result] : *table)
      e.expect_values(function(e.given(f64, {x})), {result}, name);
  }
  for (const auto* table : {&comparisons, &arithmetic, &bitwise, &real_binaries, &cancelling_binaries}) {
    const DType type = table == &bitwise ? i32 : f64;
    for (const auto& [name, function, x, y, result] : *table)
      e.expect_values(function(e.given(type, {x}), e.given(type, {y})), {result}, name);
  }
  e.check_reference({.epsilons = 4, .scale = 0});
}

TEST_CASE("kernels agree with the reference on special integers") {
  for (const auto& types : {std::array{u8, i16, i64}, std::array{i8, i32, boolean}}) {
    Sweep sweep;
    for (const DType type : types) {
      sweep.add(type, comparisons);
      sweep.add(type, bitwise);
      sweep.add(type, std::vector<Unary>{{"~", operator~, 0, 0}});
      if (type == boolean) continue;
      sweep.add(type, exact_unaries);
      sweep.add(type, arithmetic);
    }
    sweep.check({.epsilons = 1, .scale = 0});
  }
}

TEST_CASE("kernels agree with the reference on special floats") {
  for (const DType type : {f16, bf16, f32, f64}) {
    Sweep sweep;
    for (const auto* table : {&exact_unaries, &real_unaries}) sweep.add(type, *table);
    for (const auto* table : {&comparisons, &arithmetic, &real_binaries}) sweep.add(type, *table);
    // The GPU's least accurate functions are documented to be within 10 units in the last place.
    const double epsilons = size_of(type) == 2 ? 1 : 10;
    sweep.check({.epsilons = epsilons, .scale = 1e-3});

    Sweep cancelling;
    cancelling.add(type, cancelling_unaries);
    cancelling.add(type, cancelling_binaries);
    cancelling.check({.epsilons = epsilons, .scale = 1});
  }
}

TEST_CASE("kernels agree with the reference on every cast") {
  Sweep sweep;
  for (const DType type : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) sweep.add_casts(type);
  sweep.check({});
}

TEST_CASE("integers wrap, and division by zero gives 0") {
  Examples e;
  const Value x = e.given(i8, {127, -128, 7, -7});
  e.expect_values(x + 1, {-128, -127, 8, -6});
  e.expect_values(-x, {-127, -128, -7, 7});
  e.expect_values(~x, {-128, 127, -8, 6});
  const Value divisor = e.given(i8, {0, -1, -2, 0});
  e.expect_values(floor_div(x, divisor), {0, -128, -4, 0});
  e.expect_values(x % divisor, {0, 0, -1, 0});
  e.expect_values(e.given(u8, {44, 255}) < 300, {1, 1});
  const Value flags = e.given(boolean, {0, 1});
  e.expect_values(flags + flags, {0, 1});
  e.expect_values(~flags, {1, 0});
  e.check();
}

TEST_CASE("casts saturate and round, and halves are otherwise rounded only when stored") {
  Examples e;
  const Value x = e.given(f32, {1e10, -1e10, not_a_number, -2.9, 2049});
  e.expect(cast(x, i8), vector_of(i8, {127, -128, 0, -2, 127}));
  e.expect(cast(x, u8), vector_of(u8, {255, 0, 0, 0, 255}));
  e.expect(cast(x, boolean), vector_of(boolean, {1, 1, 1, 1, 1}));
  e.expect(cast(cast(x, f16), f32), vector_of(f32, {inf, -inf, not_a_number, -2.900390625, 2048}));
  const Value half = e.given(f16, {2048});
  e.expect_values(half + 1 - half, {1});
  e.expect_values(cast(half + 1, f16) - half, {0});
  e.expect_values(half + 1 == half, {0});
  e.expect_values(cast(half + 1, f16) == half, {1});
  e.expect_values(maximum(half + 1, half) - half, {1});
  e.check();
}

TEST_CASE("where, clamp and prelu broadcast") {
  Examples e;
  const Value x = e.given(HostTensor(f32, {1, 2, 2}, {-4, 4, -8, not_a_number}));
  e.expect_values(where(e.given(boolean, {1, 0}), x, 9), {-4, 9, -8, 9});
  e.expect_values(clamp(x, -5, e.given(f32, {0, 1})), {-4, 1, -5, not_a_number});
  e.expect_values(prelu(x, e.given(f32, {0.5, 0.125})), {-2, 4, -1, not_a_number});
  e.expect_values(relu(x), {0, 4, 0, not_a_number});
  e.check();
}

}  // namespace
}  // namespace kerf::test
