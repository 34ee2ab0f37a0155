// Inputs, their sizes and names, and the constants that stand in for them.
#include "trial.hpp"

namespace kerf::test {
namespace {

std::string interface_of(const Graph& graph) {
  const Program program = compile(graph, Device::cpu());
  std::string text;
  for (const Port& port : program.inputs()) text += port.name + to_string(port.shape) + " ";
  text += "->";
  for (const Port& port : program.outputs()) text += " " + port.name + to_string(port.shape);
  return text;
}

Tensor list_of(const Reals& values) { return vector_of(i64, values).to(Device::cpu()); }

/// The values of `rows` decide a shape through other nodes. Of `like` only the shape does.
ModelBuilder reshaping_model() {
  ModelBuilder model(18);
  const auto x = model.input("x", f32, {"N", 6});
  const auto rows =
      model.op("Add", {model.input("rows", i64, {1}), model.op("Shape", {model.input("like", i64, {""})})});
  model.node("Reshape", {x, model.op("Concat", {rows, model.list({-1})}, {{"axis", 0}})}, {"y"});
  model.op("Reshape", {x, model.input("unused", i64, {2})});
  model.output("y");
  return model;
}

TEST_CASE("a model says which inputs must be constants") {
  const std::vector<OnnxInput> inputs = OnnxModel::from_bytes(reshaping_model().bytes()).inputs();
  REQUIRE(inputs.size() == 4);
  CHECK(inputs[0].dtype == f32);
  CHECK(inputs[0].shape == Sizes{-1, 6});
  for (const OnnxInput& input : inputs) CHECK(input.must_be_constant == (input.name == "rows"));
}

TEST_CASE("constants and shapes replace what the model leaves open") {
  const Graph graph = graph_of(
      reshaping_model(), {.constants = {{"rows", list_of({1})}}, .shapes = {{"x", {2, 6}}, {"like", {3}}}});
  CHECK(interface_of(graph) == "x[2, 6] like[3] unused[2] -> y[4, 3]");
}

TEST_CASE("options that do not fit the model are refused") {
  const ModelBuilder model = reshaping_model();
  const auto with_shape = [&](const std::string& name, const Sizes& shape) {
    return graph_of(model, {.constants = {{"rows", list_of({1})}}, .shapes = {{name, shape}}});
  };
  const auto with_constant = [&](const std::string& name, const Tensor& tensor) {
    return graph_of(model, {.constants = {{name, tensor}}});
  };
  CHECK_REFUSED(graph_of(model), ArgumentError, "depends on the values of the input \"rows\"");
  CHECK_REFUSED(with_constant("row", list_of({1})), ArgumentError,
                "no input \"row\"; did you mean \"rows\"?");
  CHECK_REFUSED(with_constant("rows", list_of({1, 2})), ArgumentError, "has the shape [1], but is given [2]");
  CHECK_REFUSED(with_constant("rows", Tensor::from({1}, {1}, Device::cpu())), ArgumentError,
                "input \"rows\" is i64, but its constant is i32");
  CHECK_REFUSED(with_shape("x", {2, 5}), ArgumentError, "has the shape [N, 6], but is given [2, 5]");
  CHECK_REFUSED(with_shape("x", {-2, 6}), ArgumentError, "has the negative size -2");
}

TEST_CASE("a fixed shape fixes its named sizes in all inputs, and lets a size of 1 broadcast") {
  ModelBuilder model(18);
  model.node("Sum",
             {model.input("a", f32, {"N"}), model.input("b", f32, {"N"}), model.input("c", f32, {"M"})},
             {"y"});
  model.output("y");
  CHECK(interface_of(graph_of(model, {.shapes = {{"a", {4}}, {"c", {1}}}})) == "a[4] b[4] c[1] -> y[4]");
  CHECK_REFUSED(graph_of(model, {.shapes = {{"a", {4}}, {"b", {5}}}}), ArgumentError,
                "input \"b\" is given N = 5, but elsewhere that is 4");
  const Inputs inputs{{"a", counting(f32, {4})}, {"b", counting(f32, {4})}, {"c", counting(f32, {1})}};
  CHECK_REFUSED(run_reference(graph_of(model), inputs), ArgumentError, "node 0 (Sum) needs M == N");
}

TEST_CASE("an input of open rank needs a shape") {
  ModelBuilder model(18);
  model.node("Relu", {model.input_of_open_rank("x", code_of(f32))}, {"y"});
  model.output("y");
  CHECK(!OnnxModel::from_bytes(model.bytes()).inputs()[0].shape);
  CHECK_REFUSED(graph_of(model), ArgumentError, "leaves the rank of input \"x\" open");
  CHECK(interface_of(graph_of(model, {.shapes = {{"x", {2, 3}}}})) == "x[2, 3] -> y[2, 3]");
}

TEST_CASE("a shape may leave some sizes open") {
  ModelBuilder model(18);
  model.node("Add", {model.input("a", f32, {"N", "C", 2}), model.input_of_open_rank("b", code_of(f32))},
             {"y"});
  model.output("y");
  CHECK(interface_of(graph_of(model, {.shapes = {{"a", {-1, 3, -1}}, {"b", {1, -1}}}})) ==
        "a[N, 3, 2] b[1, b_dim1] -> y[N, 3, 2]");
}

TEST_CASE("a dimension that is named by a formula of others follows from them") {
  const auto shape_of = [](const std::string& name, const OnnxOptions& options = {}) {
    ModelBuilder model(18);
    model.output(model.input("y", f32, {name}));
    model.input("x", f32, {"s0", "past"});
    return to_string(compile(graph_of(model, options), Device::cpu()).inputs()[0].shape);
  };
  CHECK(shape_of("2*s0 + 1") == "[2 * s0 + 1]");
  CHECK(shape_of("(s0 - 1)//2*2 + (s0 - 1) % 2 - -past", {.shapes = {{"x", {8, 3}}}}) == "[10]");
  CHECK(shape_of("Max(1, Min(s0, past))", {.shapes = {{"x", {8, 3}}}}) == "[3]");
  // Some exporters name a dimension by what held for their example only.
  CHECK(shape_of("past + 1", {.shapes = {{"x", {8, 3}}, {"y", {11}}}}) == "[11]");
  for (const std::string name : {"s0 + other", "s0 past", "s0/2", "(s0", "s0 +", "1 + 1", "batch-size"})
    CHECK(shape_of(name) == "[" + name + "]");
}

TEST_CASE("an initializer is the default of its input") {
  ModelBuilder model(8);
  model.initializer(vector_of(i64, {2, 3}), model.input("shape", i64, {2}));
  model.node("Reshape", {model.input("x", f32, {6}), "shape"}, {"y"});
  model.output("y");
  CHECK(OnnxModel::from_bytes(model.bytes()).inputs().size() == 1);
  CHECK(interface_of(graph_of(model)) == "x[6] -> y[2, 3]");
  CHECK(interface_of(graph_of(model, {.constants = {{"shape", list_of({6, 1})}}})) == "x[6] -> y[6, 1]");
}

TEST_CASE("sizes without a name get one, and names that clash get an underscore") {
  ModelBuilder model(18);
  model.input("x", f32, {"", -1, "?", "x", "y"});
  model.node("Identity", {"x"}, {"y"});
  for (const char* name : {"y", "x", "y"}) model.output(name);
  const std::string shape = "[x_dim0, x_dim1, x_dim2, x_, y_]";
  CHECK(interface_of(graph_of(model)) == "x" + shape + " -> y" + shape + " x__" + shape);
}

TEST_CASE("any text is a name") {
  const std::string name = "onnx::Cat_0 \"*/\n{größe}";
  Trial t(18);
  t.node("Neg", {t.given(vector_of(f32, {1, 2}), {name + "#"})}, {name}, {}, name);
  t.expect(name, vector_of(f32, {-1, -2}));
  t.check();
}

TEST_CASE("Squeeze checks at each run what it assumed of a named size") {
  ModelBuilder model(18);
  model.output(model.op("Squeeze", {model.input("all", f32, {1, "N"})}));
  model.output(model.op("Squeeze", {model.input("one", f32, {"M"}), model.list({0})}));
  const auto run_with = [graph = graph_of(model)](std::int64_t n, std::int64_t m) {
    return run_reference(graph, {{"all", counting(f32, {1, n})}, {"one", counting(f32, {m})}});
  };
  CHECK(run_with(0, 1).size() == 2);
  CHECK(run_with(2, 1).size() == 2);
  CHECK_REFUSED(run_with(1, 1), ArgumentError, "node 0 (Squeeze) needs N != 1");
  CHECK_REFUSED(run_with(2, 2), ArgumentError, "node 1 (Squeeze) needs M == 1");
}

}  // namespace
}  // namespace kerf::test
