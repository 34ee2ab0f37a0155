// What real tools write around the operators: functions, branches, sequences, and nodes in any order.
#include "trial.hpp"

namespace kerf::test {
namespace {

/// A branch that applies one operator to a tensor of the outer graph. All branches call their result alike.
Branch applying(const std::string& op, const Names& operands) {
  ModelBuilder branch(18);
  branch.node(op, operands, {"result"});
  branch.output("result");
  return {branch};
}

Attributes branches(const Branch& first, const Branch& second) {
  return {{"then_branch", first}, {"else_branch", second}};
}

/// Whether axis 0 of `x`, which has rank 1, has this size.
std::string has_size(ModelBuilder& model, const std::string& x, std::int64_t size) {
  return model.op("Equal", {model.op("Shape", {x}), model.list({size})});
}

TEST_CASE("nodes may come in any order") {
  Trial t(18);
  t.node("Add", {"twice", "negated"}, {"y"});
  t.node("Add", {"negated", "negated"}, {"twice"});
  t.node("Neg", {t.given(vector_of(f32, {1, 2}))}, {"negated"});
  t.expect("y", vector_of(f32, {-3, -6}));
  t.check_reference();
}

TEST_CASE("a function has its own names and opset, and takes attributes from its call or its defaults") {
  // In opset 11 the axes of ReduceSum are an attribute.
  ModelBuilder body(11);
  body.node("LeakyRelu", {"x0"}, {"t0"}, {{"alpha", Reference{"slope"}}});
  body.node("Clip", {"t0", "low"}, {"t1"});
  body.node("ReduceSum", {"t1"}, {"total"}, {{"axes", Integers{0}}, {"keepdims", Reference{"keep"}}});
  Trial t(18);
  t.function("my:Total", {"x0", "low"}, {"total", "x0"}, body, {{"slope", 0.5}});
  const auto x = t.given(vector_of(f32, {-8, 1}));
  t.expect(t.op("my:Total", {x}), vector_of(f32, {-3}));
  t.expect(t.op("my:Total", {x, t.given({f32, {}, {-1.5}})}, {{"slope", 0.25}, {"keep", 0}}),
           {f32, {}, {-0.5}});
  t.node("my:Total", {t.op("Neg", {x})}, {"", "passed"});
  t.expect("passed", vector_of(f32, {8, -1}));
  t.check_reference();
}

TEST_CASE("functions call each other, pass tensors as attributes, and have overloads") {
  ModelBuilder inner(18);
  inner.node("Mul", {"x", inner.op("Constant", {}, {{"value", Reference{"by"}}})}, {"y"});
  ModelBuilder outer(18);
  outer.node("my:Scale", {"x"}, {"y"}, {{"by", Reference{"factor"}}});
  ModelBuilder other(18);
  other.node("Neg", {"x"}, {"y"});
  Trial t(18);
  t.function("my:Outer", {"x"}, {"y"}, outer);
  t.function("my:Scale", {"x"}, {"y"}, inner);
  t.function("my:Outer:negating", {"x"}, {"y"}, other);
  const auto x = t.given(vector_of(f32, {1, 2}));
  t.expect(t.op("my:Outer", {x}, {{"factor", vector_of(f32, {3, 4})}}), vector_of(f32, {3, 8}));
  t.expect(t.op("my:Outer:negating", {x}), vector_of(f32, {-1, -2}));
  t.check_reference();
}

TEST_CASE("a fault in a function names the call, and calls cannot multiply without end") {
  const auto calling = [](const std::string& op, int levels) {
    ModelBuilder model(18);
    for (int level = 0; level <= levels; ++level) {
      const std::string next = level == levels ? op : "my:F" + std::to_string(level + 1);
      ModelBuilder body(18);
      body.node(next, {body.op(next, {"x"})}, {"y"});
      model.function("my:F" + std::to_string(level), {"x"}, {"y"}, body);
    }
    model.output(model.op("my:F0", {model.input("x", f32, {})}));
    return graph_of(model);
  };
  CHECK_REFUSED(calling("Not", 1), GraphError, "node 0 (Not) in node 0 (my.F0): operand 0");
  CHECK_REFUSED(calling("my:F0", 0), GraphError, "deeper than the limit of 64");
  CHECK_REFUSED(calling("Neg", 40), GraphError, "more than the limit of 100000 nodes");
}

TEST_CASE("an If that shapes or constants decide builds only the branch that it takes") {
  Trial t(18);
  const auto x = t.given(vector_of(f32, {1, -2}));
  t.expect(t.op("If", {has_size(t, x, 2)}, branches(applying("Neg", {x}), applying("LSTM", {x}))),
           vector_of(f32, {-1, 2}));
  ModelBuilder nested(18);
  nested.node("Add", {x, nested.initializer(vector_of(f32, {1, 1}), "ones")}, {"result"});
  nested.node("If", {has_size(t, x, 3)}, {"inner"}, branches(applying("Not", {x}), applying("Abs", {x})));
  nested.node("Mul", {"inner", "result"}, {"both"});
  nested.output("both");
  const auto never = t.initializer(HostTensor(boolean, {}, {0}));
  t.expect(t.op("If", {never}, branches(applying("Neg", {x}), {nested})), vector_of(f32, {2, -2}));
  t.check_reference();

  t.output(t.op("If", {never}, branches(applying("Neg", {x}), applying("LSTM", {x}))));
  CHECK_REFUSED(graph_of(t), GraphError, "(If): unknown operator");
}

TEST_CASE("an If on a named size takes the branch of large sizes, and refuses the other runs") {
  ModelBuilder model(18);
  const auto x = model.input("x", f32, {"N"});
  const auto squeezed =
      model.op("If", {has_size(model, x, 1)}, branches(applying("Squeeze", {x}), applying("Neg", {x})));
  // Only the result's shape is read, and yet the condition must hold.
  model.node("Shape", {squeezed}, {"y"});
  model.output("y");
  const auto shape_at = [&](std::int64_t n, const OnnxOptions& options = {}) {
    return run_reference(graph_of(model, options), {{"x", counting(f32, {n})}}).at("y").integers();
  };
  CHECK(shape_at(3) == Integers{3});
  CHECK_REFUSED(shape_at(1), ArgumentError, "(If) needs the condition that it has for large sizes");
  CHECK(shape_at(1, {.shapes = {{"x", {1}}}}).empty());

  const auto is_odd = model.op("Cast", {model.op("Mod", {"y", model.list({2})})}, {{"to", code_of(boolean)}});
  model.output(model.op("If", {is_odd}, branches(applying("Abs", {x}), applying("Neg", {x}))));
  CHECK_REFUSED(graph_of(model), GraphError, "varies from run to run; fix the inputs' shapes");
}

TEST_CASE("sequences are built, changed, read and joined") {
  Trial t(18);
  const auto x = t.given(counting(f32, {2, 3}), {"N", 3});
  const auto columns = t.op("SplitToSequence", {x}, {{"axis", 1}, {"keepdims", 0}});
  const auto last = t.op("SequenceAt", {t.op("Identity", {columns}), t.number(-1)});
  const auto moved = t.op("SequenceInsert", {t.op("SequenceErase", {columns}), last, t.number(0)});
  t.expect(t.op("ConcatFromSequence", {moved}, {{"axis", -1}, {"new_axis", 1}}),
           {f32, {2, 3}, {2, 0, 1, 5, 3, 4}});
  t.expect(t.op("SequenceLength", {t.op("SequenceInsert", {t.op("SequenceEmpty", {}), x})}), {i64, {}, {1}});
  t.expect(t.op("SequenceAt", {t.op("SplitToSequence", {x, t.number(2)}, {{"axis", 1}}), t.number(1)}),
           {f32, {2, 1}, {2, 5}});
  // PyTorch's chunk of a named axis.
  const auto half = t.op("Div", {t.op("Add", {t.op("Size", {last}), t.number(1)}), t.number(2)});
  t.expect(t.op("SequenceAt", {t.op("SplitToSequence", {x, half}), t.number(1)}), {f32, {1, 3}, {3, 4, 5}});
  t.check_reference();

  SUBCASE("a position outside one") {
    t.output(t.op("SequenceAt", {columns, t.number(3)}));
    CHECK_REFUSED(graph_of(t), GraphError, "a sequence of 3 tensors has no position 3");
  }
  SUBCASE("one in the place of a tensor") {
    t.output(t.op("Neg", {columns}));
    CHECK_REFUSED(graph_of(t), GraphError, "must be a tensor");
  }
  SUBCASE("one whose length is a named size") {
    t.output(t.op("SplitToSequence", {x}));
    CHECK_REFUSED(graph_of(t), GraphError, "its number of parts is N");
  }
}

}  // namespace
}  // namespace kerf::test
