// Operands at the ends of their ranges, where a plain formula goes wrong.
#include <cmath>

#include "trial.hpp"

namespace kerf::test {
namespace {

TEST_CASE("each activation gives its limits at infinity") {
  const std::vector<std::tuple<std::string, Attributes, Reals>> limits{
      {"Celu", {{"alpha", 2.0}}, {-2, inf}},
      {"Elu", {}, {-1, inf}},
      {"Gelu", {{"approximate", "tanh"}}, {0, inf}},
      {"HardSigmoid", {}, {0, 1}},
      {"HardSwish", {}, {0, inf}},
      {"LeakyRelu", {{"alpha", 0.0}}, {0, inf}},
      {"Mish", {}, {0, inf}},
      {"Selu", {{"alpha", 2.0}, {"gamma", 3.0}}, {-6, inf}},
      {"Softsign", {}, {-1, 1}},
      {"Swish", {}, {0, inf}}};
  Trial t(24);
  const auto x = t.given(vector_of(f32, {-inf, inf}));
  for (const auto& [op, attributes, expected] : limits)
    t.expect(t.op(op, {x}, attributes), vector_of(f32, expected));
  t.expect(t.op("PRelu", {x, t.given(vector_of(f32, {0}))}), vector_of(f32, {0, inf}));
  t.check();
}

TEST_CASE("statistics survive a large mean") {
  for (const double mean : {23000.7, 1e37}) {
    Trial t(17);
    const auto x = t.given(filled(f32, {1, 1, 1, 1000}, mean));
    const auto one = t.given(vector_of(f32, {1}));
    t.node("LayerNormalization", {x, one}, {"", "mean", "inverse"}, {{"epsilon", 0.25}});
    t.expect("mean", filled(f32, {1, 1, 1, 1}, mean));
    t.expect("inverse", filled(f32, {1, 1, 1, 1}, 2));
    t.expect(t.op("MeanVarianceNormalization", {x}), {f32, {1, 1, 1, 1000}});
    t.expect(t.op("BatchNormalization", {x, one, one, one, one}, {{"training_mode", 1}}),
             filled(f32, {1, 1, 1, 1000}, 1));
    t.check({2});
  }
}

TEST_CASE("doubles keep their digits, and the steps of an operator on halves are not rounded") {
  Trial t(23);
  const auto close = t.given(vector_of(f64, {1, 1 + 0x1p-40}));
  t.expect(t.op("LayerNormalization", {close, t.given(vector_of(f64, {1}))}, {{"epsilon", 0.0}}),
           vector_of(f64, {-1, 1}));
  t.expect(t.op("ReduceL2", {t.given(vector_of(f16, {3000, 4000}))}), vector_of(f16, {5000}));
  const auto scaled = t.op("Mul", {t.given(vector_of(bf16, {21, 3, 1})), t.given(vector_of(bf16, {99840}))});
  t.expect(t.op("Exp", {t.op("LogSoftmax", {scaled})}), vector_of(bf16, {1, 0, 0}));
  // The loss of a confident classifier is tiny, and not 0.
  const auto loss =
      t.op("SoftmaxCrossEntropyLoss", {t.given({f32, {1, 2}, {0, -30}}), t.given(vector_of(i64, {0}))});
  t.expect(t.op("Log", {loss}), {f32, {}, {-30}});
  t.check_reference({2});
}

TEST_CASE("Pow keeps the sign for a large integer exponent") {
  Trial t(18);
  const auto exponents = t.given({i64, {3}, Integers{(1 << 24) + 1, INT64_MAX, INT64_MAX - 1}});
  for (const DType type : {f16, f32, f64}) {
    const auto base = t.given(vector_of(type, {-1, -2, -1}));
    t.expect(t.op("Pow", {base, exponents}), vector_of(type, {-1, -inf, 1}));
    t.expect(t.op("Pow", {base, t.number(-(std::int64_t{1} << 53) - 1)}), vector_of(type, {-1, 0, -1}));
  }
  t.check();
}

TEST_CASE("constant Pad may crop past the axis") {
  Trial t(18);
  const auto x = t.given(vector_of(f32, {1, 2, 3}), {"N"});
  const auto nine = t.given({f32, {}, {9}});
  t.expect(t.op("Pad", {x, t.list({-4, 3}), nine}), vector_of(f32, {9, 9}));
  t.expect(t.op("Pad", {x, t.list({5, -7}), nine}), vector_of(f32, {9}));
  t.expect(t.op("Pad", {x, t.list({-2, 1}), nine}), vector_of(f32, {3, 9}));
  t.check();
}

TEST_CASE("a number that does not fit wraps only in a Cast") {
  Trial t(18);
  t.expect(t.op("Cast", {t.number(300)}, {{"to", code_of(u8)}}), {u8, {}, {44}});
  t.expect(t.op("OneHot", {t.given(vector_of(u8, {1})), t.number(257), t.given(vector_of(u8, {0, 1}))}),
           HostTensor(u8, {1, 257}, [] {
             Reals row(257);
             row[1] = 1;
             return row;
           }()));
  // Bits of sizes are not those of truth values.
  const auto size = t.op("Shape", {t.given(counting(f32, {6}), {"N"})});
  t.expect(t.op("BitwiseAnd", {size, t.list({3})}), vector_of(i64, {2}));
  t.check_reference();

  SUBCASE("in a stored tensor") {
    StoredTensor bytes(code_of(u8), {1});
    bytes.numbers = {777};
    t.initializer(bytes);
    CHECK_REFUSED(graph_of(t), FileError, "holds 777, which is no u8");
  }
  SUBCASE("in a range") {
    t.output(t.op("Range", {t.number(-INT64_MAX), t.number(INT64_MAX), t.number(INT64_MAX)}));
    CHECK_REFUSED(graph_of(t), GraphError, "more than 2^63 apart");
  }
}

TEST_CASE("an index outside ONNX's range is reported, and never taken for another or for none") {
  struct Case {
    std::string op;
    Sizes index_shape;
    Attributes attributes = {};
  };
  for (const Case& c : std::vector<Case>{{"Gather", {2}},
                                         {"GatherElements", {1, 2}},
                                         {"GatherND", {1, 2}},
                                         {"NegativeLogLikelihoodLoss", {2}},
                                         {"ScatterElements", {1, 2}, {{"reduction", "add"}}},
                                         {"ScatterND", {1, 2}, {{"reduction", "mul"}}}}) {
    INFO(c.op);
    ModelBuilder model(18);
    Names operands{model.input("x", f32, {2, 2}),
                   model.input("i", i64, {c.index_shape.begin(), c.index_shape.end()})};
    if (c.op.starts_with("Scatter"))
      operands.push_back(model.initializer(filled(f32, c.op == "ScatterND" ? Sizes{1} : c.index_shape, 1)));
    model.output(model.op(c.op, operands, c.attributes));
    const Program program = compile(graph_of(model), Device::cpu(), {.checked = true});
    const auto run_at = [&](double index) {
      return run(program, {{"x", counting(f32, {2, 2})}, {"i", {i64, c.index_shape, {0, index}}}});
    };
    CHECK_NOTHROW(run_at(-2));
    CHECK_THROWS_AS(run_at(-3), ArgumentError);
    CHECK_THROWS_AS(run_at(2), ArgumentError);
  }
}

TEST_CASE("an ignored label and an index past OneHot's depth are no bad data") {
  ModelBuilder model(18);
  const auto x = model.input("x", f32, {1, 2, 1});
  const auto labels = model.input("labels", i64, {1, 1});
  model.output(model.op("SoftmaxCrossEntropyLoss", {x, labels}, {{"ignore_index", -100}}));
  model.node("OneHot", {labels, model.number(2), model.list({0, 1})}, {"hot"});
  model.output("hot");
  const Results results = run(compile(graph_of(model), Device::cpu(), {.checked = true}),
                              {{"x", counting(f32, {1, 2, 1})}, {"labels", {i64, {1, 1}, {-100}}}});
  CHECK(results.at("hot").integers() == Integers{0, 0});
}

}  // namespace
}  // namespace kerf::test
