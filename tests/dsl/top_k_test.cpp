// What top-k and sorting mean, on cases with known answers.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "harness/errors.hpp"
#include "harness/gradients.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr TopKOptions smallest{.largest = false};

Reals counting_from(double first, double step, int count) {
  Reals values(count);
  for (int i = 0; i < count; ++i) values[i] = first + step * i;
  return values;
}

TEST_CASE("top-k of a constant runs as a kernel") {
  const HostTensor wide = uniform(f32, {3, 5}, 1);
  const HostTensor deep = uniform(f32, {3, 4, 6}, 2);
  for (const bool largest : {true, false}) {
    for (const auto& [data, k, axis] : {std::tuple(wide, 1, 1), std::tuple(deep, 2, 0)}) {
      Graph graph;
      const Value x = graph.constant(data.bytes.data(), data.size(), f32, as_shape(data.shape));
      const auto [values, indices] = topk(x, k, axis, {.largest = largest});
      graph.output("values", values);
      graph.output("indices", indices);

      const Reals all = data.reals();
      const std::int64_t length = data.shape[axis];
      const std::int64_t stride = axis == 0 ? data.size() / length : 1;
      Reals best(data.size() / length * k);
      Reals where(best.size());
      for (std::int64_t line = 0; line < data.size() / length; ++line) {
        const auto at = [&](std::int64_t i) {
          return all[axis == 0 ? i * stride + line : line * length + i];
        };
        Integers order(length);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](std::int64_t i) { return largest ? -at(i) : at(i); });
        for (int i = 0; i < k; ++i) {
          const std::int64_t place = axis == 0 ? i * stride + line : line * k + i;
          best[place] = at(order[i]);
          where[place] = static_cast<double>(order[i]);
        }
      }
      const Programs programs(graph);
      programs.check(
          {}, {{"values", {f32, sizes_of(values), best}}, {"indices", {i32, sizes_of(values), where}}});
      programs.check_launches({}, 1);
    }
  }
}

TEST_CASE("NaN is largest, the zeros are equal, and the lower index wins a tie") {
  for (const DType type : {f32, f16, f64}) {
    Examples e;
    const Value odd = e.given(type, {1, -not_a_number, inf, not_a_number});
    e.expect_values(topk(odd, 3, 0).indices, {1, 3, 2});
    e.expect_values(topk(odd, 3, 0, smallest).indices, {0, 2, 1});
    e.expect_values(topk(odd, 1, 0, smallest).indices, {0});
    e.expect_values(topk(e.given(filled(type, {6}, not_a_number)), 3, 0).indices, {0, 1, 2});
    const Value ties = e.given(type, {4, 9, 9, 4, 9});
    e.expect_values(topk(ties, 4, 0).indices, {1, 2, 4, 0});
    e.expect_values(topk(ties, 2, 0, smallest).indices, {0, 3});
    e.expect_values(argsort(ties, 0), {0, 3, 1, 2, 4});
    e.expect_values(argsort(ties, 0, {.descending = true, .index_type = i64}), {1, 2, 4, 0, 3});
    e.expect_values(sort(ties, 0), {4, 4, 9, 9, 9});
    const auto [zeros, order] = topk(e.given(type, {-0.0, 0.0}), 2, 0);
    e.expect_values(order, {0, 1});
    e.expect_values(1 / zeros, {-inf, inf});
    e.check();
  }
}

TEST_CASE("top-k keeps every bit of a NaN") {
  const std::vector<std::uint16_t> bits{0x3c00, 0xfd01, 0x8000, 0x7e55};
  HostTensor x(f16, {4});
  std::memcpy(x.bytes.data(), bits.data(), x.bytes.size());
  Graph graph;
  graph.output("values", topk(graph.input("x", f16, {4}), 4, 0).values);
  const Programs programs(graph);
  for (const Program& program : programs.all()) {
    std::vector<std::uint16_t> found(4);
    std::memcpy(found.data(), run(program, {{"x", x}}).at("values").bytes.data(), x.bytes.size());
    CHECK(found == std::vector<std::uint16_t>{0xfd01, 0x7e55, 0x3c00, 0x8000});
  }
}

TEST_CASE("top-k compares computed 16-bit floats unrounded, unless they are cast") {
  Examples e;
  // Each sum rounds to 256.
  const Value sums = e.given(bf16, {0, 0.25, 0.5, 0.125}) + 256;
  e.expect_values(topk(sums, 3, 0).indices, {2, 1, 3});
  e.expect_values(topk(cast(sums, bf16), 3, 0).indices, {0, 1, 2});
  const HostTensor fractions = uniform(bf16, {2500}, 1, 0, 0.5);
  e.expect_values(topk(cast(e.given(fractions) + 256, bf16), 2500, 0).indices, counting(i32, {2500}).reals());
  e.check();
}

TEST_CASE("k runs from zero to the axis length") {
  Examples e;
  const Value x = e.given(counting(f32, {3, 5}));
  e.expect(topk(x, 0, 1).values, HostTensor(f32, {3, 0}));
  e.expect_values(topk(x, 5, 1).indices, {4, 3, 2, 1, 0, 4, 3, 2, 1, 0, 4, 3, 2, 1, 0});
  e.expect(sort(e.given(HostTensor(i16, {2, 0})), 1), HostTensor(i16, {2, 0}));
  e.expect_values(argsort(e.given(counting(u8, {2, 1})), 1), {0, 0});
  e.check();
  CHECK_REFUSED(topk(x, 6, 1), GraphError, "k = 6 to be at most the axis length 5");
  CHECK_REFUSED(topk(x, -1, 1), GraphError, "k = -1 to be at least 0");
  CHECK_REFUSED(topk(x, 1, 2), GraphError, "axis");
  CHECK_REFUSED(argsort(x, 1, {.index_type = u8}), GraphError, "must be i32 or i64");
  CHECK_REFUSED(sort(e.graph.input("long", u8, {std::int64_t{1} << 31}), 0), GraphError, "i64 indices");
}

TEST_CASE("a named k is checked before any launch") {
  Graph graph;
  graph.output("indices", topk(graph.input("x", f32, {3, 5}), graph.dim("k"), 1).indices);
  const Programs programs(graph);
  const HostTensor x = counting(f32, {3, 5});
  programs.check({{"x", x}, {"k", 0}}, {{"indices", HostTensor(i32, {3, 0})}});
  programs.check({{"x", x}, {"k", 2}}, {{"indices", HostTensor(i32, {3, 2}, {4, 3, 4, 3, 4, 3})}});
  programs.check({{"x", x}, {"k", 5}});
  for (const Program& program : programs.all())
    CHECK_REFUSED(run(program, {{"x", x}, {"k", 6}}), ArgumentError, "at most the axis length 5");
}

TEST_CASE("a masked row gives its finite values, then its first positions") {
  Examples e;
  Reals x(2001, -inf);
  x[7] = 1;
  x[2000] = inf;
  e.expect_values(topk(e.given(f32, x), 5, 0).indices, {2000, 7, 0, 1, 2});
  e.check();
}

TEST_CASE("values that differ in their last bits are told apart") {
  Graph graph;
  graph.output("indices", topk(graph.input("x", f32, {100000}), 2048, 0).indices);
  const Programs programs(graph);
  programs.check({{"x", vector_of(f32, counting_from(1, 0x1p-23, 100000))}},
                 {{"indices", vector_of(i32, counting_from(99999, -1, 2048))}}, {.layouts = {}});
  programs.check({{"x", filled(f32, {100000}, 0)}}, {{"indices", counting(i32, {2048})}}, {.layouts = {}});
}

TEST_CASE("k has no upper limit") {
  Examples e;
  const Value x = e.given(counting(f32, {5000}));
  for (const int k : {3841, 5000}) e.expect_values(topk(x, k, 0).indices, counting_from(4999, -1, k));
  e.check();
}

TEST_CASE("the gradient of the values goes to the winners") {
  Examples e;
  const Value x = e.given(f32, {4, 9, 9, 4, 9});
  e.expect_values(vjp({topk(x, 4, 0).values}, {e.given(f32, {1, 2, 3, 4})}, {x})[0], {4, 1, 2, 0, 3});
  e.check();

  Examples differences;
  const std::vector point{uniform(f64, {3, 7}, 1)};
  expect_gradient(
      differences, "topk",
      [](Examples&, const Values& in) {
        return Values{softmax(topk(in[0], 3, 1).values, 1), topk(in[0], 2, 0, smallest).values,
                      sort(in[0], 1)};
      },
      point);
  differences.check(difference_error);
}

}  // namespace
}  // namespace kerf::test
