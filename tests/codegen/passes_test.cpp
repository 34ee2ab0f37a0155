// Each lowering pass alone: what it leaves of a graph, and that it leaves other graphs as they are.
#include <doctest/doctest.h>

#include <algorithm>

#include "codegen/lower/fix_order.hpp"
#include "codegen/lower/lower_cutoffs.hpp"
#include "codegen/lower/lower_scatters.hpp"
#include "codegen/lower/lower_searches.hpp"
#include "codegen/lower/lower_segments.hpp"
#include "codegen/lower/lower_top_k.hpp"
#include "codegen/lower/memory_order.hpp"
#include "codegen/lower/narrow_counts.hpp"
#include "codegen/lower/simplify.hpp"
#include "codegen/lower/specialise.hpp"
#include "codegen/lower/unroll_reductions.hpp"
#include "dsl/ir/verify.hpp"
#include "kerf/kerf.hpp"
#include "runtime/program/compiled.hpp"

namespace kerf::test {
namespace {

/// The graph that makes one output of an input of this type and shape.
dsl::GraphRef graph_of(DType type, const Shape& shape,
                       const std::function<Value(Graph&, const Value&)>& body) {
  Graph graph;
  graph.output("y", body(graph, graph.input("x", type, shape)));
  return runtime::freeze(graph);
}

/// The nodes of one op in a graph, which must be sound.
dsl::Nodes nodes_of(const dsl::GraphRef& graph, dsl::Op op) {
  dsl::verify(*graph, "the pass under test");
  dsl::Nodes nodes = graph->live_nodes();
  std::erase_if(nodes, [&](const dsl::Node* node) { return node->op != op; });
  return nodes;
}

TEST_CASE("specialise makes constants of the sizes that a profile fixes") {
  Graph graph;
  graph.output("y", graph.input("x", f32, {graph.dim("fixed"), graph.dim("open")}) + 1);
  const codegen::Request request{.sizes = {{.range = {7, 7}, .typical = 7}, {.range = {0, 9}, .typical = 5}}};
  const dsl::GraphRef special = codegen::specialise(*runtime::freeze(graph), request);
  CHECK(special->outputs[0].node->shape[0].constant() == 7);
  CHECK_FALSE(special->outputs[0].node->shape[1].constant());
}

TEST_CASE("lower_segments turns lengths into offsets") {
  const auto graph = graph_of(f32, {100}, [](Graph& g, const Value& x) {
    return sum(x, Segments::from_lengths(g.input("lengths", i32, {5})));
  });
  const dsl::GraphRef lowered = codegen::lower_segments(*graph, {});
  const dsl::Nodes sums = nodes_of(lowered, dsl::Op::reduce);
  REQUIRE(sums.size() == 1);
  CHECK(sums[0]->form == dsl::SegmentForm::offsets);
}

TEST_CASE("lower_cutoffs sorts short rows, and takes histograms of long ones") {
  for (const std::int64_t length : {50, 100000}) {
    const auto graph = graph_of(f32, {4, length}, [](Graph&, const Value& x) { return cutoff(x, 1, 10, 1); });
    const dsl::GraphRef lowered = codegen::lower_cutoffs(graph, {});
    CHECK(nodes_of(lowered, dsl::Op::cutoff).empty());
    CHECK(nodes_of(lowered, dsl::Op::top_k).empty() == (length > 50));
  }
}

TEST_CASE("lower_scatters sorts only what could meet in any order") {
  const auto sorts = [](DType type, Scatter options) {
    const auto graph = graph_of(type, {1000}, [&](Graph& g, const Value& x) {
      return put(x, g.input("index", i32, {500}), g.input("source", type, {500}), 0, options);
    });
    const dsl::GraphRef lowered = codegen::lower_scatters(graph, {});
    CHECK(nodes_of(lowered, dsl::Op::scatter).empty());
    return !nodes_of(lowered, dsl::Op::top_k).empty();
  };
  CHECK(sorts(f32, {Combine::add}));
  CHECK_FALSE(sorts(i32, {Combine::add}));
  CHECK_FALSE(sorts(f32, {.unique = true}));
}

TEST_CASE("lower_top_k reduces for one winner, and selects for more") {
  for (const std::int64_t k : {1, 20}) {
    const auto graph =
        graph_of(f32, {64, 1000}, [&](Graph&, const Value& x) { return topk(x, k, 1).values; });
    const dsl::GraphRef lowered = codegen::lower_top_k(graph, {});
    CHECK(nodes_of(lowered, dsl::Op::top_k).empty());
    CHECK(nodes_of(lowered, dsl::Op::least).empty() == (k == 1));
  }
}

TEST_CASE("lower_searches writes out the steps for short rows only") {
  for (const std::int64_t length : {100, 100000}) {
    const auto graph = graph_of(f32, {4, length}, [](Graph& g, const Value& x) {
      return searchsorted(x, g.input("queries", f32, {4, 9}));
    });
    CHECK(nodes_of(codegen::lower_searches(graph), dsl::Op::search).empty() == (length == 100));
  }
}

TEST_CASE("narrow_counts counts in 32 bits where those are enough") {
  for (const std::int64_t length : {std::int64_t{1} << 30, std::int64_t{1} << 32}) {
    const auto graph = graph_of(boolean, {length}, [](Graph&, const Value& x) { return sum(x, 0); });
    const dsl::GraphRef narrowed = codegen::narrow_counts(graph);
    CHECK(nodes_of(narrowed, dsl::Op::reduce).at(0)->values()[0]->dtype == (length >> 31 == 0 ? i32 : i64));
    CHECK(narrowed->outputs[0].node->dtype == i64);
  }
}

TEST_CASE("unroll_reductions writes out a sum over a few channels of a scan") {
  for (const std::int64_t channels : {3, 300}) {
    const auto graph =
        graph_of(f32, {1000, channels}, [](Graph&, const Value& x) { return sum(cumsum(x, 0), 1); });
    CHECK(nodes_of(codegen::unroll_reductions(graph), dsl::Op::reduce).empty() == (channels == 3));
  }
}

TEST_CASE("fix_order cuts a long row into chunks") {
  for (const std::int64_t length : {1000, 1 << 22}) {
    const auto graph = graph_of(f32, {2, length}, [](Graph&, const Value& x) { return sum(x, 1); });
    CHECK((nodes_of(codegen::fix_order(graph), dsl::Op::reduce).size() > 1) == (length > 1000));
  }
}

TEST_CASE("follow_memory turns a reduction of a transposed tensor") {
  const auto turned = [](const std::vector<int>& order) {
    const auto graph =
        graph_of(f32, {2048, 2048}, [&](Graph&, const Value& x) { return sum(permute(x, order), 1); });
    codegen::NormaliserCounts counts;
    return codegen::follow_memory(codegen::simplify(*graph, counts), {});
  };
  CHECK_FALSE(turned({0, 1}));
  const dsl::GraphRef graph = turned({1, 0});
  REQUIRE(graph);
  CHECK(nodes_of(graph, dsl::Op::reduce).at(0)->axis == 0);
}

}  // namespace
}  // namespace kerf::test
