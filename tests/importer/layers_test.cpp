// The larger operators: those that ONNX's node cases lack, and all of them with named sizes.
#include <cmath>

#include "trial.hpp"

namespace kerf::test {
namespace {

TEST_CASE("the activations and functions from opset 18 on") {
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  Trial t(29);
  const auto x = t.given(vector_of(f64, {-1, 2}));
  const auto tiny = t.given(vector_of(f64, {1e-30}));
  t.expect(t.op("Mish", {x}),
           vector_of(f64, {-std::tanh(std::log1p(std::exp(-1))), 2 * std::tanh(std::log1p(std::exp(2)))}));
  t.expect(t.op("Swish", {x}, {{"alpha", 2.0}}), vector_of(f64, {-logistic(-2), 2 * logistic(4)}));
  t.expect(t.op("SwiGLU", {x, x}), vector_of(f64, {logistic(-1), 4 * logistic(2)}));
  t.expect(t.op("GeGLU", {x, x}),
           vector_of(f64, {std::erfc(std::sqrt(0.5)) / 2, 2 * std::erfc(-std::sqrt(2))}));
  t.expect(t.op("Div", {t.op("Log1p", {tiny}), tiny}), vector_of(f64, {1}));
  t.expect(t.op("Div", {t.op("Expm1", {tiny}), tiny}), vector_of(f64, {1}));
  t.expect(t.op("LogCumSumExp", {x}), vector_of(f64, {-1, std::log(std::exp(-1) + std::exp(2))}));
  const auto bits = t.given(vector_of(i8, {-6, 12}));
  const auto mask = t.given(vector_of(i8, {3, 9}));
  t.expect(t.op("BitwiseAnd", {bits, mask}), vector_of(i8, {2, 8}));
  t.expect(t.op("BitwiseOr", {bits, mask}), vector_of(i8, {-5, 13}));
  t.expect(t.op("BitwiseXor", {bits, t.op("BitwiseNot", {mask})}), vector_of(i8, {6, -6}));
  t.expect(t.op("BitShift", {bits, mask}, {{"direction", "RIGHT"}}), vector_of(i8, {-1, 0}));
  t.check_reference({8});
}

TEST_CASE("GroupNormalization scales by group in opset 18, and by channel from 21 on") {
  for (const int opset : {18, 21}) {
    Trial t(opset);
    const Reals scale = opset == 18 ? Reals{2, 3} : Reals{2, 2, 3, 3};
    const Names operands{t.given({f32, {1, 4, 1}, {1, 3, 10, 0}}, {"N", 4, "L"}),
                         t.given(vector_of(f32, scale)), t.given(filled(f32, {std::ssize(scale)}, 10))};
    t.expect(t.op("GroupNormalization", operands, {{"num_groups", 2}, {"epsilon", 0.0}}),
             {f32, {1, 4, 1}, {8, 12, 13, 7}});
    t.check_reference({4});
  }
}

TEST_CASE("RotaryEmbedding turns halves or neighbours, by the angle of each position") {
  Trial t(23);
  // Position 1 is a quarter turn.
  const Names operands{t.given({f32, {1, 2, 6}, {1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6}}, {"B", "S", 6}),
                       t.given({f32, {2, 2}, {1, 1, 0, 0}}), t.given({f32, {2, 2}, {0, 0, 1, 1}}),
                       t.given({i64, {1, 2}, {1, 0}}, {"B", "S"})};
  Attributes attributes{{"num_heads", 1}, {"rotary_embedding_dim", 4}};
  t.expect(t.op("RotaryEmbedding", operands, attributes),
           {f32, {1, 2, 6}, {-3, -4, 1, 2, 5, 6, 1, 2, 3, 4, 5, 6}});
  attributes.emplace("interleaved", 1);
  t.expect(t.op("RotaryEmbedding", operands, attributes),
           {f32, {1, 2, 6}, {-2, 1, -4, 3, 5, 6, 1, 2, 3, 4, 5, 6}});
  t.check();
}

TEST_CASE("Attention shares keys among heads, and masks by cause, by window and by its operand") {
  Trial t(25);
  // With keys of 0, a query gives the mean of the values that it sees.
  const Names plain{t.given(filled(f32, {1, 2, 2, 1}, 1), {1, 2, "S", 1}),
                    t.given({f32, {1, 1, 2, 1}}, {1, 1, "S", 1}),
                    t.given({f32, {1, 1, 2, 1}, {4, 8}}, {1, 1, "S", 1})};
  const auto expect = [&](const Names& more, const Attributes& attributes, double first, double second) {
    Names operands = plain;
    operands.insert(operands.end(), more.begin(), more.end());
    t.expect(t.op("Attention", operands, attributes), {f32, {1, 2, 2, 1}, {first, second, first, second}});
  };
  expect({}, {{"is_causal", 1}}, 4, 6);
  expect({}, {{"left_window_size", 0}}, 6, 8);
  expect({t.given({boolean, {2, 2}, {0, 0, 0, 1}})}, {}, 0, 8);
  expect({"", t.given({f32, {1, 1, 1, 1}}), t.given(filled(f32, {1, 1, 1, 1}, 12))}, {{"is_causal", 1}}, 8,
         8);
  expect({"", "", "", t.given(vector_of(i64, {1}))}, {}, 4, 4);
  t.check_reference({4});
}

TEST_CASE("matrix products take named sizes, and keep the type of their operands") {
  Trial t(29);
  const auto a = t.given({i32, {2, 2}, {1, 2, 3, 4}}, {"M", "K"});
  const auto b = t.given(vector_of(i32, {10, 1}), {"K"});
  t.expect(t.op("MatMul", {a, b}), vector_of(i32, {12, 34}));
  t.expect(t.op("Gemm", {a, a, b}, {{"transA", 1}}), {i32, {2, 2}, {20, 15, 24, 21}});
  t.expect(t.op("Einsum", {b, a, b}, {{"equation", "i, ...ij, j"}}), {i32, {}, {154}});
  t.expect(t.op("Einsum", {a}, {{"equation", "ii->i"}}), vector_of(i32, {1, 4}));
  // No product of two halves is rounded to a half.
  const auto large = t.given(vector_of(f16, {300, 300}));
  t.expect(t.op("MatMul", {large, t.given(vector_of(f16, {300, -299}))}), {f16, {}, {300}});
  const Names grouped{t.given({f32, {1, 2}, {1, 2}}), t.given(counting(f32, {2, 2, 1})),
                      t.given({i64, {1, 2}, {1, 0}})};
  t.expect(t.op("GroupedMatMul", grouped), {f32, {1, 2, 1}, {8, 2}});
  t.check();
}

TEST_CASE("one warning tells of the matrix products that are large enough to be slow") {
  const auto warnings_for = [](const DeclaredSize& rows, std::int64_t width) {
    ModelBuilder model(18);
    const auto weights = model.input("w", f32, {width, width});
    const auto first = model.op("MatMul", {model.input("x", f32, {rows, width}), weights});
    model.output(model.op("Einsum", {first, weights}, {{"equation", "ij,jk"}}));
    Names warnings;
    graph_of(model, {.warn = [&](std::string_view text) { warnings.emplace_back(text); }});
    return warnings;
  };
  const Names warnings = warnings_for("N", 1024);
  REQUIRE(warnings.size() == 1);
  check_contains(warnings[0], "2 large matrix products");
  CHECK(warnings_for("N", 16).empty());
  // One row is bound by memory in any library.
  CHECK(warnings_for(1, 8192).empty());
}

TEST_CASE("pools and convolutions slide over named sizes") {
  Trial t(29);
  const auto x = t.given({f32, {1, 1, 5}, {-5, -1, -3, -2, -4}}, {"N", 1, "L"});
  const auto weights = t.given({f32, {1, 1, 2}, {10, 1}});
  const Attributes window{{"kernel_shape", Integers{2}}, {"strides", Integers{2}}, {"pads", Integers{1, 0}}};
  t.node("MaxPool", {x}, {"maxima", "places"}, window);
  t.expect("maxima", {f32, {1, 1, 3}, {-5, -1, -2}});
  t.expect("places", {i64, {1, 1, 3}, {0, 1, 3}});
  t.expect(t.op("AveragePool", {x}, window), {f32, {1, 1, 3}, {-5, -2, -3}});
  t.expect(t.op("Conv", {x, weights}, window), {f32, {1, 1, 3}, {-5, -13, -24}});
  t.node("CausalConvWithState", {x, weights}, {"causal", "state"}, {{"dilation", 2}});
  t.expect("causal", {f32, {1, 1, 5}, {-5, -1, -53, -12, -34}});
  t.expect("state", {f32, {1, 1, 2}, {-2, -4}});
  t.expect(t.op("Col2Im", {t.given({f32, {1, 2, 2}, {1, 2, 10, 20}}), t.list({3}), t.list({2})}),
           {f32, {1, 1, 3}, {1, 12, 20}});
  CHECK(t.shape_of("maxima") == "[N, 1, ((L + 1) / 2)]");
  t.check();
}

TEST_CASE("Resize keeps sizes named, and takes a scale for the fraction that was meant") {
  Trial t(19);
  const auto x = t.given(counting(f32, {10}), {"N"});
  const auto by = [&](double scale) { return Names{x, "", t.initializer(vector_of(f32, {scale}))}; };
  // As a float, 0.7 is a little less.
  t.expect(
      t.op("Resize", by(0.7), {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}}),
      vector_of(f32, {0, 1, 2, 4, 5, 7, 8}));
  t.expect(t.op("Resize", by(0.5), {{"mode", "linear"}}), vector_of(f32, {0.5, 2.5, 4.5, 6.5, 8.5}));
  t.expect(t.op("Resize", by(0.5), {{"mode", "linear"}, {"antialias", 1}}),
           vector_of(f32, {0.625, 2.5, 4.5, 6.5, 8.375}));
  const auto wall = t.given(vector_of(f32, {1, inf}), {"M"});
  t.expect(t.op("Resize", {wall, "", "", t.list({3})},
                {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}}),
           vector_of(f32, {1, inf, inf}));
  const Names fitted{t.given({u8, {1, 2}, {0, 255}}), "", "", t.list({2, 9})};
  t.expect(t.op("Resize", fitted, {{"mode", "linear"}, {"keep_aspect_ratio_policy", "not_larger"}}),
           {u8, {2, 4}, {0, 64, 191, 255, 0, 64, 191, 255}});
  t.check({2});
}

TEST_CASE("GridSample reads an image where AffineGrid says, and CenterCropPad keeps the middle") {
  Trial t(20);
  const auto image = t.given({f32, {1, 1, 2, 2}, {1, 2, 3, 4}}, {"N", 1, "H", "W"});
  const auto mirror = t.given({f32, {1, 2, 3}, {-1, 0, 0, 0, 1, 1}}, {"N", 2, 3});
  t.expect(t.op("GridSample", {image, t.op("AffineGrid", {mirror, t.op("Shape", {image})})}),
           {f32, {1, 1, 2, 2}, {4, 3, 0, 0}});
  t.expect(t.op("CenterCropPad", {image, t.list({1, 5})}, {{"axes", Integers{2, 3}}}),
           {f32, {1, 1, 1, 5}, {0, 1, 2, 0, 0}});
  t.check_reference({2});
}

TEST_CASE("quantisation works by blocks, rounds to even and saturates") {
  Trial t(23);
  const auto scale = t.given(vector_of(f32, {2, 0.5}));
  const Attributes blocks{{"axis", 0}, {"block_size", 2}};
  const auto zero_point = t.given(vector_of(i8, {1, -1}));
  const auto quantised =
      t.op("QuantizeLinear", {t.given(vector_of(f32, {1, 3, -1e30}), {"N"}), scale, zero_point}, blocks);
  t.expect(quantised, vector_of(i8, {1, 3, -128}));
  t.expect(t.op("DequantizeLinear", {quantised, scale, zero_point}, blocks), vector_of(f32, {0, 4, -63.5}));
  t.check_reference();
}

TEST_CASE("a scatter writes only where its indices reach, and combines those that repeat") {
  Trial t(29);
  const auto data = t.given(filled(i32, {2, 2}, 2), {"N", 2});
  const Names elements{data, t.given({i64, {1, 2}, {-1, 1}}), t.given({i32, {1, 2}, {3, -9}})};
  const Names tuples{data, t.given({i32, {2, 1}, {0, -2}}, {"M", 1}),
                     t.given({i32, {2, 2}, {1, 2, 3, 4}}, {"M", 2})};
  for (const auto& [reduction, results] : std::map<std::string, Reals>{{"add", {-4, 6, 8}},
                                                                       {"mul", {-54, 6, 16}},
                                                                       {"mean", {-2, 2, 2}},
                                                                       {"none", {-9, 3, 4}},
                                                                       {"max", {3, 3, 4}},
                                                                       {"min", {-9, 1, 2}}}) {
    t.expect(t.op("ScatterElements", elements, {{"axis", 1}, {"reduction", reduction}}),
             {i32, {2, 2}, {2, results[0], 2, 2}});
    t.expect(t.op("ScatterND", tuples, {{"reduction", reduction}}),
             {i32, {2, 2}, {results[1], results[2], 2, 2}});
  }
  t.check();
}

}  // namespace
}  // namespace kerf::test
