// Ops whose positions come from data.
#include <doctest/doctest.h>

#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("gather and take read 0 for an index of -1") {
  Examples e;
  const Value x = e.given(counting(f32, {2, 3})) + 1;
  e.expect(gather(x, e.given(HostTensor(i32, {2, 2}, {2, 0, -1, -1})), 1),
           HostTensor(f32, {2, 2}, {3, 1, 0, 0}));
  e.expect(gather(x, e.given(HostTensor(i64, {1, 3}, {1, 0, 1})), 0), HostTensor(f32, {1, 3}, {4, 2, 6}));
  e.expect(gather(x, e.given(HostTensor(u8, {1, 2}, {2, 1})), -1), HostTensor(f32, {2, 2}, {3, 2, 6, 5}));
  e.expect(take(x, e.given(i64, {1, -1, 0}), 0), HostTensor(f32, {3, 3}, {4, 5, 6, 0, 0, 0, 1, 2, 3}));
  e.expect(take(x, e.given(HostTensor(i32, {2, 1}, {2, 0})), 1), HostTensor(f32, {2, 2, 1}, {3, 1, 6, 4}));
  e.expect(take(x, e.given(filled(i32, {}, 1)), 1), vector_of(f32, {2, 5}));
  e.expect(take(e.given(f32, {}), e.given(i32, {-1, -1}), 0), vector_of(f32, {0, 0}));
  e.expect(take(cat({e.given(f32, {7}), e.given(f32, {8, 9})}, 0), e.given(i32, {2, 0, -1, 1}), 0),
           vector_of(f32, {9, 7, 0, 8}));
  e.check();
}

TEST_CASE("scatter_add adds repeated indices and drops those of -1, in every dtype") {
  Examples e;
  const Value index = e.given(i64, {2, 0, 2, -1, -1, 2});
  for (const DType type : {u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
    e.expect(scatter_add(e.given(type, {10, 20, 30}), index, e.given(type, {1, 2, 4, 8, 16, 32}), 0),
             vector_of(type, {12, 20, 67}));
  }
  e.check();
}

TEST_CASE("gather, take and scatter_add do what loops do") {
  Graph graph;
  constexpr std::int64_t width = 12;
  const Value table = graph.input("table", f32, {graph.dim("rows"), width});
  const Value index = graph.input("index", i32, {graph.dim("n")});
  const Value taken = take(table, index, 0);
  graph.output("taken", taken);
  graph.output("gathered", gather(table, unsqueeze(index, 1), 0));
  graph.output("added", scatter_add(table, unsqueeze(index, 1), taken, 0) * 2);
  const Programs programs(graph);

  for (const auto& [rows, count] : {std::pair{0, 3}, {4, 0}, {1, 1}, {37, 500}}) {
    const HostTensor data = whole_numbers(f32, {rows, width}, 1, -9, 9);
    const HostTensor indices = whole_numbers(i32, {count}, 2, -1, rows - 1);
    const Reals values = data.reals();
    Reals picked;
    Reals added = values;
    for (const std::int64_t row : indices.integers()) {
      const bool is_inside = row >= 0 && row < rows;
      for (std::int64_t i = row * width; i < (row + 1) * width; ++i) {
        picked.push_back(is_inside ? values[i] : 0);
        if (is_inside) added[i] += values[i];
      }
    }
    for (double& value : added) value *= 2;
    const HostTensor expected(f32, {count, width}, picked);
    programs.check(
        {{"table", data}, {"index", indices}},
        {{"taken", expected}, {"gathered", expected}, {"added", HostTensor(f32, data.shape, added)}});
  }
}

}  // namespace
}  // namespace kerf::test
