#include "runtime/arguments/input_generator.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

/// The generated inputs, once a checked run has taken them.
std::vector<Tensor> checked_inputs(const Graph& graph) {
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  const runtime::InputGenerator generator(data, {});
  std::vector<Tensor> inputs;
  Args args;
  for (const dsl::NamedNode& input : data.inputs)
    args.emplace_back(input.name, inputs.emplace_back(generator.generate(inputs.size())));
  CHECK_NOTHROW(compile(graph, Device::cpu(), {.checked = true})(args));
  return inputs;
}

Sizes entries(const Tensor& tensor) { return tensor.to_vector<std::int64_t>(); }

}  // namespace

TEST_CASE("plain generated inputs fill trtexec's ranges, and are the same each time") {
  struct Range {
    DType dtype;
    double low;
    double high;
  };
  for (const Range range :
       {Range{f32, -1, 1}, {f16, -1, 1}, {i64, -128, 127}, {u8, 0, 255}, {boolean, 0, 1}}) {
    Graph g;
    g.output("y", cat({g.input("a", range.dtype, {5000}), g.input("b", range.dtype, {5000})}, 0));
    const std::vector<Tensor> inputs = checked_inputs(g);
    const std::vector<double> a = inputs[0].to_vector<double>();
    CHECK(std::ranges::min(a) == doctest::Approx(range.low).epsilon(0.002));
    CHECK(std::ranges::max(a) == doctest::Approx(range.high).epsilon(0.002));
    CHECK(a != inputs[1].to_vector<double>());
    CHECK(a == checked_inputs(g)[0].to_vector<double>());
  }
}

TEST_CASE("generated segments of every form are valid and cover the elements") {
  for (const int n : {0, 1, 1000}) {
    Graph g;
    const Value x = g.input("x", f32, {n});
    const std::vector<Segments> forms{
        Segments::from_offsets(g.input("offsets", i32, {8})),
        Segments::from_lengths(cast(g.input("lengths", i64, {7}), i32)),
        Segments::from_packed_info(g.input("packed", i64, {7, 2})),
        Segments::from_indices(g.input("ids", i32, {n}), 7),
        Segments::from_offsets(cumsum(pad(g.input("counts", i32, {7}), 0, 1, 0), 0)),
        Segments::from_packed_info(stack({g.input("starts", i32, {7}), g.input("sizes", i32, {7})}, 1))};
    Values covered;
    covered.reserve(forms.size());
    for (const Segments& segments : forms) covered.push_back(sum(sum(x * 0 + 1, segments), 0));
    g.output("covered", stack(covered, 0));

    const std::vector<Tensor> inputs = checked_inputs(g);
    Args args;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      args.emplace_back(dsl::ValueAccess::graph(g)->inputs[i].name, inputs[i]);
    CHECK(entries(compile(g, Device::cpu())(args)["covered"]) == Sizes(forms.size(), n));
  }
}

TEST_CASE("generated indices reach all of the smallest axis that they select from") {
  Graph g;
  const Value index = g.input("index", i64, {20, 10});
  const Value wrapped = g.input("wrapped", i8, {3000});
  const Value table = g.input("table", f32, {1000, 2});
  g.output("a", take(table, index, 0));
  g.output("b", scatter_add(g.input("base", f32, {5}), reshape(index, {200}), 1.0, 0));
  g.output("c", take(table, where(wrapped < 0, cast(wrapped, i64) + 1000, wrapped), 0));
  const std::vector<Tensor> inputs = checked_inputs(g);
  CHECK(std::ranges::max(entries(inputs[0])) == 4);
  CHECK(std::ranges::min(entries(inputs[1])) == 0);
  CHECK(std::ranges::max(entries(inputs[1])) == 127);
}

TEST_CASE("descriptors that only an accessor reads are valid, and plain ids come in runs") {
  Graph g;
  g.output("lengths", Segments::from_offsets(g.input("offsets", i32, {50})).lengths());
  const Segments runs = Segments::from_indices(g.input("ids", i32, {400}));
  g.output("y", cumsum(g.input("x", f32, {400}), runs));
  const Sizes ids = entries(checked_inputs(g)[1]);
  CHECK(std::ranges::is_sorted(ids));
  CHECK(ids.back() == 50);
}

}  // namespace kerf::test
