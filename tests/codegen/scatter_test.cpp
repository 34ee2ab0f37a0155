// Scatters, in each way that they are lowered.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/gradients.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr std::array ways{Combine::assign, Combine::add, Combine::max, Combine::min};
const Comparison two_layouts{.layouts = {Layout::odd_strides}};

TEST_CASE("each way to combine does what it says, in every dtype") {
  Examples e;
  const Value index = e.given(i64, {2, 0, 2, -1, 2});
  for (const DType type : {u8, i16, i32, i64, f16, bf16, f32, f64, f8e4m3}) {
    const Value base = e.given(type, {3, 5, 4});
    const Value source = e.given(type, {1, 2, 6, 9, 2});
    e.expect(scatter(base, index, source, 0), vector_of(type, {2, 5, 2}));
    e.expect_values(scatter(base, index, source, 0, {Combine::add}), {5, 5, 13});
    e.expect_values(scatter(base, index, source, 0, {Combine::max}), {3, 5, 6});
    e.expect_values(scatter(base, index, source, 0, {Combine::min}), {2, 5, 1});
  }
  const Value table = e.given(counting(f32, {2, 3}));
  e.expect_values(put(table, e.given(HostTensor(i32, {2, 1}, {2, 0})), e.given(counting(f32, {2, 2, 1})), 1),
                  {1, 1, 0, 3, 4, 2});
  e.expect_values(put(table, e.given(filled(i32, {}, 1)), 9, 0), {0, 1, 2, 9, 9, 9});
  e.expect_values(
      scatter(e.given(f32, {1, 1}), e.given(i32, {0, 0}), e.given(f32, {not_a_number, 2}), 0, {Combine::max}),
      {not_a_number, 1});
  e.check_reference();
}

/// Compares kernels with the reference, for each way to combine.
void check_ways(DType type, const Sizes& base, const Sizes& index, const Sizes& source, int axis) {
  Examples e;
  const Value to = e.given(whole_numbers(type, base, 1, 0, 9));
  const Value at = e.given(whole_numbers(i32, index, 2, -1, static_cast<int>(base[axis]) - 1));
  const Value from = e.given(whole_numbers(type, source, 3, 0, 9));
  for (const Combine way : ways)
    e.graph.output("way " + std::to_string(static_cast<int>(way)), scatter(to, at, from, axis, {way}));
  Programs(e.graph).check(e.inputs, {}, two_layouts);
}

TEST_CASE("repeated indices give the reference's results") {
  SUBCASE("a few to a row") { check_ways(bf16, {5, 40}, {5, 3}, {5, 3}, 1); }
  SUBCASE("rows of a table") { check_ways(f32, {30, 16}, {200, 1}, {200, 16}, 0); }
  SUBCASE("integers") { check_ways(i16, {3, 20}, {3, 50}, {3, 50}, 1); }
  SUBCASE("into part of a large base") { check_ways(f16, {4, 300, 2}, {3, 20, 1}, {3, 20, 2}, 1); }
}

TEST_CASE("long rows of integers are summed into few bins, with carries and signs") {
  Graph g;
  const Value at = g.input("at", i32, {2, g.dim("n")});
  const Value amounts = g.input("amounts", i64, at.shape()) * 0x40000001;
  g.output("sums", scatter_add(g.full(i64, {2, 7}, 1), at, amounts, 1));
  g.output("counts", put(g.full(i32, {g.dim("bins")}, 0), at, 1, 0, {Combine::add}));
  const Programs programs(g, {.profiles = {{{"bins", 1, 9, 300}}}});
  check_contains(programs.reference().explain(), "histogram");
  for (const int n : {0, 70001}) {
    programs.check({{"at", whole_numbers(i32, {2, n}, 1, -1, 6)},
                    {"amounts", whole_numbers(i64, {2, n}, 2, -9, 9)},
                    {"bins", 9}},
                   {}, two_layouts);
  }
}

TEST_CASE("a sum of floats has the same bits in every run and layout") {
  Graph g;
  const Value ids = g.input("ids", i32, {g.dim("n")});
  const Value rows = g.input("rows", f32, {g.dim("n"), 8});
  g.output("sums", put(g.full(f32, {g.dim("places"), 8}, 0), ids, rows, 0, {Combine::add}));
  const Programs programs(g, {.profiles = {{{"n", 0, 1000, 1000}, {"places", 0, 7, 100}}}});
  for (const int n : {0, 1000}) {
    programs.check(
        {{"ids", whole_numbers(i32, {n}, 1, -1, 6)}, {"rows", uniform(f32, {n, 8}, 2)}, {"places", 7}}, {},
        {.tolerance = {.epsilons = 64}});
  }
}

TEST_CASE("the gradient of a gather from each row needs no memory") {
  Graph g;
  const Value logits = g.input("logits", bf16, {g.dim("n"), 512});
  const Value labels = g.input("labels", i64, {g.dim("n"), 1});
  g.output("d", grad(sum(gather(log_softmax(logits, 1), labels, 1)), logits));
  const Programs programs(g);
  const Inputs inputs{{"logits", uniform(bf16, {3, 512}, 1)},
                      {"labels", HostTensor(i64, {3, 1}, {511, -1, 0})}};
  programs.check(inputs, {}, {.tolerance = {.epsilons = 1}, .layouts = {}});
  programs.check_launches(inputs, 1);
  CHECK(programs.reference().workspace_bytes(shapes_of(inputs)) == 0);
}

TEST_CASE("a broken promise of unique indices is bad data on host devices and in checked runs") {
  Graph g;
  g.output("y", put(g.input("x", f32, {20}), g.input("at", i32, {10}), g.input("new", f32, {10}), 0,
                    {.unique = true}));
  const auto with = [](const Reals& index) {
    return Inputs{{"x", filled(f32, {20}, 1)}, {"at", vector_of(i32, index)}, {"new", counting(f32, {10})}};
  };
  for (const Device device : all_devices()) {
    const Program program = compile(g, device, {.checked = device.is_cuda()});
    CHECK(run(program, with({-1, -1, 0, 1, 2, 3, 4, 5, 6, 19})).at("y").reals().back() == 9);
    CHECK_REFUSED(run(program, with({7, -1, 0, 1, 2, 3, 7, 5, 6, 19})), DataError,
                  "put: bad index in input \"at\": entries 0 and 6 are both 7");
  }
}

TEST_CASE("scatters are differentiated twice") {
  const HostTensor index(i32, {4, 1}, {2, 0, 2, -1});
  Examples e;
  for (const Combine way : ways) {
    const Differentiable function = [&](Examples& in, const Values& x) {
      return Values{sin(scatter(x[0], in.given(index), x[1], 0, {way}))};
    };
    const std::vector point{uniform(f64, {3, 3}, 1), uniform(f64, {4, 3}, 2)};
    expect_gradient(e, "first", function, point);
    expect_gradient(e, "second", gradient_of(function), point);
  }
  e.check_reference(difference_error);
}

TEST_CASE("the gradient of a tie goes to the base, or else to the first winner") {
  Examples e;
  const Value base = e.given(f32, {5, 0, 7});
  const Value source = e.given(f32, {5, 1, 3, 3, 2});
  const Value best = scatter(base, e.given(i32, {0, 1, 1, 1, -1}), source, 0, {Combine::max});
  const Values gradients = vjp({best}, {e.given(f32, {10, 20, 30})}, {base, source});
  e.expect_values(gradients[0], {10, 0, 30});
  e.expect_values(gradients[1], {0, 0, 20, 0, 0});
  e.check_reference();
}

TEST_CASE("bucket numbers the equal ids in order") {
  for (const std::int64_t bins : {7, 2000}) {
    Graph g;
    const auto [rank, counts] = bucket(g.input("ids", i64, {g.dim("n")}), bins);
    g.output("rank", rank);
    g.output("counts", counts);
    const Programs programs(g, {.profiles = {{{"n", 0, 300, 300}}}});
    for (const int n : {0, 300}) {
      const HostTensor ids = whole_numbers(i64, {n}, 1, -1, 6);
      Integers ranks;
      Integers seen(bins);
      for (const std::int64_t id : ids.integers()) ranks.push_back(id < 0 ? -1 : seen[id]++);
      programs.check({{"ids", ids}},
                     {{"rank", HostTensor(i32, {n}, ranks)}, {"counts", HostTensor(i32, {bins}, seen)}},
                     two_layouts);
    }
    for (const Program& program : programs.all())
      CHECK_REFUSED(run(program, {{"ids", vector_of(i64, {0, 2000})}}), DataError, "bucket: bad index");
  }
}

}  // namespace
}  // namespace kerf::test
