// Each op that moves data, against values worked out by hand.
#include <doctest/doctest.h>

#include "harness/examples.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::test {
namespace {

TEST_CASE("axes are reshaped, reordered and broadcast") {
  Examples e;
  const Value x = e.given(counting(i32, {2, 3}));
  e.expect(reshape(x, {3, -1}), counting(i32, {3, 2}));
  e.expect(transpose(x, 0, -1), HostTensor(i32, {3, 2}, {0, 3, 1, 4, 2, 5}));
  e.expect(reshape(transpose(x, 0, 1), {2, 3}), HostTensor(i32, {2, 3}, {0, 3, 1, 4, 2, 5}));
  e.expect(permute(e.given(counting(i32, {2, 2, 3})), {2, 0, 1}),
           HostTensor(i32, {3, 2, 2}, {0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}));
  e.expect(unsqueeze(x, -1), counting(i32, {2, 3, 1}));
  e.expect(squeeze(unsqueeze(x, 1), 1), counting(i32, {2, 3}));
  e.expect(squeeze(x, 0), counting(i32, {2, 3}));
  e.expect(broadcast_to(unsqueeze(x, 1), {-1, 2, -1}),
           HostTensor(i32, {2, 2, 3}, {0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5}));
  e.expect(flip(x, 1), HostTensor(i32, {2, 3}, {2, 1, 0, 5, 4, 3}));
  e.expect(reshape(e.given(i32, {7}), {}), filled(i32, {}, 7));
  e.check();
}

TEST_CASE("slices count from the end and clamp") {
  Examples e;
  const Value x = e.given(counting(f16, {7}));
  e.expect(slice(x, 0, 2, 4), vector_of(f16, {2, 3}));
  e.expect(slice(x, 0, -3, to_end), vector_of(f16, {4, 5, 6}));
  e.expect(slice(x, -1, -100, -5), vector_of(f16, {0, 1}));
  e.expect(slice(x, 0, 1, 100, 4), vector_of(f16, {1, 5}));
  e.expect(slice(x, 0, 5, 2), vector_of(f16, {}));
  e.expect(slice(flip(x, 0), 0, 0, to_end, 3), vector_of(f16, {6, 3, 0}));
  e.expect(select(x, 0, -2), filled(f16, {}, 5));
  e.expect(select(e.given(counting(f16, {2, 3})), 1, 1), vector_of(f16, {1, 4}));
  e.check();
}

TEST_CASE("tensors are joined, padded and parted") {
  Examples e;
  const Value x = e.given(counting(u8, {5}));
  e.expect(stack({x, x + 5}, 0), counting(u8, {2, 5}));
  e.expect(stack({x * 2, x * 2 + 1}, -1), counting(u8, {5, 2}));
  e.expect(pad(x, 0, 2, 1, 9), vector_of(u8, {9, 9, 0, 1, 2, 3, 4, 9}));
  e.expect(pad(x, 0, -2, 1), vector_of(u8, {2, 3, 4, 0}));
  e.expect(shift(x, 0, 9, 8), filled(u8, {5}, 8));
  e.expect(slice(cat({x, x + 5}, 0), 0, 1, to_end, 3), vector_of(u8, {1, 4, 7}));
  e.expect(reshape(cat({x, slice(x, 0, 0, 1)}, 0), {3, 2}), HostTensor(u8, {3, 2}, {0, 1, 2, 3, 4, 0}));

  REQUIRE(split(x, 2, 0).size() == 3);
  e.expect(split(x, 2, 0)[2], vector_of(u8, {4}));
  REQUIRE(chunk(x, 4, 0).size() == 3);
  e.expect(chunk(x, 2, 0)[1], vector_of(u8, {3, 4}));
  REQUIRE(unbind(x, 0).size() == 5);
  e.expect(unbind(x, 0)[3], filled(u8, {}, 3));
  e.expect(split_with_sizes(x, {1, 0, 4}, 0)[1], vector_of(u8, {}));
  e.check();
}

TEST_CASE("views follow named sizes") {
  Graph graph;
  const Dim n = graph.dim("n");
  const Value x = graph.input("x", f32, {n});
  graph.output("last two", slice(x, 0, -2, to_end));
  graph.output("odd", slice(x, 0, 1, to_end, 2));
  graph.output("front half", slice(x, 0, 0, n / 2));
  graph.output("mirrored", cat({x, flip(x, 0)}, 0));
  graph.output("twice each", reshape(stack({x, x}, 1), {-1}));
  graph.output("rounded up", pad(x, 0, 0, ceil_div(n, 4) * 4 - n, -1));
  graph.output("countdown", as_value(n) - graph.iota(n, i64));
  const Programs programs(graph);
  const auto check = [&](std::int64_t size, const std::map<std::string, Reals>& values) {
    Results expected;
    for (const auto& [name, elements] : values)
      expected.emplace(name, vector_of(name == "countdown" ? i64 : f32, elements));
    programs.check({{"x", counting(f32, {size})}}, expected);
  };
  check(0, {{"last two", {}}, {"odd", {}}, {"mirrored", {}}, {"rounded up", {}}});
  check(1, {{"last two", {0}}, {"odd", {}}, {"front half", {}}, {"rounded up", {0, -1, -1, -1}}});
  check(3, {{"last two", {1, 2}},
            {"odd", {1}},
            {"front half", {0}},
            {"mirrored", {0, 1, 2, 2, 1, 0}},
            {"twice each", {0, 0, 1, 1, 2, 2}},
            {"countdown", {3, 2, 1}}});
  check(1001, {{"last two", {999, 1000}}});
}

TEST_CASE("constants, iota and full need no input") {
  Examples e;
  e.expect(e.graph.constant({1.5F, 2.5F}, {2, 1}) * e.graph.iota(3),
           HostTensor(f32, {2, 3}, {0, 1.5, 3, 0, 2.5, 5}));
  e.expect(e.graph.constant(std::vector<bool>{true, false}, {2}), vector_of(boolean, {1, 0}));
  e.expect(e.graph.iota(4, bf16), counting(bf16, {4}));
  e.expect(e.graph.full(i16, {2, 2}, -3), filled(i16, {2, 2}, -3));
  e.check();
}

}  // namespace
}  // namespace kerf::test
