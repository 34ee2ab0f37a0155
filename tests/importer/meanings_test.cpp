// Where ONNX's meaning or result type differs from that of kerf's op of the same name.
#include <cfloat>
#include <cmath>

#include "trial.hpp"

namespace kerf::test {
namespace {

constexpr double nan = not_a_number;

TEST_CASE("integer arithmetic truncates and keeps its type") {
  for (const DType type : {i8, i32, i64}) {
    Trial t(14);
    const auto a = t.given(vector_of(type, {7, -7, 7, -7, -6, 0}));
    const auto b = t.given(vector_of(type, {2, 2, -2, -2, 3, -5}));
    t.expect(t.op("Div", {a, b}), vector_of(type, {3, -3, -3, 3, -2, 0}));
    t.expect(t.op("Mod", {a, b}), vector_of(type, {1, 1, -1, -1, 0, 0}));
    t.expect(t.op("Mod", {a, b}, {{"fmod", 1}}), vector_of(type, {1, -1, 1, -1, 0, 0}));
    t.expect(t.op("Relu", {a}), vector_of(type, {7, 0, 7, 0, 0, 0}));
    t.check();
  }
}

TEST_CASE("integer reductions and scans keep their type") {
  Trial t(26);
  const auto x = t.given({i32, {2, 3}, {1, 2, 4, -1, -2, -4}});
  const auto along_rows = [&](const std::string& op) {
    return t.op(op, {x, t.list({1})}, {{"keepdims", 0}});
  };
  t.expect(along_rows("ReduceSum"), vector_of(i32, {7, -7}));
  t.expect(along_rows("ReduceProd"), vector_of(i32, {8, -8}));
  t.expect(along_rows("ReduceMean"), vector_of(i32, {2, -2}));
  t.expect(along_rows("ReduceLogSumExp"), vector_of(i32, {4, 0}));
  t.expect(t.op("CumSum", {x, t.number(1)}), {i32, {2, 3}, {1, 3, 7, -1, -3, -7}});
  t.expect(t.op("CumProd", {x, t.number(1)}), {i32, {2, 3}, {1, 2, 8, -1, 2, -8}});
  t.expect(t.op("ReduceSum", {t.given(vector_of(i32, {INT32_MAX, 1}))}), vector_of(i32, {INT32_MIN}));
  t.check();
}

TEST_CASE("Pow has the type of its base") {
  Trial t(15);
  const auto whole = t.given(vector_of(i32, {16777217, 9, -2}));
  t.expect(t.op("Pow", {whole, t.given(vector_of(f32, {1, 0.5, 3}))}), vector_of(i32, {16777217, 3, -8}));
  const auto real = t.given(vector_of(f16, {-3, 0.5}));
  t.expect(t.op("Pow", {real, t.number(3)}), vector_of(f16, {-27, 0.125}));
  t.expect(t.op("Pow", {real, t.initializer(HostTensor(f64, {}, {2}))}), vector_of(f16, {9, 0.25}));
  t.check();
}

TEST_CASE("zero times infinity is NaN, but zero times an overflow is zero") {
  Trial t(26);
  const auto x = t.given({f32, {2, 3}, {0, inf, 2, 0, 1e30, 1e30}});
  t.expect(t.op("ReduceProd", {x, t.list({1})}), {f32, {2, 1}, {nan, 0}});
  t.expect(t.op("CumProd", {x, t.number(1)}), {f32, {2, 3}, {0, nan, nan, 0, 0, 0}});
  t.expect(t.op("CumProd", {x, t.number(1)}, {{"exclusive", 1}}), {f32, {2, 3}, {1, 0, nan, 1, 0, 0}});
  t.expect(t.op("Sign", {t.given(vector_of(f32, {nan, -3, 0}))}), vector_of(f32, {nan, -1, 0}));
  t.check();
}

TEST_CASE("negative indices wrap, and GatherElements does not broadcast") {
  Trial t(13);
  const auto x = t.given(counting(f32, {3, 2}), {"N", 2});
  t.expect(t.op("Gather", {x, t.given(vector_of(i32, {-1, 0, -3}))}), {f32, {3, 2}, {4, 5, 0, 1, 0, 1}});
  t.expect(t.op("Gather", {x, t.number(-2)}), vector_of(f32, {2, 3}));
  t.expect(t.op("Gather", {x, t.given({i64, {}, {-1}})}, {{"axis", -1}}), vector_of(f32, {1, 3, 5}));
  t.expect(t.op("GatherElements", {x, t.given({i64, {2, 1}, {-1, 1}})}), {f32, {2, 1}, {4, 2}});
  t.check();
}

TEST_CASE("ArgMax and ArgMin give i64, and the last winner on request") {
  Trial t(13);
  const auto x = t.given(vector_of(u8, {9, 1, 9, 1, 5}), {"N"});
  t.expect(t.op("ArgMax", {x}), vector_of(i64, {0}));
  t.expect(t.op("ArgMax", {x}, {{"select_last_index", 1}}), vector_of(i64, {2}));
  t.expect(t.op("ArgMin", {x}, {{"select_last_index", 1}, {"keepdims", 0}}), {i64, {}, {3}});
  t.check();
}

TEST_CASE("Pad has four modes, which reach past the axis and crop") {
  Trial t(19);
  const auto x = t.given(vector_of(i16, {1, 2, 3}), {"N"});
  const auto expect = [&](const std::string& mode, const Integers& pads, const Reals& values) {
    t.expect(t.op("Pad", {x, t.list(pads)}, {{"mode", mode}}), vector_of(i16, values));
  };
  expect("constant", {2, -1}, {0, 0, 1, 2});
  expect("edge", {2, 1}, {1, 1, 1, 2, 3, 3});
  expect("reflect", {5, 3}, {2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2});
  expect("wrap", {4, 4}, {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1});
  expect("wrap", {-1, 3}, {2, 3, 2, 3, 2});
  expect("reflect", {-2, 2}, {3, 3, 3});
  t.check();
}

TEST_CASE("Softmax flattens before opset 13") {
  for (const int opset : {7, 11, 12, 13}) {
    Trial t(opset);
    const auto x = t.given(filled(f32, {3, 2, 4}, 1), {"N", 2, 4});
    t.expect(t.op("Softmax", {x}), filled(f32, {3, 2, 4}, opset < 13 ? 0.125 : 0.25));
    t.expect(t.op("LogSoftmax", {x}, {{"axis", 1}}), filled(f32, {3, 2, 4}, -std::log(opset < 13 ? 8 : 2)));
    t.check({2});
  }
}

TEST_CASE("Slice clamps as ONNX does, in both directions") {
  Trial t(13);
  const auto x = t.given(counting(i32, {5}), {"N"});
  const auto expect = [&](std::int64_t start, std::int64_t end, std::int64_t step, const Reals& values) {
    t.expect(t.op("Slice", {x, t.list({start}), t.list({end}), "", t.list({step})}), vector_of(i32, values));
  };
  expect(-1, INT64_MIN, -1, {4, 3, 2, 1, 0});
  expect(INT64_MAX, -INT64_MAX, -2, {4, 2, 0});
  expect(3, 0, -1, {3, 2, 1});
  expect(-9, -9, -1, {0});
  expect(1, 3, -1, {});
  expect(INT64_MIN, INT32_MAX, 3, {0, 3});
  expect(1, INT64_MAX, INT64_MAX, {1});
  expect(3, INT64_MIN, INT64_MIN, {3});
  expect(7, 9, 1, {});
  const auto longer = t.op("Pad", {x, t.list({0, 3})});
  t.expect(t.op("Slice", {longer, t.list({INT64_MAX}), t.list({3}), "", t.list({-1})}),
           vector_of(i32, {0, 0, 0, 4}));
  t.check();
}

TEST_CASE("PRelu broadcasts from the last axis, and Expand both ways") {
  Trial t(16);
  const auto x = t.given(filled(f32, {1, 2, 2}, -1));
  t.expect(t.op("PRelu", {x, t.given(vector_of(f32, {2, 3}))}), {f32, {1, 2, 2}, {-2, -3, -2, -3}});
  t.expect(t.op("Expand", {x, t.list({3, 1, 1})}), filled(f32, {3, 2, 2}, -1));
  t.check();
}

TEST_CASE("reductions take any set of axes, empty axes and rank 0") {
  Trial t(18);
  const auto x = t.given(counting(f32, {2, 3, 2}));
  t.expect(t.op("ReduceSum", {x, t.list({2, 0})}), {f32, {1, 3, 1}, {14, 22, 30}});
  t.expect(t.op("ReduceMean", {t.given({f32, {}, {3}})}), {f32, {}, {3}});
  const auto none = t.given({f32, {2, 0}});
  t.expect(t.op("ReduceMax", {none, t.list({1})}), filled(f32, {2, 1}, -inf));
  t.expect(t.op("ReduceProd", {none, t.list({1})}), filled(f32, {2, 1}, 1));
  t.expect(t.op("ReduceLogSumExp", {none, t.list({1})}), filled(f32, {2, 1}, -inf));
  t.check();
}

TEST_CASE("the forms with attributes, before they became operands") {
  Trial t(9);
  const auto x = t.given({f32, {1, 3}, {-inf, 5, 2}});
  t.expect(t.op("Clip", {x}, {{"max", 3.0}}), {f32, {1, 3}, {-FLT_MAX, 3, 2}});
  t.expect(t.op("Pad", {x}, {{"pads", Integers{0, -1, 0, 1}}, {"value", 1.5}}), {f32, {1, 3}, {5, 2, 1.5}});
  t.expect(t.op("Slice", {x}, {{"starts", Integers{1}}, {"ends", Integers{-1}}, {"axes", Integers{1}}}),
           {f32, {1, 1}, {5}});
  t.expect(t.op("Squeeze", {x}, {{"axes", Integers{0}}}), vector_of(f32, {-inf, 5, 2}));
  t.expect(t.op("Unsqueeze", {x}, {{"axes", Integers{3, 0}}}), {f32, {1, 1, 3, 1}, {-inf, 5, 2}});
  t.expect(t.op("ReduceMax", {x}, {{"axes", Integers{1}}}), {f32, {1, 1}, {5}});
  t.expect(t.op("Erf", {t.given(vector_of(i32, {0, 30}))}), vector_of(i32, {0, 1}));
  t.node("Split", {x}, {"a", "b"}, {{"axis", 1}, {"split", Integers{1, 2}}});
  t.expect("b", {f32, {1, 2}, {5, 2}});
  t.node("TopK", {x}, {"values", "indices"}, {{"k", 2}});
  t.expect("values", {f32, {1, 2}, {5, 2}});
  t.expect("indices", {i64, {1, 2}, {1, 2}});
  t.check();
}

}  // namespace
}  // namespace kerf::test
