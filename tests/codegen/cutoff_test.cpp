// The element at which a row's weights, from the top, reach a target.
#include <doctest/doctest.h>

#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("a cutoff keeps ties together, and falls back on the least element") {
  Examples e;
  const Value x = broadcast_to(e.given(f32, {3, 7, -inf, 7, 5}), {6, 5});
  const auto targets = [&](DType type, const Reals& values) {
    return e.given(HostTensor(type, {6, 1}, values));
  };
  e.expect_values(cutoff(x, 1, targets(i32, {0, 1, 2, 3, 4, 9}), 1), {7, 7, 7, 5, 3, -inf});
  e.expect_values(
      cutoff(x, e.given(f32, {0.5, 0.125, 0, 0.125, 0.25}), targets(f32, {0, 0.25, 0.26, 0.5, 1, 2}), 1),
      {7, 7, 5, 5, 3, -inf});
  e.expect_values(cutoff(x, e.given(i32, {4, 2, 0, -2, -1}), targets(f32, {0, 0.5, 1, 2, 3, 4}), 1),
                  {7, 3, 3, 3, 3, -inf});
  e.expect(cutoff(e.given(f32, {1, not_a_number, 2}), 1, 1, 0, {.keep = true}),
           vector_of(f32, {not_a_number}));
  e.check();
}

TEST_CASE("long rows have the cutoffs of the reference") {
  for (const DType type : {f32, bf16, i8}) {
    Examples e;
    const Value x = e.given(uniform(type, {5, 3000}, 1, -100, 100));
    const Value k = e.given(HostTensor(i32, {5, 1}, {0, 1, 1700, 3000, 3001}));
    // Eighths sum exactly.
    const Value weights = e.given(whole_numbers(f32, {5, 3000}, 2, 0, 15)) / 8;
    e.graph.output("cutoff", type == f32 ? cutoff(x, weights, k, 1) : cutoff(x, 1, k, 1));
    Programs(e.graph).check(e.inputs, {}, {.layouts = {}});
  }
}

}  // namespace
}  // namespace kerf::test
