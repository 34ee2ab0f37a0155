// The operators and forms that came after ONNX's node cases, which end at opset 17.
#include <cmath>
#include <numbers>

#include "trial.hpp"

namespace kerf::test {
namespace {

TEST_CASE("from opset 18 the axes of every reduction are an operand") {
  const HostTensor data(f32, {2, 2}, {1, 3, 2, 2});
  const std::map<std::string, std::pair<Reals, double>> rows_and_all{
      {"ReduceSum", {{4, 4}, 8}},  {"ReduceProd", {{3, 4}, 12}},
      {"ReduceMean", {{2, 2}, 2}}, {"ReduceMax", {{3, 2}, 3}},
      {"ReduceMin", {{1, 2}, 1}},  {"ReduceLogSumExp", {{3.126928011, 2.693147181}, 3.626523375}}};
  Trial t(18);
  const auto x = t.given(data);
  for (const auto& [op, results] : rows_and_all) {
    t.expect(t.op(op, {x, t.list({-1})}, {{"keepdims", 0}}), vector_of(f32, results.first));
    t.expect(t.op(op, {x, t.list({})}), filled(f32, {1, 1}, results.second));
    t.expect(t.op(op, {x, ""}, {{"noop_with_empty_axes", 1}}), data);
  }
  t.check({4});
}

TEST_CASE("opset 20 has maxima of booleans, and IsInf for 16-bit floats") {
  Trial t(20);
  const auto flags = t.given({boolean, {3, 2}, {0, 0, 0, 1, 1, 1}});
  t.expect(t.op("ReduceMax", {flags, t.list({1})}), {boolean, {3, 1}, {0, 1, 1}});
  t.expect(t.op("ReduceMin", {flags, t.list({1})}), {boolean, {3, 1}, {0, 0, 1}});
  const auto x = t.given(vector_of(bf16, {-inf, 1, inf, not_a_number}));
  t.expect(t.op("IsInf", {x}, {{"detect_positive", 0}}), vector_of(boolean, {1, 0, 0, 0}));
  t.expect(t.op("IsNaN", {x}), vector_of(boolean, {0, 0, 0, 1}));
  t.check();
}

TEST_CASE("Split with num_outputs makes the last part shorter") {
  Trial t(18);
  t.node("Split", {t.given(counting(f32, {7}), {"N"})}, {"a", "b", "c"}, {{"num_outputs", 3}});
  t.expect("a", vector_of(f32, {0, 1, 2}));
  t.expect("b", vector_of(f32, {3, 4, 5}));
  t.expect("c", vector_of(f32, {6}));
  t.check();
}

TEST_CASE("Pad takes axes") {
  Trial t(18);
  const Names operands{t.given(counting(f32, {2, 2})), t.list({1, 0}), t.given({f32, {}, {9}}),
                       t.initializer(vector_of(i32, {-1}))};
  t.expect(t.op("Pad", operands), {f32, {2, 3}, {9, 0, 1, 9, 2, 3}});
  t.check();
}

TEST_CASE("casts accept the attributes that concern 8-bit floats") {
  Trial t(24);
  const auto x = t.given(vector_of(f32, {1e9, 2049, -1.5}));
  const auto half = t.op("Cast", {x}, {{"to", code_of(f16)}, {"saturate", 1}, {"round_mode", "up"}});
  t.expect(half, vector_of(f16, {inf, 2048, -1.5}));
  t.expect(t.op("CastLike", {x, t.number(0)}, {{"saturate", 0}}), vector_of(i64, {1e9, 2049, -1}));
  const auto brain = t.op("Cast", {t.given(vector_of(f32, {257, 259}))}, {{"to", code_of(bf16)}});
  t.expect(t.op("CastLike", {brain, x}), vector_of(f32, {256, 260}));
  t.check();
}

TEST_CASE("Gelu is exact or by tanh") {
  const Reals values{-4, -1, 0, 0.5, 3};
  Reals exact;
  Reals approximate;
  for (const double x : values) {
    exact.push_back(x / 2 * (1 + std::erf(x / std::numbers::sqrt2)));
    approximate.push_back(x / 2 *
                          (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))));
  }
  Trial t(20);
  const auto x = t.given(vector_of(f32, values));
  t.expect(t.op("Gelu", {x}), vector_of(f32, exact));
  t.expect(t.op("Gelu", {x}, {{"approximate", "tanh"}}), vector_of(f32, approximate));
  t.check({4});
}

TEST_CASE("RMSNormalization covers the axes from one on, and has the type of its scale") {
  Trial t(23);
  const auto x = t.given({f16, {2, 2, 2}, {300, -300, 300, 300, 0, 0, 0, 4}}, {"N", 2, 2});
  const auto scale = t.given(vector_of(f32, {1, 10}));
  t.expect(t.op("RMSNormalization", {x, scale}, {{"axis", 1}, {"epsilon", 0.0}}),
           {f32, {2, 2, 2}, {1, -10, 1, 10, 0, 0, 0, 20}});
  t.expect(t.op("RMSNormalization", {t.given(vector_of(f32, {3, 3})), scale}, {{"epsilon", 7.0}}),
           vector_of(f32, {0.75, 7.5}));
  t.check({4});
}

TEST_CASE("LayerNormalization gives its statistics in the stash type") {
  Trial t(17);
  const Names operands{t.given({f16, {1, 2}, {100, 1124}}), t.given(vector_of(f16, {2, 3}))};
  t.node("LayerNormalization", operands, {"y", "", "inverse"}, {{"epsilon", 0.0}});
  t.expect("y", {f16, {1, 2}, {-2, 3}});
  t.expect("inverse", {f32, {1, 1}, {1.0 / 512}});
  t.check({2});
}

TEST_CASE("CumProd is exclusive and reverse on request") {
  Trial t(26);
  const Names operands{t.given(vector_of(f64, {1, 2, 3})), t.initializer(HostTensor(i32, {}, {-1}))};
  t.expect(t.op("CumProd", operands), vector_of(f64, {1, 2, 6}));
  t.expect(t.op("CumProd", operands, {{"reverse", 1}}), vector_of(f64, {6, 6, 3}));
  t.expect(t.op("CumProd", operands, {{"reverse", 1}, {"exclusive", 1}}), vector_of(f64, {6, 3, 1}));
  t.check();
}

TEST_CASE("Constant has every form of value") {
  Trial t(25);
  t.expect(t.op("Constant", {}, {{"value_int", 3}}), {i64, {}, {3}});
  t.expect(t.op("Constant", {}, {{"value_ints", Integers{}}}), vector_of(i64, {}));
  t.expect(t.op("Constant", {}, {{"value_float", 0.5}}), {f32, {}, {0.5}});
  t.expect(t.op("Constant", {}, {{"value_floats", Reals{1, 2}}}), vector_of(f32, {1, 2}));
  const HostTensor values = vector_of(i16, {7, 8});
  const HostTensor dense(i16, {2, 2}, {0, 7, 8, 0});
  t.expect(t.op("Constant", {}, {{"sparse_value", SparseTensor{values, vector_of(i64, {1, 2}), {2, 2}}}}),
           dense);
  t.expect(t.sparse_initializer({values, {i64, {2, 2}, {0, 1, 1, 0}}, {2, 2}}), dense);
  t.expect(t.op("ConstantOfShape", {t.list({2})}, {{"value", vector_of(bf16, {1.5})}}),
           filled(bf16, {2}, 1.5));
  t.check();
}

}  // namespace
}  // namespace kerf::test
