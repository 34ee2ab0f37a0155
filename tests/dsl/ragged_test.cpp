// Cat, split, take, slice and compaction of ragged tensors, against plain loops.
#include "harness/ragged.hpp"

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "harness/errors.hpp"
#include "harness/gradients.hpp"
#include "harness/process.hpp"
#include "kerf/testing.hpp"

namespace kerf::test {
namespace {

/// The elements of each segment.
using Lists = std::vector<Integers>;

/// For x = 1, 2, 3, ...
Lists lists_of(const Ragged& ragged) {
  Lists lists;
  for (const auto [start, length] : ragged.spans) {
    Integers& list = lists.emplace_back();
    for (std::int64_t i = 0; i < length; ++i) list.push_back(start + i + 1);
  }
  return lists;
}

void output_ragged(Graph& graph, const std::string& name, const kerf::Ragged& result) {
  graph.output(name, result.values);
  graph.output(name + "_offsets", result.segments.offsets());
}

void expect_lists(Results& expected, const std::string& name, const Lists& lists, std::int64_t capacity,
                  std::int64_t fill = 0) {
  Integers values;
  Integers offsets{0};
  for (const Integers& list : lists) {
    values.insert(values.end(), list.begin(), list.end());
    offsets.push_back(std::ssize(values));
  }
  values.resize(capacity, fill);
  expected[name] = {i32, {capacity}, values};
  expected[name + "_offsets"] = {i64, {std::ssize(offsets)}, offsets};
}

Graph all_moves(Form form) {
  Graph graph;
  const Dim n = graph.dim("n");
  const Value x = graph.input("x", i32, {n}) + 1;
  const kerf::Ragged whole{x, declare_segments(graph, form, n)};
  const Dim count = *whole.segments.count();
  const kerf::Ragged middle = slice(whole, 1, -1);
  const kerf::Ragged joined = cat({middle, whole});
  output_ragged(graph, "middle", middle);
  output_ragged(graph, "joined", joined);
  graph.output("back", split(joined, {middle.segments, whole.segments}, {n, n})[1].values);
  output_ragged(graph, "taken", take(whole, graph.input("index", i32, {2 * count}), 2 * n));
  output_ragged(graph, "kept", compact(whole, x % 3 != 0, -7));
  return graph;
}

void check_moves(Form form, const std::function<void(const Inputs&, const Results&)>& check) {
  for (const Ragged& ragged : assorted_segments(form, 700)) {
    INFO(name_of(form), ": ", ragged.count(), " segments of ", ragged.size, " elements");
    const Lists lists = lists_of(ragged);
    Lists middle;
    Lists joined;
    Lists kept;
    Integers back(ragged.size);
    for (const Integers& list : lists) {
      middle.push_back(list.size() > 2 ? Integers(list.begin() + 1, list.end() - 1) : Integers());
      std::ranges::copy(list, std::back_inserter(joined.emplace_back(middle.back())));
      std::erase_if(kept.emplace_back(list), [](std::int64_t x) { return x % 3 == 0; });
      for (const std::int64_t x : list) back[x - 1] = x;
    }
    Integers index;
    Lists taken;
    for (std::int64_t i = 2 * ragged.count(); i-- > 0;) {
      index.push_back(i % 5 == 4 ? -1 : i / 2);
      taken.push_back(i % 5 == 4 ? Integers() : lists[i / 2]);
    }
    Results expected{{"back", {i32, {ragged.size}, back}}};
    expect_lists(expected, "middle", middle, ragged.size);
    expect_lists(expected, "joined", joined, 2 * ragged.size);
    expect_lists(expected, "taken", taken, 2 * ragged.size);
    expect_lists(expected, "kept", kept, ragged.size, -7);
    Inputs inputs = describe(ragged, form);
    inputs.emplace_back("x", counting(i32, {ragged.size}));
    inputs.emplace_back("index", HostTensor(i32, {std::ssize(index)}, index));
    check(inputs, expected);
  }
}

TEST_CASE("ragged moves mean the same for each form of segments, and after a graph file") {
  const ScratchFolder folder;
  for (const Form form : counted_forms) {
    all_moves(form).save(folder.path() / "moves.json");
    const Program program = compile(Graph::load(folder.path() / "moves.json"), Device::cpu());
    check_moves(form, [&](const Inputs& inputs, const Results& expected) {
      check_results(run(program, inputs), expected);
    });
  }
}

TEST_CASE("one program makes ragged moves at any fill") {
  for (const Form form : {Form::offsets, Form::packed_info}) {
    const Programs programs(all_moves(form), small_tiles());
    check_moves(form, [&](const Inputs& inputs, const Results& expected) {
      programs.check(inputs, expected, {.layouts = {}});
    });
  }
}

TEST_CASE("ragged moves keep channels, and promote") {
  Examples e;
  const kerf::Ragged a{e.given(counting(bf16, {4, 2})), Segments::from_offsets(e.given(i32, {1, 3, 3}))};
  const kerf::Ragged b{-e.given(counting(i8, {3, 2})), Segments::from_lengths(e.given(i64, {1, 2}))};
  const kerf::Ragged both = cat({a, b});
  e.expect(both.values, HostTensor(bf16, {7, 2}, {2, 3, 4, 5, 0, -1, -2, -3, -4, -5, 0, 0, 0, 0}));
  const auto sums =
      split({cumsum(both.values, both.segments), both.segments}, {a.segments, b.segments}, {4, 3});
  e.expect(sums[0].values, HostTensor(bf16, {4, 2}, {0, 0, 2, 3, 6, 8, 0, 0}));
  e.expect(sums[1].values, HostTensor(bf16, {3, 2}, {6, 7, -2, -3, -6, -8}));
  e.expect(take(b, e.given(i16, {1, -1, 0}), 4).values,
           HostTensor(i8, {4, 2}, {-2, -3, -4, -5, 0, -1, 0, 0}));
  e.expect(a.segments.mask(a.values, 9), HostTensor(bf16, {4, 2}, {9, 9, 2, 3, 4, 5, 9, 9}));
  const Value keep = e.given(boolean, {1, 0, 0, 1});
  e.expect(compact(a.values, keep, 3, 5).values, HostTensor(bf16, {3, 2}, {0, 1, 6, 7, 5, 5}));
  e.expect(nonzero(keep, 3).values, vector_of(i64, {0, 3, -1}));
  e.expect(nonzero(keep, 3).segments.offsets(), vector_of(i64, {0, 2}));
  e.check();
}

TEST_CASE("a result past its capacity is cut, and reported with both numbers") {
  Graph graph;
  const Value x = graph.input("x", f32, {5});
  const kerf::Ragged whole{x, Segments::from_offsets(graph.input("offsets", i32, {3}))};
  output_ragged(graph, "kept", compact(x, x > 0, 3));
  output_ragged(graph, "taken", take(whole, graph.input("index", i32, {2}), 5));
  graph.output("part",
               split(whole, {Segments::from_lengths(graph.input("lengths", i32, {2}))}, {4})[0].values);
  const auto inputs = [](double first, const Reals& index, const Reals& lengths) {
    return Inputs{{"x", vector_of(f32, {first, 2, 3, -4, 5})},
                  {"offsets", vector_of(i32, {0, 2, 5})},
                  {"index", vector_of(i32, index)},
                  {"lengths", vector_of(i32, lengths)}};
  };
  for (const Device device : all_devices()) {
    const Program program = compile(graph, device);
    CHECK_REFUSED(run(program, inputs(1, {1, 0}, {1, 1})), DataError,
                  "compact: too many rows: the result has 4, but its capacity is 3");
    CHECK_REFUSED(run(program, inputs(0, {1, 1}, {1, 1})), DataError, "has 6, but its capacity is 5");
    CHECK_REFUSED(run(program, inputs(0, {2, 0}, {1, 1})), DataError, "take: bad index");
    CHECK_REFUSED(run(program, inputs(0, {1, 0}, {3, 1})), DataError,
                  "take 3 rows of segment 0, which has 2");
    const Faults faults(device);
    check_results(run(program, inputs(1, {1, 1}, {1, 1}), Layout::dense, &faults),
                  {{"kept", vector_of(f32, {1, 2, 3})},
                   {"kept_offsets", vector_of(i64, {0, 3})},
                   {"taken", vector_of(f32, {3, -4, 5, 3, -4})},
                   {"taken_offsets", vector_of(i64, {0, 3, 5})}});
  }
}

TEST_CASE("segments that leave their values are reported by the ops that only look them up") {
  Graph graph;
  const kerf::Ragged whole{graph.input("x", f32, {3}),
                           Segments::from_offsets(graph.input("offsets", i32, {2}))};
  graph.output("y", take(whole, graph.iota(1), 9).values);
  CHECK_REFUSED(run_reference(graph, {{"x", counting(f32, {3})}, {"offsets", vector_of(i32, {0, 4})}}),
                DataError, "segment 0 ends at 4, past the 3 elements");
}

TEST_CASE("random inputs suit segments that are only sliced, or only looked up") {
  Graph graph;
  const auto input = [&](const std::string& name) {
    return kerf::Ragged{graph.input(name, i32, {20}),
                        Segments::from_offsets(graph.input(name + "_offsets", i32, {9}))};
  };
  graph.output("sliced", slice(input("a"), 1, 3).values);
  graph.output("taken", take(input("b"), graph.iota(8), 20).values);
  CHECK_NOTHROW(compile(graph, Device::cpu())(testing::random_inputs(graph, {}, Device::cpu())));
}

TEST_CASE("ragged moves refuse operands that do not fit") {
  Graph graph;
  const Value x = graph.input("x", f32, {6});
  const kerf::Ragged two{x, Segments::from_lengths(graph.input("two", i32, {2}))};
  const kerf::Ragged three{x, Segments::from_lengths(graph.input("three", i32, {3}))};
  CHECK_REFUSED(cat({two, three}), GraphError, "has 2 segments, but another has 3");
  CHECK_REFUSED(cat({two, {x, Segments::from_flags(x > 0)}}), GraphError, "needs the number of segments");
  CHECK_REFUSED(split(two, {two.segments}, {3, 3}), GraphError, "1 parts, but 2 numbers of rows");
  CHECK_REFUSED(slice(two, 0.5, 2), GraphError, "must be an integer");
  CHECK_REFUSED(compact(two, x), GraphError, "must be boolean");
  CHECK_REFUSED(compact(x, slice(x, 0, 0, 5) > 0, 6), GraphError, "has 5 entries");
  CHECK_REFUSED(Segments::from_packed_info(graph.input("rows", i32, {2, 2})).offsets(), GraphError,
                "any order");
}

Values weighted_moves(Examples& e, const Values& v) {
  const HostTensor rows(i32, {3, 2}, {4, 2, 0, 0, 0, 3});
  const kerf::Ragged a{exp(v[0]), Segments::from_packed_info(e.given(rows))};
  const kerf::Ragged b{v[1], Segments::from_lengths(e.given(i32, {1, 2, 0}))};
  const kerf::Ragged both = cat({a, b});
  const Segments first = Segments::from_lengths(e.given(i32, {2, 1, 1}));
  const Value keep = e.given(boolean, {1, 0, 1, 1, 1, 0});
  return {split(both, {first}, {5})[0].values * 3,
          slice(both, 1, 3).values,
          take(a, e.given(i32, {2, 0, -1, 2}), 9).values,
          compact(a, keep).values,
          compact(a.values, keep, 5).values,
          sort(a.values, a.segments),
          exp(topk(a.values, 3, a.segments).values)};
}

TEST_CASE("ragged moves have gradients, which are copies") {
  Examples e;
  const std::vector point{uniform(f64, {6, 2}, 1), uniform(f64, {4, 2}, 2)};
  expect_gradient(e, "first order", weighted_moves, point);
  const dsl::Nodes nodes = dsl::ValueAccess::graph(e.graph)->live_nodes();
  CHECK(std::ranges::none_of(nodes,
                             [](const auto* node) { return dsl::describe(*node).starts_with("scatter"); }));
  e.check_reference(difference_error);
}

TEST_CASE("a NaN in a gap stays out of the gradients of ragged moves") {
  Examples e;
  const Value x = e.given(f32, {not_a_number, 3, 2, not_a_number});
  const kerf::Ragged squares{x * x, Segments::from_offsets(e.given(i32, {1, 3}))};
  for (const Value& y : {cat({squares, squares}).values, take(squares, e.given(i32, {0, 0}), 5).values})
    e.expect_values(grad(sum(y), x), {0, 12, 8, 0});
  for (const Value& y : {compact(squares, x != 0).values, sort(squares.values, squares.segments)})
    e.expect_values(grad(sum(y), x), {0, 6, 4, 0});
  e.check_reference();
}

}  // namespace
}  // namespace kerf::test
