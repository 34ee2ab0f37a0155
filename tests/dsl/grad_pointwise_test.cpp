// Gradients of pointwise ops, views and indexing against finite differences.
#include <doctest/doctest.h>

#include "harness/gradients.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

using UnaryOp = Value (*)(const Operand&);
using BinaryOp = Value (*)(const Operand&, const Operand&);

void expect_unary(Examples& e, const std::string& name, const std::function<Value(const Value&)>& function,
                  const HostTensor& point, Where where = Where::here()) {
  const Differentiable first = [=](Examples&, const Values& x) { return Values{function(x[0])}; };
  expect_gradient(e, name, first, {point}, where);
  expect_gradient(e, name + ", second order", gradient_of(first), {point}, where);
}

TEST_CASE("functions of one operand are differentiated twice") {
  const std::map<std::string, UnaryOp> anywhere{
      {"negate",         operator- },      {"abs", abs},         {"sign", sign},   {"floor", floor},
       {"ceil", ceil},   {"trunc", trunc}, {"round", round},     {"exp", exp},     {"exp2", exp2},
       {"expm1", expm1}, {"log1p", log1p}, {"cbrt", cbrt},       {"sin", sin},     {"cos", cos},
       {"tan", tan},     {"asin", asin},   {"acos", acos},       {"atan", atan},   {"sinh", sinh},
       {"cosh", cosh},   {"tanh", tanh},   {"asinh", asinh},     {"atanh", atanh}, {"erf", erf},
       {"erfc", erfc},   {"relu", relu},   {"sigmoid", sigmoid}, {"silu", silu},   {"softplus", softplus},
       {"gelu", gelu}};
  const std::map<std::string, UnaryOp> above_one{{"log", log},   {"log2", log2},   {"log10", log10},
                                                 {"sqrt", sqrt}, {"rsqrt", rsqrt}, {"acosh", acosh}};
  Examples e;
  for (const auto& [name, function] : anywhere)
    expect_unary(e, name, function, vector_of(f64, {-0.7, -0.2, 0.3, 0.8}));
  for (const auto& [name, function] : above_one)
    expect_unary(e, name, function, vector_of(f64, {1.3, 2.5, 9}));
  e.check_reference(difference_error);
}

TEST_CASE("functions of several operands are differentiated twice, through broadcasting") {
  const std::map<std::string, BinaryOp> functions{
      {"+", kerf::operator+ },
       {"-", operator- },
        {"*", operator* },
         {"/", operator/ },
          {"atan2", atan2},
          {"hypot", hypot},
          {"copysign", copysign},
          {"logaddexp", logaddexp},
          {"floor_div", floor_div},
          {"fmod", fmod},
          {"minimum", minimum},
          {"maximum", maximum},
          {"remainder", remainder},
          {"elu", elu},
          {"leaky_relu", leaky_relu},
          {"pow", [](const Operand& x, const Operand& y) { return pow(abs(x), y); }},
          {"where", [](const Operand& x, const Operand& y) { return where(x > y, x * x, sin(y)); }},
          {"clamp", [](const Operand& x, const Operand& y) { return clamp(x, y - 1, y + 1); }}};
  const std::vector point{HostTensor(f64, {2, 1, 2}, {-1.7, 0.4, 2.3, -0.2}),
                          HostTensor(f64, {3, 1}, {0.9, -1.1, 0.75})};
  Examples e;
  for (const auto& [name, function] : functions) {
    const Differentiable first = [apply = function](Examples&, const Values& x) {
      return Values{apply(x[0], x[1])};
    };
    expect_gradient(e, name, first, point);
    expect_gradient(e, name + ", second order", gradient_of(first), point);
  }
  expect_gradient(e, "prelu", [](Examples&, const Values& x) { return Values{prelu(x[0], x[1])}; },
                  {uniform(f64, {2, 3, 2}, 1), uniform(f64, {3}, 2)});
  e.check_reference(difference_error);
}

TEST_CASE("views are differentiated") {
  const std::map<std::string, Differentiable> functions{
      {"reshape",
       [](Examples&, const Values& x) {
         return Values{reshape(x[0], {4, -1}), squeeze(unsqueeze(x[0], 1), 1)};
       }},
      {"permute",
       [](Examples&, const Values& x) { return Values{permute(x[0], {2, 0, 1}), transpose(x[0], 0, 1)}; }},
      {"broadcast",
       [](Examples&, const Values& x) { return Values{broadcast_to(unsqueeze(x[0], 1), {2, 2, 3, 3, 4})}; }},
      {"slice",
       [](Examples&, const Values& x) {
         return Values{slice(x[0], 2, 1, 3), slice(x[0], 2, 0, to_end, 3), slice(x[0], 1, 1, 3, 5)};
       }},
      {"select", [](Examples&, const Values& x) { return Values{select(x[0], 1, -1), flip(x[0], 2)}; }},
      {"cat",
       [](Examples&, const Values& x) {
         return Values{cat({x[0], exp(x[0]), x[0]}, 1), stack({x[0], x[0]}, 2)};
       }},
      {"split", [](Examples&, const Values& x) { return split(x[0], 3, 2); }},
      {"some parts",
       [](Examples&, const Values& x) { return Values{unbind(x[0], 1)[2], chunk(x[0], 2, 2)[0]}; }},
      {"pad", [](Examples&, const Values& x) {
         return Values{pad(x[0], 1, 2, -1, sum(x[0])), shift(x[0], 2, -1)};
       }}};
  Examples e;
  for (const auto& [name, function] : functions)
    expect_gradient(e, name, function, {uniform(f64, {2, 3, 4}, 1)});
  e.check(difference_error);
}

TEST_CASE("indexing is differentiated twice") {
  const HostTensor index(i32, {4, 1}, {2, 0, 2, -1});
  const std::map<std::string, Differentiable> functions{
      {"gather",
       [&](Examples& e, const Values& x) { return Values{gather(x[0], e.given(index), 0) * x[1]}; }},
      {"take", [&](Examples& e, const Values& x) { return Values{sin(take(x[0], e.given(index), 1))}; }},
      {"scatter_add", [&](Examples& e, const Values& x) {
         return Values{sin(scatter_add(x[0], e.given(index), x[1], 0))};
       }}};
  const std::vector point{uniform(f64, {3, 3}, 1), uniform(f64, {4, 3}, 2)};
  Examples first;
  Examples second;
  for (const auto& [name, function] : functions) {
    expect_gradient(first, name, function, point);
    expect_gradient(second, name, gradient_of(function), point);
  }
  first.check(difference_error);
  second.check_reference(difference_error);
}

TEST_CASE("a gradient with named sizes is the one with constant sizes") {
  const auto gradient_graph = [](const std::optional<std::int64_t>& rows) {
    Graph graph;
    const Dim n = rows ? *rows : graph.dim("n");
    const Value x = graph.input("x", f64, {n, 2});
    const Values halves = split_with_sizes(x, {n / 2, n - n / 2}, 0);
    Value loss = 0;
    for (const Value& y : {slice(x, 0, -3, to_end), slice(x, 0, 1, to_end, 3), reshape(x, {2, n}),
                           cat({halves[1], halves[0]}, 0), pad(x, 0, n, 1), shift(x, 0, 2), layer_norm(x, 0),
                           cumprod(flip(x, 0), 0), x * sum(x, 0)}) {
      loss += sum(sin(cumsum(reshape(y, {-1}), 0)));
    }
    graph.output("dx", grad(loss, x));
    return graph;
  };
  const Graph named = gradient_graph(std::nullopt);
  for (const std::int64_t rows : {0, 1, 2, 3, 7, 8}) {
    const Inputs inputs{{"x", uniform(f64, {rows, 2}, 1)}};
    check_results(run_reference(named, inputs), run_reference(gradient_graph(rows), inputs),
                  {.epsilons = 1024});
  }
}

}  // namespace
}  // namespace kerf::test
