// Arithmetic on shapes and constants becomes named sizes.
#include "trial.hpp"

namespace kerf::test {
namespace {

/// The size of an axis as a list of one.
std::string size_of_axis(ModelBuilder& model, const std::string& x, std::int64_t axis) {
  return model.op("Gather", {model.op("Shape", {x}), model.list({axis})});
}

std::string joined(ModelBuilder& model, const Names& lists) {
  return model.op("Concat", lists, {{"axis", 0}});
}

std::string cast_to(ModelBuilder& model, const std::string& x, DType type) {
  return model.op("Cast", {x}, {{"to", code_of(type)}});
}

TEST_CASE("PyTorch's chunk") {
  Trial t(17);
  const auto x = t.given(counting(f32, {1, 5}), {"B", "N"});
  const auto part = t.op("Div", {t.op("Add", {size_of_axis(t, x, 1), t.list({1})}), t.list({2})});
  const auto middle = t.op("Mul", {part, t.list({1})});
  const auto first = t.op("Slice", {x, t.list({0}), middle, t.list({1})});
  t.expect(first, {f32, {1, 3}, {0, 1, 2}});
  t.expect(t.op("Slice", {x, middle, t.op("Mul", {part, t.list({2})}), t.list({1})}), {f32, {1, 2}, {3, 4}});
  CHECK(t.shape_of(first) == "[B, ((N + 1) / 2)]");
  t.check();
}

TEST_CASE("PyTorch's expand, with -1 for a size to keep") {
  Trial t(17);
  const auto like = t.given(counting(f32, {2}), {"N"});
  const auto x = t.given(counting(f32, {1, 3}), {1, "M"});
  const auto wanted = t.op("Reshape", {joined(t, {size_of_axis(t, like, 0), t.list({-1})}), t.list({-1})});
  const auto ones = t.op("ConstantOfShape", {t.op("Shape", {wanted})}, {{"value", vector_of(i64, {1})}});
  const auto keeps = t.op("Equal", {wanted, t.op("Mul", {ones, t.number(-1)})});
  const auto y = t.op("Expand", {x, t.op("Where", {keeps, ones, wanted})});
  t.expect(y, {f32, {2, 3}, {0, 1, 2, 0, 1, 2}});
  CHECK(t.shape_of(y) == "[N, M]");
  t.check();
}

TEST_CASE("the first or last row of a named axis broadcasts") {
  for (const std::int64_t n : {0, 3}) {
    Trial t(17);
    const auto x = t.given(counting(f32, {n, 1}), {"N", 1});
    const auto first = t.op("Slice", {x, t.list({0}), t.list({1})});
    const auto last = t.op("Slice", {x, t.list({-1}), t.list({INT64_MAX})});
    t.expect(t.op("Sub", {last, x}), {f32, {n, 1}, n == 0 ? Reals{} : Reals{2, 1, 0}});
    const auto y = t.op("Expand", {t.op("Exp", {first}), joined(t, {size_of_axis(t, x, 0), t.list({2})})});
    t.expect(y, filled(f32, {n, 2}, 1));
    CHECK(t.shape_of(y) == "[N, 2]");
    t.check();
  }
}

/// F.pad(x, (1, after)) of a matrix, as PyTorch exports it.
std::string torch_pad(Trial& t, const std::string& x, const std::string& after) {
  const auto given = joined(t, {t.list({1}), after});
  const auto missing = t.op("Sub", {t.list({4}), size_of_axis(t, given, 0)});
  const auto zeros = t.op("ConstantOfShape", {missing}, {{"value", vector_of(i64, {0})}});
  const auto pairs = t.op("Reshape", {joined(t, {given, zeros}), t.list({-1, 2})});
  const auto flipped = t.op("Slice", {pairs, t.list({-1}), t.list({-INT64_MAX}), t.list({0}), t.list({-1})});
  const auto pads = t.op("Reshape", {t.op("Transpose", {flipped}, {{"perm", Integers{1, 0}}}), t.list({-1})});
  return t.op("Pad", {x, cast_to(t, pads, i64), ""}, {{"mode", "constant"}});
}

TEST_CASE("PyTorch's pad, up to a multiple and to a length that may crop") {
  for (const std::int64_t n : {2, 5}) {
    Trial t(17);
    const auto x = t.given(filled(f32, {1, n}, 7), {"B", "N"});
    const auto length = size_of_axis(t, x, 1);
    const auto to_multiple = t.op("Mod", {t.op("Neg", {length}), t.list({3})});
    const Reals rounded = n == 2 ? Reals{0, 7, 7, 0} : Reals{0, 7, 7, 7, 7, 7, 0};
    t.expect(torch_pad(t, x, to_multiple), {f32, {1, std::ssize(rounded)}, rounded});
    const auto fixed = torch_pad(t, x, t.op("Sub", {t.list({3}), length}));
    t.expect(fixed, {f32, {1, 4}, {0, 7, 7, n == 2 ? 0.0 : 7.0}});
    CHECK(t.shape_of(fixed) == "[B, 4]");
    t.check();
  }
}

TEST_CASE("every integer operator folds to what it computes") {
  using Rule = std::int64_t (*)(std::int64_t, std::int64_t);
  const auto check = [](const std::string& op, const Attributes& attributes, Rule rule) {
    for (const std::int64_t n : {0, 2, 3, 4, 9}) {
      for (const std::int64_t b : {-2, 3}) {
        INFO(op, " of ", n - 4, " and ", b);
        Trial t(18);
        const auto a = t.op("Sub", {t.op("Shape", {t.given({f32, {n}}, {"N"})}), t.list({4})});
        const auto result = cast_to(t, t.op(op, {a, t.list({b})}, attributes), i64);
        const auto shape = t.op("Add", {result, t.list({20})});
        const auto y = t.op("ConstantOfShape", {shape});
        t.output(y);
        CHECK(compile(graph_of(t), Device::cpu()).output_shape(y, {{"x0", View(nullptr, f32, {n})}}) ==
              Sizes{20 + rule(n - 4, b)});
      }
    }
  };
  using Int = std::int64_t;
  check("Mul", {}, [](Int a, Int b) { return a * b; });
  check("Div", {}, [](Int a, Int b) { return a / b; });
  check("Mod", {}, [](Int a, Int b) { return (a % b + b) % b; });
  check("Mod", {{"fmod", 1}}, [](Int a, Int b) { return a % b; });
  check("Min", {}, [](Int a, Int b) { return std::min(a, b); });
  check("Max", {}, [](Int a, Int b) { return std::max(a, b); });
  check("Clip", {}, [](Int a, Int b) { return std::max(a, b); });
  check("PRelu", {}, [](Int a, Int b) { return a < 0 ? a * b : a; });
  check("Equal", {}, [](Int a, Int b) -> Int { return a == b; });
  check("Less", {}, [](Int a, Int b) -> Int { return a < b; });
  check("GreaterOrEqual", {}, [](Int a, Int b) -> Int { return a >= b; });
}

TEST_CASE("reductions, scans, choices and sorting of shapes fold") {
  Trial t(18);
  const auto x = t.given(counting(f32, {2, 3, 4}), {"B", "N", 4});
  const auto shape = t.op("Shape", {x});
  const auto expect_shape = [&](const std::string& list, const Sizes& sizes, const std::string& text) {
    const auto y = t.op("ConstantOfShape", {list});
    t.expect(y, {f32, sizes});
    if (!text.empty()) CHECK(t.shape_of(y) == text);
  };
  expect_shape(t.op("ReduceProd", {shape}), {24}, "[4 * B * N]");
  expect_shape(t.op("Unsqueeze", {t.op("Size", {x}), t.list({0})}), {24}, "[4 * B * N]");
  expect_shape(t.op("CumSum", {shape, t.number(0)}, {{"reverse", 1}}), {9, 7, 4}, "[B + N + 4, N + 4, 4]");
  expect_shape(t.op("Pow", {t.op("Shape", {x}, {{"end", 1}}), t.number(3)}), {8}, "[B * B * B]");
  expect_shape(t.op("GatherElements", {t.op("Tile", {shape, t.list({2})}), t.list({-2, 3})}), {3, 2},
               "[N, B]");
  expect_shape(t.op("Pad", {cast_to(t, shape, i32), t.list({1, -1})}, {{"mode", "reflect"}}), {3, 2, 3},
               "[N, B, N]");
  expect_shape(t.op("Where", {t.op("Less", {shape, t.number(3)}), t.number(1), shape}), {1, 3, 4}, "");
  expect_shape(t.op("ArgMax", {shape}), {2}, "");
  t.node("TopK", {t.list({2, 5, 3}), t.list({2})}, {"largest", "places"});
  expect_shape(t.op("Add", {"largest", "places"}), {6, 5}, "[6, 5]");
  t.check();
}

TEST_CASE("a size survives a way through floats if it stays whole or is rounded") {
  Trial t(17);
  const auto length = cast_to(t, t.op("Size", {t.given({f32, {5}}, {"N"})}), f32);
  const auto real = [&](double value) { return t.initializer(HostTensor(f32, {}, {value})); };
  const auto range = t.op("Range", {real(0), length, real(2)});
  t.expect(range, vector_of(f32, {0, 2, 4}));
  CHECK(t.shape_of(range) == "[((N + 1) / 2)]");
  const auto up_to = [&](const std::string& limit) {
    return t.op("Range", {t.number(0), cast_to(t, limit, i64), t.number(1)});
  };
  const auto third = t.op("Div", {length, real(3)});
  t.expect(up_to(t.op("Ceil", {third})), vector_of(i64, {0, 1}));
  t.expect(up_to(third), vector_of(i64, {0}));
  t.expect(up_to(t.op("Sqrt", {real(10)})), vector_of(i64, {0, 1, 2}));
  t.check();

  t.output(up_to(t.op("Sqrt", {length})));
  CHECK_REFUSED(graph_of(t), GraphError, "it applies sqrt to a named size in f32");
}

TEST_CASE("named sizes reach Reshape, Tile, Split, Range and TopK") {
  Trial t(17);
  const auto x = t.given(counting(f32, {2, 4}), {"N", 4});
  const auto n = size_of_axis(t, x, 0);
  const auto flat = t.op("Reshape", {x, t.list({0, 2, -1})});
  t.expect(flat, counting(f32, {2, 2, 2}));
  CHECK(t.shape_of(flat) == "[N, 2, 2]");
  t.expect(t.op("Tile", {t.given(vector_of(f32, {8, 9})), n}), vector_of(f32, {8, 9, 8, 9}));
  t.node("Split", {x, joined(t, {t.op("Sub", {n, t.list({1})}), t.list({1})})}, {"most", "last"});
  t.expect("last", {f32, {1, 4}, {4, 5, 6, 7}});
  t.expect(t.op("Range", {t.op("Squeeze", {n}), t.number(-1), t.number(-1)}), vector_of(i64, {2, 1, 0}));
  t.node("TopK", {x, n}, {"best", ""});
  t.expect("best", {f32, {2, 2}, {3, 2, 7, 6}});
  t.check();
}

TEST_CASE("the largest integer stays itself beside a named size") {
  Trial t(18);
  const auto n = t.op("Shape", {t.given({f32, {3}}, {"N"})});
  t.expect(t.op("Max", {n, t.list({INT64_MAX})}), {i64, {1}, Integers{INT64_MAX}});
  t.expect(t.op("Add", {n, t.list({INT64_MIN})}), {i64, {1}, Integers{INT64_MIN + 3}});
  const auto y = t.op("ConstantOfShape", {t.op("Clip", {n, t.number(INT64_MIN), t.number(INT64_MAX)})});
  t.expect(y, {f32, {3}});
  CHECK(t.shape_of(y) == "[N]");
  t.check();
}

TEST_CASE("a size that is used as a number costs no kernel") {
  Trial t(18);
  const auto x = t.given(filled(f32, {2, 3}, 12), {"B", "N"});
  const auto count = t.op("ReduceProd", {t.op("Shape", {x})}, {{"keepdims", 0}});
  t.expect(t.op("Div", {x, cast_to(t, count, f32)}), filled(f32, {2, 3}, 2));
  t.check();
  CHECK(compile(graph_of(t), kernel_devices()[0]).kernel_count({{"x0", View(nullptr, f32, {2, 3})}}) == 1);
}

TEST_CASE("a shape cannot come from a tensor whose own shape is open") {
  ModelBuilder model(18);
  const auto counted =
      model.op("Range", {model.number(0), model.op("Size", {model.input("x", f32, {"N"})}), model.number(1)});
  model.output(model.op("ConstantOfShape", {model.op("ReduceSum", {counted})}));
  CHECK_REFUSED(
      graph_of(model), GraphError,
      "node 3 (ConstantOfShape): its shape must be known when the model is imported, but it comes from "
      "a tensor of the open shape [N]");
}

}  // namespace
}  // namespace kerf::test
