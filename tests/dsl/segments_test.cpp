// What Segments tell about themselves, and the padded form, against plain loops.
#include <doctest/doctest.h>

#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t padded_length = 4;
constexpr int fill = -5;

Graph accessors(Form form) {
  Graph graph;
  const Dim n = graph.dim("n");
  const Segments segments = declare_segments(graph, form, n);
  const Value x = graph.input("x", i32, {n});
  graph.output("ids", segments.ids(n));
  graph.output("positions", segments.positions(n));
  if (const auto count = segments.count()) {
    graph.output("starts", segments.starts());
    graph.output("lengths", segments.lengths());
    graph.output("expanded", segments.expand(graph.iota(*count) + 1, n));
    graph.output("padded", to_padded(x, segments, padded_length, fill));
    graph.output(
        "unpadded",
        from_padded(reshape(graph.iota(*count * padded_length) + 1, {*count, padded_length}), segments, n));
  }
  return graph;
}

/// For x = 0, 1, 2, ...
Results expected_for(const Ragged& ragged, Form form) {
  Integers ids(ragged.size, -1);
  Integers positions(ragged.size, -1);
  Integers expanded(ragged.size);
  Integers unpadded(ragged.size);
  Integers padded(ragged.count() * padded_length, fill);
  Integers starts;
  Integers lengths;
  for (std::int64_t id = 0; const auto [start, length] : ragged.spans) {
    starts.push_back(start);
    lengths.push_back(length);
    for (std::int64_t i = 0; i < length; ++i) {
      ids[start + i] = id;
      positions[start + i] = i;
      expanded[start + i] = id + 1;
      if (i >= padded_length) continue;
      padded[id * padded_length + i] = start + i;
      unpadded[start + i] = id * padded_length + i + 1;
    }
    ++id;
  }
  Results expected{{"ids", {i64, {ragged.size}, ids}}, {"positions", {i64, {ragged.size}, positions}}};
  if (!has_count(form)) return expected;
  expected.insert({{"starts", {i64, {ragged.count()}, starts}},
                   {"lengths", {i64, {ragged.count()}, lengths}},
                   {"expanded", {i32, {ragged.size}, expanded}},
                   {"padded", {i32, {ragged.count(), padded_length}, padded}},
                   {"unpadded", {i32, {ragged.size}, unpadded}}});
  return expected;
}

TEST_CASE("segments of each form give their starts, lengths, ids, positions and padded form") {
  for (const Form form : all_forms) {
    const Programs programs(accessors(form), small_tiles());
    for (const Ragged& ragged : assorted_segments(form, 700)) {
      INFO(name_of(form), ": ", ragged.count(), " segments of ", ragged.size, " elements");
      Inputs inputs = describe(ragged, form);
      inputs.emplace_back("x", counting(i32, {ragged.size}));
      programs.check(inputs, expected_for(ragged, form), {.layouts = {Layout::reversed}});
    }
  }
}

TEST_CASE("expand and the padded form keep channels") {
  Examples e;
  const Segments segments = Segments::from_lengths(e.given(i32, {1, 0, 3}));
  const Value padded = to_padded(e.given(counting(f32, {5, 2})), segments, 2, 9);
  e.expect(padded, HostTensor(f32, {3, 2, 2}, {0, 1, 9, 9, 9, 9, 9, 9, 2, 3, 4, 5}));
  e.expect(from_padded(padded, segments, 5), HostTensor(f32, {5, 2}, {0, 1, 2, 3, 4, 5, 0, 0, 0, 0}));
  e.expect(segments.expand(e.given(counting(f32, {3, 2})), 5),
           HostTensor(f32, {5, 2}, {0, 1, 4, 5, 4, 5, 4, 5, 0, 0}));
  e.check();
}

}  // namespace
}  // namespace kerf::test
