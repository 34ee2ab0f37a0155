// Sizes such as N - 1, which are nonnegative only by a condition that each run checks.
#include <doctest/doctest.h>

#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("scans and reductions store their results across axes of such sizes") {
  Graph g;
  const Value x = g.input("x", i32, {g.dim("A"), g.dim("B"), g.dim("C")});
  const Value cropped = pad(pad(x, 1, -1, 0), 2, 0, -2);
  g.output("scanned", cumsum(cropped, 0));
  g.output("summed", sum(cropped, 2));
  const Programs programs(g);
  for (const Sizes& shape : {Sizes{3, 4, 7}, Sizes{2, 1, 5}, Sizes{2, 3, 2}})
    programs.check({{"x", whole_numbers(i32, shape, 1, -9, 9)}});
}

}  // namespace
}  // namespace kerf::test
