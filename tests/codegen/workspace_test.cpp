// The workspace of a scan is at most 1% of its input, plus 64 KiB and the offsets that lengths become.
#include <doctest/doctest.h>

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"
#include "runtime/arguments/sizes.hpp"
#include "runtime/program/plans.hpp"
#include "runtime/program/profiles.hpp"

namespace kerf::test {
namespace {

struct NamedScan {
  std::string name;
  /// `a` and `b` are inputs of one type and shape.
  Value (*of)(const Value& a, const Value& b, const Axis&);
  int inputs;
  std::vector<DType> types;
};

std::vector<NamedScan> scans() {
  using V = const Value&;
  return {{"sum",
           [](V a, V, const Axis& axis) { return cumsum(a, axis); },
           1,
           {boolean, i32, i64, f16, f32, f64}},
          {"max", [](V a, V, const Axis& axis) { return cummax(a, axis, {.reverse = true}); }, 1, {u8, bf16}},
          {"logsumexp", [](V a, V, const Axis& axis) { return logcumsumexp(a, axis); }, 1, {f16, f32}},
          {"linear", [](V a, V b, const Axis& axis) { return linear_scan(a, b, axis); }, 2, {f16, f32}}};
}

struct Job {
  /// Without one, the scan runs down all rows.
  std::optional<Form> form = {};
  /// Without a number, they are a named size.
  std::optional<std::int64_t> columns = {};
  Profile profile = {};
  std::int64_t most_segments = 1 << 24;
};

/// Its named sizes are the rows, the columns and the segments, in that order.
Graph graph_of(const Job& job, const NamedScan& scan, DType type) {
  Graph graph;
  const Dim rows = graph.dim("rows");
  const Dim named = graph.dim("columns");
  const Shape shape{rows, job.columns ? Dim(*job.columns) : named};
  const Value a = graph.input("a", type, shape);
  const Axis axis = job.form ? Axis(declare_segments(graph, *job.form, rows)) : Axis(0);
  graph.output("y", scan.of(a, scan.inputs > 1 ? graph.input("b", type, shape) : a, axis));
  return graph;
}

/// The most by which the workspace passes 1% of the inputs, for few and many rows and segments.
std::int64_t most_excess(const Graph& graph, const Job& job, const Sizes& widths) {
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  const runtime::Plans plans =
      runtime::make_plans(data, runtime::make_requests(data, {.profiles = {job.profile}}));
  Dim excess = 100 * plans[0].alternatives.back().workspace_bytes;
  for (const auto& [name, node] : data.inputs)
    excess = excess - dsl::product(node->shape) * size_of(node->dtype);

  std::int64_t most = 0;
  for (const std::int64_t columns : widths) {
    for (const std::int64_t rows : {0, 1, 257, 513, 1025, 2049, 4097, 70000, 1 << 19, 1 << 22, 1 << 26}) {
      for (const std::int64_t segments : {std::int64_t{1}, job.most_segments}) {
        const std::int64_t bytes = runtime::evaluate({excess}, {rows, columns, segments})[0] / 100;
        most = std::max(most, bytes - (job.form == Form::lengths ? 8 * segments : 0));
      }
    }
  }
  return most;
}

void check_scans(const Job& job, const Sizes& widths) {
  for (const NamedScan& scan : scans()) {
    for (const DType type : scan.types) {
      INFO(scan.name, " of ", to_string(type), " by ", job.form ? name_of(*job.form) : "nothing", ", from ",
           widths[0], " columns");
      CHECK(most_excess(graph_of(job, scan, type), job, widths) <= 65536);
    }
  }
}

void check_workspace(Job job, const Sizes& widths) {
  check_scans(job, widths);
  for (const Form form : all_forms) {
    job.form = form;
    check_scans(job, widths);
  }
}

TEST_CASE("the workspace of a scan is a small part of its input, whatever its type and columns") {
  for (const std::int64_t columns : {1, 2, 3, 4, 5, 8, 9, 17, 33, 64, 65, 8191, 1 << 20})
    check_workspace({.columns = columns}, {columns});
}

TEST_CASE("the workspace of a scan stays small far from the profile's typical sizes") {
  for (const std::int64_t columns : {1, 4, 8})
    check_workspace({.columns = columns, .profile = {{"rows", 0, 1000, 1 << 26}}}, {columns});
  const Sizes widths{1, 5, 17, 65, 8191};
  check_workspace({}, widths);
  check_workspace({.profile = {{"columns", 1, 6, 8191}}}, widths);
}

TEST_CASE("the workspace of a scan stays small where a few counted ids become offsets") {
  for (const std::int64_t columns : {1, 4, 65}) {
    check_scans({.form = Form::sorted_ids,
                 .columns = columns,
                 .profile = {{"count", 0, 512, 1024}},
                 .most_segments = 1024},
                {columns});
  }
}

}  // namespace
}  // namespace kerf::test
