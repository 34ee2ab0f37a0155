// Backward graphs, and rules of differentiation that users write.
#include <cmath>

#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "kerf/testing.hpp"

namespace kerf::test {
namespace {

using Floats = std::vector<float>;
using Names = std::vector<std::string>;

Tensor floats(const Floats& values) { return Tensor::from(values, {std::ssize(values)}, Device::cpu()); }

Floats result_of(const Graph& graph, const Args& inputs, std::string_view name) {
  return compile(graph, Device::cpu())(inputs)[name].to_vector<float>();
}

Names input_names(const Graph& graph) {
  const Program program = compile(graph, Device::cpu());
  Names names;
  for (const auto& ports : {program.inputs(), program.scalars()}) {
    for (const Port& port : ports) names.push_back(port.name);
  }
  return names;
}

Value straight_through(const Value& x) {
  return custom_gradient({round(x)}, {x}, [](const Values& g) { return g; })[0];
}

}  // namespace

TEST_CASE("a backward graph takes only what it reads") {
  Graph g;
  const Dim n = g.dim("n");
  const Value x = g.input("x", f32, {n});
  const Value y = exp(x * g.scalar("gain", f32));
  g.output("y", y);
  g.output("total", sum(x + g.input("bias", f32, {n})));

  const Graph again = backward(g, {.of = {"y"}, .wrt = {"x", "gain", "bias"}});
  CHECK(input_names(again) == Names{"x", "d_y", "gain"});
  const Args inputs{{"x", floats({0, 1})}, {"d_y", floats({3, 1})}, {"gain", 0}};
  CHECK(result_of(again, inputs, "d_gain") == Floats{1});
  CHECK(result_of(again, inputs, "d_bias") == Floats{0, 0});

  const Graph saving = backward(g, {.of = {"y"}, .wrt = {"x"}, .saved = {"y"}});
  CHECK(input_names(saving) == Names{"y", "d_y", "gain"});
  CHECK(result_of(saving, {{"y", floats({5, 7})}, {"d_y", floats({1, 10})}, {"gain", 2}}, "d_x") ==
        Floats{10, 140});

  // No input that is left has the size n.
  Args sized = compile(g, Device::cpu()).named_sizes({inputs[0], {"bias", floats({0, 0})}});
  sized.emplace_back("d_total", Tensor::from({4.0F}, {}, Device::cpu()));
  CHECK(result_of(backward(g, {{"total"}, {"x"}}), sized, "d_x") == Floats{4, 4});

  const Graph second = backward(again, {{"d_x"}, {"d_y"}});
  CHECK(result_of(second, {{"x", floats({0})}, {"d_d_x", floats({3})}, {"gain", 2}}, "d_d_y") == Floats{6});
}

TEST_CASE("a backward graph keeps lists, and the forward graph's conditions") {
  Graph g;
  const Values x = g.input_list("x", 2, f32, {g.dim("n")});
  g.output_list("y", {x[0] * x[0], x[1] + g.input("z", f32, {g.dim("m")})});
  const Program program = compile(backward(g, {{"y"}, {"x", "z"}}), Device::cpu());
  const auto run = [&](int m) {
    return program({{"x", {floats({3}), floats({4})}}, {"d_y", {floats({1}), floats({5})}}, {"m", m}});
  };
  CHECK(run(1).list("d_x")[0].to_vector<float>() == Floats{6});
  CHECK(run(1)["d_z"].to_vector<float>() == Floats{5});
  CHECK_REFUSED(run(2), ArgumentError, "+ needs");
}

TEST_CASE("backward refuses names that it cannot take") {
  Graph g;
  g.output("out", g.input("x", f32, {2}) * g.input("d_out", f32, {2}) + g.input("count", i32, {}));
  CHECK_REFUSED(backward(g, {{"oute"}, {"x"}}), GraphError,
                "no output called \"oute\"; did you mean \"out\"");
  CHECK_REFUSED(backward(g, {{"out"}, {"count"}}), GraphError, "backward: \"count\" is i32");
  CHECK_REFUSED(backward(g, {{"out"}, {}}), GraphError, "at least one name");
  CHECK_REFUSED(backward(g, {{"out"}, {"x"}}), GraphError, "\"d_out\" is already in use");
  CHECK(input_names(backward(g, {.of = {"out"}, .wrt = {"x"}, .prefix = "g_"})) == Names{"d_out", "g_out"});
}

TEST_CASE("a custom gradient replaces the derivative, and leaves the values alone") {
  Graph g;
  const Value x = g.input("x", f32, {g.dim("n")});
  const Value y = straight_through(x * 2);
  g.output("y", y);
  g.output("d", grad(sum(y * y), x));
  g.output("plain", grad(sum(round(x * 2)), x));
  const Args inputs{{"x", floats({0.3F, 1.6F})}};
  CHECK(result_of(g, inputs, "y") == Floats{1, 3});
  CHECK(result_of(g, inputs, "d") == Floats{4, 12});
  CHECK(result_of(g, inputs, "plain") == Floats{0, 0});
  CHECK(testing::check(g));

  const ScratchFolder folder;
  g.save(folder.path() / "graph.json");
  const Graph loaded = backward(Graph::load(folder.path() / "graph.json"), {{"y"}, {"x"}});
  CHECK(result_of(loaded, {{"d_y", floats({1, 5})}}, "d_x") == Floats{2, 10});
}

TEST_CASE("a rule is traced once, and sees the total cotangent of each output") {
  Graph g;
  const Value a = g.input("a", f32, {1});
  const Value b = g.input("b", f32, {1});
  const Value unlisted = g.input("c", f32, {1});
  int traces = 0;
  const Values y = custom_gradient({a + unlisted, a * b, b}, {a, b}, [&](const Values& d) {
    ++traces;
    return Values{minimum(d[0] + d[1], 6), d[2] + 100};
  });
  CHECK(traces == 1);
  const Value loss = sum(y[0] * 3 + y[1] * 2 + y[0] * 2 + a);
  g.output("d", cat(grad(loss, {a, b, unlisted, y[1]}), 0));
  g.output("again", grad(sum(y[1]), a));
  const Args inputs{{"a", floats({1})}, {"b", floats({1})}, {"c", floats({1})}};
  CHECK(result_of(g, inputs, "d") == Floats{7, 100, 0, 2});
  CHECK(result_of(g, inputs, "again") == Floats{1});
  CHECK(traces == 1);
}

TEST_CASE("a rule can be differentiated, can read a saved output, and keeps the gaps out of sums") {
  Graph g;
  const Value x = g.input("x", f32, {g.dim("n")});
  const Value w = g.input("w", f32, {});
  const Value e = exp(x * w);
  const Value y = custom_gradient({e}, {e}, [&](const Values& d) { return Values{d[0] * e}; })[0];
  g.output("y", y);
  g.output("second", grad(sum(grad(sum(y), x)), x));
  g.output("d_w", grad(sum(sum(y, Segments::from_offsets(g.constant({0, 1}, {2})))), w));
  const Arg weight{"w", Tensor::from({3.0F}, {}, Device::cpu())};
  CHECK(result_of(g, {{"x", floats({0})}, weight}, "second") == Floats{18});
  CHECK(result_of(g, {{"x", floats({0, NAN})}, weight}, "d_w") == Floats{0});
  CHECK(input_names(backward(g, {{"y"}, {"x"}, {"y"}})) == Names{"w", "y", "d_y"});
}

TEST_CASE("a rule must give one gradient of the right shape for each input") {
  Graph g;
  const Value x = g.input("x", f32, {2, 3});
  const auto giving = [&](const Values& gradients) {
    return custom_gradient({x}, {x}, [&](const Values&) { return gradients; });
  };
  CHECK_REFUSED(giving({x, x}), GraphError, "custom_gradient: the rule gives 2 gradients for 1 input");
  CHECK_REFUSED(giving({reshape(x, {3, 2})}), GraphError, "gradient 0 the shape [3, 2]");
  CHECK_REFUSED(giving({Graph().input("x", f32, {2, 3})}), GraphError, "different graphs");
  CHECK_REFUSED(custom_gradient({x > 0}, {x}, {}), GraphError, "only floats have gradients");
  custom_gradient({x}, {x}, [&](const Values& d) {
    g.output("leaked", d[0]);
    return d;
  });
  CHECK_REFUSED(compile(g, Device::cpu()), GraphError, "only within the rule");
}

}  // namespace kerf::test
