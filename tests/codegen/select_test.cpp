// Every path of top-k against the reference device, on the data that breaks fast selections.
#include <doctest/doctest.h>

#include <algorithm>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

/// Random, tied, constant, rising, falling and clustered tensors, and one of the type's extremes.
std::vector<HostTensor> hard_data(DType type, const Sizes& shape) {
  const bool is_real = is_float(type);
  const HostTensor random = uniform(type, shape, 1, type <= u8 ? 0 : -100, type == boolean ? 1 : 100);
  Reals rising = random.reals();
  std::ranges::sort(rising);
  Reals extremes = whole_numbers(i32, shape, 3, 0, 5).reals();
  for (double& x : extremes)
    x = Reals{-inf, -0.0, 0.0, inf, not_a_number, -not_a_number}.at(static_cast<int>(x));
  return {random,
          whole_numbers(type, shape, 2, 0, 2),
          filled(type, shape, -inf),
          filled(type, shape, inf),
          {type, shape, rising},
          {type, shape, Reals(rising.rbegin(), rising.rend())},
          is_real ? uniform(type, shape, 4, 1, 1 + 0x1p-16) : whole_numbers(type, shape, 4, 0, 40),
          {type, shape, extremes}};
}

Graph top_k_graph(Graph graph, DType type, const Shape& shape, const Dim& k, int axis, TopKOptions options) {
  const auto [values, indices] = topk(graph.input("x", type, shape), k, axis, options);
  graph.output("values", values);
  graph.output("indices", indices);
  return graph;
}

void check_hard_data(const Programs& programs, DType type, const Sizes& shape, const Inputs& others = {}) {
  for (int number = 0; const HostTensor& x : hard_data(type, shape)) {
    INFO(to_string(type), " ", to_string(as_shape(shape)), ", data ", number);
    Inputs inputs = others;
    inputs.emplace_back("x", x);
    programs.check(inputs, {},
                   {.layouts = number++ == 0 ? std::vector{Layout::odd_strides} : std::vector<Layout>()});
  }
}

struct Case {
  Sizes shape;
  std::int64_t k;
  int axis = -1;
  DType type = f32;
  TopKOptions options = {};
};

void check_case(const Case& c, std::optional<std::size_t> launches, const Options& options = {}) {
  INFO("k = ", c.k, ", axis ", c.axis);
  const Programs programs(top_k_graph({}, c.type, as_shape(c.shape), c.k, c.axis, c.options), options);
  check_hard_data(programs, c.type, c.shape);
  if (launches) programs.check_launches({{"x", HostTensor(c.type, c.shape)}}, *launches);
}

const Options short_rows{.schedule = {.small_tiles = true}};

TEST_CASE("a row that fits one block is selected in one launch") {
  for (const Case& c : std::vector<Case>{{{70, 3}, 3},
                                         {{37, 8}, 2},
                                         {{37, 20}, 5},
                                         {{9, 256}, 8},
                                         {{5, 333}, 1},
                                         {{5, 1001}, 17},
                                         {{3, 4096}, 32},
                                         {{2, 700}, 700},
                                         {{3, 300}, 129},
                                         {{16384}, 1024}})
    check_case(c, 1);
}

TEST_CASE("every dtype is selected in both directions") {
  for (int turn = 0; const DType type : {boolean, u8, i8, i16, i32, i64, f16, bf16, f64}) {
    const TopKOptions options{.largest = turn % 2 == 0, .index_type = turn % 3 == 0 ? i64 : i32};
    check_case({{3, 200}, 9, -1, type, options}, 1);
    ++turn;
  }
  check_case({{2, 3000}, 2048, -1, f64, {.largest = false}}, 1);
  check_case({{2, 1001}, 200, -1, i64}, 1);
}

TEST_CASE("many winners of 16 bits are told apart by their last bit") {
  for (const auto& [type, step, tiniest] : {std::tuple(f16, 0x1p-10, 0x1p-24), {bf16, 0x1p-7, 0x1p-133}}) {
    // Neighbours around -1, 0 and 1, of which the winners end within each group in turn.
    Reals x = whole_numbers(i32, {3, 900}, 1, -3, 3).reals();
    for (std::size_t i = 0; i < x.size(); ++i)
      x[i] = i < 900 ? x[i] * step - 1 : i < 1800 ? x[i] * tiniest : x[i] * step + 1;
    for (const bool largest : {true, false}) {
      const Programs programs(top_k_graph({}, type, {3, 900}, 400, 1, {.largest = largest}));
      check_contains(programs.with_kernels()[0].explain({.source = true}), "select_many");
      programs.check({{"x", {type, {3, 900}, x}}});
      check_hard_data(programs, type, {3, 900});
    }
  }
  check_case({{20001}, 300, -1, f16}, 2);
}

TEST_CASE("many rows of narrow elements are selected by half as many threads") {
  for (const DType type : {f16, bf16, u8}) {
    Graph graph;
    const Programs programs(top_k_graph(graph, type, {graph.dim("rows"), 4096}, 32, 1, {}),
                            {.profiles = {{{"rows", 0, 4096, 4096}}}});
    check_contains(programs.with_kernels()[0].explain(), "64 threads to a row");
    check_hard_data(programs, type, {3, 4096});
  }
}

TEST_CASE("any axis is selected") {
  check_case({{50, 7}, 4, 0}, 1);
  check_case({{3, 40, 3}, 2, 1, i32, {.largest = false}}, std::nullopt);
  check_case({{2, 700, 3}, 5, 1}, 2, short_rows);
  check_case({{300, 6}, 40, 0}, std::nullopt, short_rows);
}

TEST_CASE("a long row is selected through the best of its chunks") {
  check_case({{2, 20001}, 50}, 2);
  check_case({{50001}, 150, -1, f32, {.index_type = i64}}, 2);
  check_case({{3, 1500}, 7, -1, bf16, {.largest = false}}, 2, short_rows);
  check_case({{2, 20000}, 30, -1, i64}, 4, short_rows);
}

TEST_CASE("a large k is the start of a sort") {
  check_case({{2, 9000}, 2049}, std::nullopt);
  check_case({{3, 600}, 600, -1, f64, {.largest = false, .index_type = i64}}, std::nullopt, short_rows);
}

TEST_CASE("a sort's rows end anywhere in a tile, and its spans hold several") {
  for (const DType type : {f32, i64}) {
    Graph graph;
    const Dim n = graph.dim("n");
    const Graph sorting = top_k_graph(graph, type, {2, n}, n, 1, {});
    const Programs small(sorting, short_rows);
    for (const std::int64_t length : {1, 33, 200, 201, 769, 1536, 1537, 3333})
      check_hard_data(small, type, {2, length});
    const Programs usual(sorting);
    for (const std::int64_t length : {2048, 2049, 4096, 4097}) check_hard_data(usual, type, {2, length});
  }
}

TEST_CASE("a sort makes one pass for each byte that tells its values apart") {
  for (const auto& [type, passes] :
       {std::pair(boolean, 1), {u8, 1}, {i8, 1}, {i16, 2}, {bf16, 2}, {f16, 3}}) {
    // Beside hard data, every value of the type, in an order that is far from sorted.
    HostTensor all(type, {type == boolean ? 600 : std::int64_t{1} << 8 * size_of(type)});
    for (std::size_t i = 0; i < all.bytes.size(); ++i) {
      const std::size_t bits = i / size_of(type) * 40503 >> 8 * (i % size_of(type));
      all.bytes[i] = static_cast<std::byte>(type == boolean ? bits % 2 : bits);
    }
    for (const bool descending : {true, false}) {
      Graph graph;
      graph.output("order", argsort(graph.input("x", type, {graph.dim("n")}), 0, {.descending = descending}));
      const Programs programs(graph);
      programs.check({{"x", all}});
      check_hard_data(programs, type, {700});
      // A short row is not counted. One launch makes the keys, and one copies the order.
      programs.check_launches({{"x", HostTensor(type, {700})}}, passes + 2);
    }
  }
}

TEST_CASE("floats that a radix sort moves without labels keep their bits, and their order where they tie") {
  for (const auto& [type, options] : {std::pair(f32, Sort{}),
                                      {f32, {.descending = true}},
                                      {f64, {.descending = true, .index_type = i64}}}) {
    Graph graph;
    const Value sorted = sort(graph.input("x", type, {graph.dim("n")}), 0, options);
    graph.output("bits", bitcast(sorted, type == f32 ? i32 : i64));
    const Programs programs(graph,
                            {.profiles = {{{"n", 0, 1 << 22, std::int64_t{1} << (type == f32 ? 30 : 33)}}}});
    check_contains(programs.reference().explain({.source = true}), "ing_floats>");
    for (const std::int64_t n : {700, 17000}) {
      Reals x = whole_numbers(f32, {n}, 1, -5000, 5000).reals();
      const std::array odd{0.0, -0.0, inf, -inf, not_a_number, -not_a_number};
      for (std::size_t i = 0; i < x.size(); i += 7) x[i] = odd.at(i / 7 % odd.size());
      programs.check({{"x", HostTensor(type, {n}, x)}}, {}, {.layouts = {Layout::reversed}});
    }
  }
}

TEST_CASE("a sort of integers makes no pass for the bytes that their range leaves alike") {
  Graph graph;
  const Value x = graph.input("x", i64, {graph.dim("n")});
  graph.output("order", argsort(clamp(x, -70000, 70000), 0, {.descending = true}));
  const Programs programs(graph);
  programs.check({{"x", whole_numbers(i64, {700}, 1, -80000, 80000)}});
  programs.check_launches({{"x", HostTensor(i64, {700})}}, 3 + 2);
}

TEST_CASE("lengths and k may be named, with and without bounds") {
  const std::vector<Profile> profiles{{{"n", 0, 500, 1000}, {"k", 0, 10, 40}},
                                      {{"n", 0, 500, 1000}, {"k", 0, 10, 200}},
                                      {{"k", 0, 5, 8}},
                                      {}};
  for (const Profile& profile : profiles) {
    Graph graph;
    const Programs programs(
        top_k_graph(graph, f32, {graph.dim("rows"), graph.dim("n")}, graph.dim("k"), 1, {}),
        {.profiles = {profile}});
    for (const auto& [rows, n, k] :
         {std::tuple(0, 9, 3), {2, 0, 0}, {3, 1, 1}, {2, 8, 8}, {1, 999, 0}, {2, 999, 7}})
      check_hard_data(programs, f32, {rows, n}, {{"k", k}});
  }
}

TEST_CASE("the candidates may fill their buffer, or overflow it by one") {
  const Programs programs(top_k_graph({}, f32, {1, 4096}, 32, 1, {}));
  constexpr int capacity = 128;
  check_contains(programs.with_kernels()[0].explain({.source = true}),
                 "State0, " + std::to_string(capacity) + ">");
  for (const int candidates : {capacity - 1, capacity, capacity + 1}) {
    // No bound can tell ties apart, so all of them are candidates.
    Reals x(4096, 0);
    for (int i = 0; i < candidates; ++i) x[4095 - 29 * i] = 1;
    Reals first(32);
    for (int i = 0; i < 32; ++i) first[i] = 4095 - 29 * (candidates - 1 - i);
    programs.check({{"x", {f32, {1, 4096}, x}}}, {{"indices", {i32, {1, 32}, first}}});
  }
}

TEST_CASE("ties that lie unevenly are cut by their position") {
  for (const auto& [length, k] : {std::pair(4096, 32), {1000, 5}, {200, 3}}) {
    const Programs programs(top_k_graph({}, f32, {5, length}, k, 1, {}));
    // Each row has one winner, and ties for the others in a stretch of its own. The last has none.
    Reals x = uniform(f32, {5, length}, 1, -2, -1).reals();
    for (int row = 0; row < 4; ++row) {
      const auto stretch = x.begin() + row * length + row * length / 4;
      std::fill(stretch, stretch + length / 4, 0);
      stretch[length / 5] = 1;
    }
    programs.check({{"x", {f32, {5, length}, x}}});
  }
}

void check_selection_fuses(const Examples& e, std::size_t launches) {
  const Programs programs(e.graph);
  programs.check(e.inputs, {}, {.tolerance = {.epsilons = 16}});
  programs.check_launches(e.inputs, launches);
}

TEST_CASE("producers and consumers join the kernels of a top-k") {
  for (const std::int64_t length : {300, 20000}) {
    Examples e;
    const Value joined = cat({e.given(uniform(f32, {3, length}, 1)), e.given(uniform(f32, {3, 45}, 2))}, 1);
    const Value allowed = e.given(whole_numbers(boolean, {length + 45}, 3, 0, 1));
    const auto [values, indices] = topk(where(allowed, joined * 2, -inf), 20, 1);
    const Value ids = gather(e.given(counting(i64, {3, length + 45})), indices, 1);
    e.graph.output("cdf", cumsum(softmax(values, 1), 1, {.reverse = true}));
    const TopK again = topk(values * e.given(uniform(f32, {3, 20}, 4)), 5, 1, {.largest = false});
    e.graph.output("ids", gather(ids, again.indices, 1));
    check_selection_fuses(e, length == 300 ? 1 : 2);
  }
}

TEST_CASE("a top-k of groups, and one within the best groups, take one launch") {
  Examples e;
  const Value scores = e.given(whole_numbers(f32, {21, 8, 32}, 1, 1, 50));
  const Value groups = topk(sum(topk(scores, 2, 2).values, 2), 4, 1).indices;
  const Value is_kept = amax(unsqueeze(groups, 1) == unsqueeze(e.graph.iota(8), 1), 2, {.keep = true});
  const auto [weights, experts] = topk(reshape(where(is_kept, scores, 0), {21, 256}), 8, 1);
  e.graph.output("weights", weights / sum(weights, 1, {.keep = true}));
  e.graph.output("experts", experts);
  check_selection_fuses(e, 1);
}

TEST_CASE("a top-k joins the scans and reductions of its row") {
  Examples e;
  const Value x = e.given(whole_numbers(f32, {11, 256}, 1, -20, 20));
  const auto [weights, experts] = topk(softmax(x, 1), 8, 1);
  e.graph.output("weights", weights / sum(weights, 1, {.keep = true}));
  e.graph.output("experts", experts);
  const Value sums = cumsum(x, 1);
  const Value peaks = topk(sums, 4, 1).values;
  e.graph.output("above", where(sums >= slice(peaks, 1, 3, 4), sums, 0));
  e.graph.output("early", sort(slice(sums, 1, 0, 100), 1));
  check_selection_fuses(e, 1);
}

}  // namespace
}  // namespace kerf::test
