// Sizes at which rounding adds up, and indices outgrow 32 bits.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "harness/errors.hpp"
#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_SUITE_BEGIN("large");

TEST_CASE("a long f32 sum scan stays within 1e-6 of the f64 one") {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f32, {graph.dim("n")}), 0));
  for (const Device device : kernel_devices()) {
    const HostTensor x = uniform(f32, {std::int64_t{1} << (device.is_cuda() ? 26 : 22)}, 1, 0, 1);
    Reals exact = x.reals();
    for (std::size_t i = 1; i < exact.size(); ++i) exact[i] += exact[i - 1];
    const HostTensor y = to_host(compile(graph, device)({{"x", x.to(device)}})["y"]);
    CHECK(difference(HostTensor(f64, y.shape, y.reals()), vector_of(f64, exact),
                     {.epsilons = 1e-6 * 0x1p52, .scale = 0}) == "");
  }
}

TEST_CASE("a small slice may start past element 2^31") {
  constexpr std::int64_t start = (std::int64_t{1} << 31) + 16;
  Graph graph;
  const Value x = graph.input("x", u8, {start + 8});
  graph.output("y", slice(x, 0, start + 1, start + 4) + 1);
  Graph writer;
  writer.output("tail", writer.iota(8, u8));
  for (const Device device : all_devices()) {
    // The host never touches the other pages, so they cost no memory.
    const Tensor memory = Tensor::empty(u8, {start + 8}, device);
    compile(writer, device).run({{"tail", View(static_cast<char*>(memory.data()) + start, u8, {8})}});
    CHECK(difference(to_host(compile(graph, device)({{"x", memory}})["y"]), vector_of(u8, {2, 3, 4})) == "");
  }
}

TEST_CASE("past 2^32 elements: short columns are scanned") {
  const Sizes sizes{32769, 2, 65536};
  const Shape shape(sizes.begin(), sizes.end());
  Graph ones;
  ones.output("x", ones.full(f16, shape, 1));
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f16, shape), 1));
  Graph summary;
  const Value y = summary.input("y", f16, shape);
  summary.output("extremes", cat({amin(amin(y, 2), 0), amax(amax(y, 2), 0)}, 0));

  if (!has_gpu()) {
    for (const Graph& part : {ones, graph, summary}) CHECK(precompile(part, {"sm_90"}).code_bytes() > 0);
    return;
  }
  const Tensor scanned = compile(graph)({{"x", compile(ones)({})["x"]}})["y"];
  CHECK(difference(to_host(compile(summary)({{"y", scanned}})["extremes"]), vector_of(f16, {1, 2, 1, 2})) ==
        "");
}

constexpr std::int64_t row_length = 4096;
constexpr std::int64_t huge = ((1 << 20) + 1) * row_length;
constexpr std::int64_t modest = 33 * row_length;

using Op = std::function<Value(const Value&)>;

Graph graph_of(const Op& op, std::optional<std::int64_t> size) {
  Graph graph;
  const Value x = graph.input("x", u8, {size ? Dim(*size) : graph.dim("n")});
  graph.output("y", cast(reshape(op(x), {-1}), f64));
  return graph;
}

/// Runs the program on zeros, but for a one that is the seventh element from the end.
void check_run(const Program& program, std::int64_t size, const Reals& expected) {
  Graph map;
  map.output("x", cast(map.iota(size, i64) == size - 7, u8));
  const HostTensor y = to_host(program({{"x", compile(map, program.device())({})["x"]}})["y"]);
  CHECK(difference(y, vector_of(f64, expected)) == "");
}

/// `expected` gets the number of elements. The emulator and racecheck are too slow for the second subcase.
void check_huge(const Op& op, const std::function<Reals(double)>& expected) {
  SUBCASE("at the low end of such a profile") {
    const Options options{.profiles = {{{"n", modest, huge, huge}}}};
    for (const Device device : kernel_devices())
      check_run(compile(graph_of(op, std::nullopt), device, options), modest, expected(modest));
  }
  SUBCASE("at full size") {
    const Graph graph = graph_of(op, huge);
    if (has_gpu()) {
      check_run(compile(graph), huge, expected(huge));
    } else {
      CHECK(precompile(graph, {"sm_90"}).code_bytes() > 0);
    }
  }
}

void check_huge(const Op& op, const Reals& expected) {
  check_huge(op, [&](double) { return expected; });
}

Value by_row(const Value& x) { return reshape(x, {-1, row_length}); }
Value last(const Value& x, int count) { return slice(x, 0, -count, to_end); }

TEST_CASE("past 2^32 elements: rows are reduced") {
  check_huge([](const Value& x) { return last(argmax(by_row(x), 1), 2); }, Reals{0, row_length - 7});
}

TEST_CASE("past 2^32 elements: rows select") {
  check_huge([](const Value& x) { return last(topk(by_row(x), 3, 1).indices, 1); },
             Reals{row_length - 7, 0, 1});
}

TEST_CASE("past 2^32 elements: tiles scan") {
  check_huge([](const Value& x) { return slice(cummax(x, 0), 0, -8, -6); }, Reals{0, 1});
}

TEST_CASE("past 2^32 elements: one row selects") {
  check_huge([](const Value& x) { return topk(x, 3, 0, {.index_type = i64}).indices; },
             [](double size) { return Reals{size - 7, 0, 1}; });
}

TEST_CASE("past 2^32 elements: segments are reduced") {
  const auto totals = [](const Value& x) {
    const Value size = as_value(x.size(0));
    return sum(x, Segments::from_offsets(stack({Value(0), size - 7, size}, 0)));
  };
  check_huge(totals, Reals{0, 1});
}

TEST_CASE("past 2^32 elements: rows are sorted") {
  // Two blocks share a row, and the second of bf16's two passes reads what the first has moved.
  const auto first_of_last_row = [](const Value& x) {
    const Value rows = reshape(pad(cast(x, bf16), 0, row_length, 0), {-1, 2 * row_length});
    return slice(last(topk(rows, 2049, 1).indices, 1), 1, 0, 3);
  };
  try {
    check_huge(first_of_last_row, Reals{2 * row_length - 7, 0, 1});
  } catch (const DeviceError& error) {
    check_contains(error.what(), "out of memory");
    MESSAGE("the sort is skipped, since it needs 57 GB");
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace kerf::test
