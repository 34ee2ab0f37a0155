// Sorts, top-k and searches within segments, and searches of dense rows.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

Results sorted_by_hand(const Ragged& ragged, const HostTensor& x, bool descending) {
  const Reals keys = x.reals();
  Reals values(ragged.size);
  Integers order(ragged.size, -1);
  for (const auto [start, length] : ragged.spans) {
    const std::span own = std::span(order).subspan(length > 0 ? start : 0, length);
    const auto key = [&, first = start](std::int64_t i) {
      return descending ? -keys[first + i] : keys[first + i];
    };
    std::iota(own.begin(), own.end(), 0);
    std::ranges::stable_sort(own, {}, key);
    for (std::int64_t i = 0; i < length; ++i) values[start + i] = keys[start + own[i]];
  }
  return {{"values", {x.dtype, x.shape, values}}, {"order", {i32, x.shape, order}}};
}

void check_sorts(Form form, DType type, bool with_order, const Options& options, std::int64_t longest) {
  const bool descending = type != f32;
  Graph graph;
  const Dim n = graph.dim("n");
  const Value x = graph.input("x", type, {n});
  const Segments segments = declare_segments(graph, form, n);
  graph.output("values", sort(x, segments, {descending}));
  if (with_order) graph.output("order", argsort(x, segments, {descending}));
  const Programs programs(graph, options);
  for (const Ragged& ragged : assorted_segments(form, longest)) {
    INFO(name_of(form), ": ", ragged.count(), " segments of ", ragged.size, " elements");
    const HostTensor data = whole_numbers(type, {ragged.size}, 3, -100, 100);
    Results expected = sorted_by_hand(ragged, data, descending);
    if (!with_order) expected.erase("order");
    Inputs inputs = describe(ragged, form);
    inputs.emplace_back("x", data);
    programs.check(inputs, expected, {.layouts = {Layout::reversed}});
  }
}

TEST_CASE("values that are rebuilt from their keys keep the signs of zero and NaN") {
  Examples e;
  const Segments segments = Segments::from_offsets(e.given(i32, {0, 7, 9}));
  const Value bits =
      e.given(i32, {0, -1, INT32_MIN, 1, 0x7fc00001, -0x800000, INT32_MIN + 1, 0x3f800000, INT32_MIN});
  const auto sorted = [&](bool descending) {
    return bitcast(sort(bitcast(bits, f32), segments, {descending}), i32);
  };
  e.expect_values(sorted(false),
                  {-0x800000, INT32_MIN + 1, 0, INT32_MIN, 1, -1, 0x7fc00001, INT32_MIN, 0x3f800000});
  e.expect_values(sorted(true),
                  {-1, 0x7fc00001, 1, 0, INT32_MIN, INT32_MIN + 1, -0x800000, 0x3f800000, INT32_MIN});
  e.expect_values(sort(bits, segments, {.descending = true}),
                  {0x7fc00001, 1, 0, -1, -0x800000, INT32_MIN + 1, INT32_MIN, 0x3f800000, INT32_MIN});
  e.check();
}

TEST_CASE("segments of any length are sorted, stably") {
  check_sorts(Form::offsets, f32, true, {}, 19000);
  check_sorts(Form::lengths, bf16, false, small_tiles(), 3000);
  check_sorts(Form::packed_info, i64, true, small_tiles(), 3000);
  check_sorts(Form::flags, i8, false, small_tiles(), 1500);
}

Results best_by_hand(const Ragged& ragged, const HostTensor& x, std::int64_t k, const TopKOptions& options) {
  const Integers order = sorted_by_hand(ragged, x, options.largest).at("order").integers();
  const Reals keys = x.reals();
  Reals values(ragged.count() * k, options.largest ? -inf : inf);
  Integers indices(ragged.count() * k, -1);
  for (std::int64_t first = 0; const auto [start, length] : ragged.spans) {
    const std::span own = std::span(indices).subspan(first, std::min(length, k));
    std::copy_n(order.begin() + (length > 0 ? start : 0), own.size(), own.begin());
    if (!options.sorted) std::ranges::sort(own);
    for (std::size_t i = 0; i < own.size(); ++i) values[first + i] = keys[start + own[i]];
    first += k;
  }
  return {{"values", {x.dtype, {ragged.count(), k}, values}},
          {"indices", {options.index_type, {ragged.count(), k}, indices}}};
}

void check_best(Form form, DType type, std::int64_t k, const TopKOptions& how, const Options& options,
                const std::vector<Integers>& lengths, std::string_view family) {
  Graph graph;
  const Dim n = graph.dim("n");
  const auto [values, indices] = topk(graph.input("x", type, {n}), k, declare_segments(graph, form, n), how);
  graph.output("values", values);
  graph.output("indices", indices);
  const Programs programs(graph, options);
  check_contains(programs.reference().explain(), fmt::format("\n  {}: ", family));
  for (const Integers& own : lengths) {
    const Ragged ragged = loose(form, own);
    INFO(name_of(form), ": ", ragged.count(), " segments of ", ragged.size, " elements");
    const HostTensor data = whole_numbers(type, {ragged.size}, 3, -200, 200);
    Inputs inputs = describe(ragged, form);
    inputs.emplace_back("x", data);
    programs.check(inputs, best_by_hand(ragged, data, k, how), {.layouts = {Layout::reversed}});
  }
}

TEST_CASE("the best of each segment are selected in one round, in several, or from the pieces of a giant") {
  const std::vector<Integers> lengths{
      {}, {0, 1, 5, 6, 256, 257, 0}, {9000}, {3, 2100, 0, 2300, 40, 700, 1900, 2}};
  check_best(Form::offsets, f32, 5, {}, small_tiles(), lengths, "select");
  check_best(Form::lengths, bf16, 33, {.largest = false, .sorted = false}, small_tiles(), lengths, "select");
  check_best(Form::sorted_ids, f64, 1, {.index_type = i64}, small_tiles(), lengths, "select");
  check_best(Form::packed_info, f16, 70, {.largest = false}, small_tiles(), lengths, "select");
  check_best(Form::offsets, f32, 2000, {}, {}, {{1999, 0, 17000, 70000}}, "select");
}

TEST_CASE("the best of a giant are found where they crowd into some of its pieces") {
  Graph graph;
  const Dim n = graph.dim("n");
  const Value x = graph.input("x", f32, {n});
  const auto [values, indices] = topk(x, 100, declare_segments(graph, Form::offsets, n));
  graph.output("values", values);
  graph.output("indices", indices);
  const Programs programs(graph, small_tiles());
  const Ragged ragged = loose(Form::offsets, {40, 9000, 3});
  // Each list gives the tops of hills that rise above the noise.
  for (const Integers& tops : {Integers{}, {0}, {4500}, {9100}, {2500, 6500}}) {
    Integers heights = whole_numbers(i32, {ragged.size}, 3, -2000, 0).integers();
    for (std::int64_t i = 0; i < ragged.size; ++i) {
      for (const std::int64_t top : tops) heights[i] += std::abs(i - top) < 300 ? 2000 : 0;
    }
    const HostTensor data(f32, {ragged.size}, heights);
    Inputs inputs = describe(ragged, Form::offsets);
    inputs.emplace_back("x", data);
    programs.check(inputs, best_by_hand(ragged, data, 100, {}), {.layouts = {}});
  }
}

TEST_CASE("the best of short segments are found by sorting") {
  const std::vector<Integers> lengths{{}, {0, 1, 5, 6, 300, 0}};
  check_best(Form::offsets, f32, 5, {.sorted = false}, {}, lengths, "sort");
  check_best(Form::packed_info, f16, 50, {.largest = false}, {}, lengths, "sort");
}

TEST_CASE("each channel of a segment is sorted alone, and a short segment fills up its top-k") {
  Examples e;
  const Segments segments = Segments::from_offsets(e.given(i32, {1, 4, 4, 5}));
  const double nan = not_a_number;
  const Value x = e.given(HostTensor(f32, {6, 2}, {9, 9, 2, nan, -inf, 5, 3, 5, 7, -inf, 9, 9}));
  e.expect(argsort(x, segments), HostTensor(i32, {6, 2}, {-1, -1, 1, 1, 0, 2, 2, 0, 0, 0, -1, -1}));
  const auto [values, indices] = topk(x, 2, segments);
  e.expect(values, HostTensor(f32, {3, 2, 2}, {3, nan, 2, 5, -inf, -inf, -inf, -inf, 7, -inf, -inf, -inf}));
  e.expect(indices, HostTensor(i32, {3, 2, 2}, {2, 0, 0, 1, -1, -1, -1, -1, 0, 0, -1, -1}));
  const auto [least, places] = topk(x, 2, segments, {.largest = false, .index_type = i64, .sorted = false});
  e.expect(least, HostTensor(f32, {3, 2, 2}, {2, 5, -inf, 5, inf, inf, inf, inf, 7, -inf, inf, inf}));
  for (const auto& [type, worst] : {std::pair(f8e5m2, -57344.0), std::pair(f8e4m3, -448.0)})
    e.expect(topk(e.given(type, {0, 1, 3, 2, 4}), 2, segments).values,
             HostTensor(type, {3, 2}, {3, 2, worst, worst, 4, worst}));
  e.expect(places, HostTensor(i64, {3, 2, 2}, {0, 1, 1, 2, -1, -1, -1, -1, 0, 0, -1, -1}));
  e.check();
}

TEST_CASE("the gradient of a segment's best reaches exactly the winners, among ties and NaN too") {
  Examples e;
  const Segments segments = Segments::from_offsets(e.given(i32, {1, 6, 6, 7, 10}));
  const double nan = not_a_number;
  const Value x = e.given(f32, {9, 2, 5, 2, 2, 1, 4, nan, 3, nan, 9});
  const auto gradient = [&](std::int64_t k, const TopKOptions& options) {
    const Value best = topk(x, k, segments, options).values;
    return vjp({best}, {e.given(filled(f32, {4, k}, 1))}, {x})[0];
  };
  e.expect_values(gradient(3, {}), {0, 1, 1, 1, 0, 0, 1, 1, 1, 1, 0});
  e.expect_values(gradient(1, {}), {0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 0});
  e.expect_values(gradient(2, {.largest = false, .sorted = false}), {0, 1, 0, 0, 0, 1, 1, 1, 1, 0, 0});
  e.expect_values(gradient(0, {}), Reals(11));
  e.check();
}

TEST_CASE("unsorted winners come in the order of their indices") {
  Examples e;
  const auto [values, indices] = topk(e.given(f32, {4, 1, 9, 4, 7, 4}), 4, 0, {.sorted = false});
  e.expect_values(values, {4, 9, 4, 7});
  e.expect_values(indices, {0, 2, 3, 4});
  // These are compared with the reference device.
  for (const int length : {1000, 20000}) {
    const Value rows = e.given(whole_numbers(f32, {2, length}, 1, -500, 500));
    e.graph.output("many_of_" + std::to_string(length), topk(rows, 300, 1, {.sorted = false}).indices);
  }
  e.check();
}

TEST_CASE("searchsorted counts in the order of sort") {
  Examples e;
  const Value keys = e.given(f16, {-inf, -0.0, 0, 2, 2, not_a_number});
  const Value queries = e.given(f16, {0, 2, -inf, inf, not_a_number});
  e.expect(searchsorted(keys, queries), vector_of(i32, {1, 3, 0, 5, 5}));
  e.expect(searchsorted(keys, queries, {.right = true, .index_type = i64}), vector_of(i64, {3, 5, 1, 5, 6}));
  const Value rows = e.given(HostTensor(u8, {2, 3}, {1, 3, 200, 0, 0, 3}));
  e.expect(searchsorted(rows, e.given(i64, {3, 300, -1})), HostTensor(i32, {2, 3}, {1, 3, 0, 2, 3, 0}));
  e.expect(searchsorted(select(rows, 0, 0), 2.5), HostTensor(i32, {}, {1}));
  e.expect(searchsorted(e.given(HostTensor(i64, {2}, Integers{0, INT64_MAX})), INT64_MAX, {.right = true}),
           HostTensor(i32, {}, {2}));
  e.expect(searchsorted(e.given(counting(f32, {2, 2000})), e.given(f32, {1999.5, 2007})),
           HostTensor(i32, {2, 2}, {2000, 2000, 0, 7}));
  const kerf::Ragged sorted{e.given(HostTensor(f64, {4, 2}, {5, 0, 1, 1, 2, 4, 3, 4})),
                            Segments::from_packed_info(e.given(HostTensor(i32, {3, 2}, {1, 3, 0, 0, 0, 1})))};
  const kerf::Ragged asked{e.given(f64, {2.5, 9, 9, 1, 9}), Segments::from_lengths(e.given(i32, {2, 1, 1}))};
  e.expect(searchsorted(sorted, asked), HostTensor(i32, {5, 2}, {2, 1, 3, 3, 0, 0, 0, 1, -1, -1}));
  e.check();
  CHECK_REFUSED(searchsorted(keys, queries, {.index_type = f32}), GraphError, "must be i32 or i64");
}

TEST_CASE("a search reaches every place of a row, whatever its length") {
  Examples e;
  for (const int length : {1, 2, 7, 8, 33, 100, 256, 511}) {
    const Value keys = e.given(counting(f32, {length}));
    const HostTensor places = counting(i32, {length + 1});
    e.expect(searchsorted(keys, e.given(counting(f32, {length + 1}))), places);
  }
  e.check();
}

}  // namespace
}  // namespace kerf::test
