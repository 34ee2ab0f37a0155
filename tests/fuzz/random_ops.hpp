// The ops of the fuzzer. A new op joins it with a row in `random_ops`.
#pragma once
#include "fuzz/random_graph.hpp"

namespace kerf::test {

using Made = std::vector<Bounded>;

enum class Takes : std::uint8_t {
  /// It decides something by its operand, or relies on exact sums.
  exact_values,
  /// It moves its operand's elements, whose error so stays as it is.
  any_values,
};

struct RandomOp {
  const char* name;
  int weight;
  /// It may throw a GraphError for an operand that does not suit it.
  Made (*apply)(RandomGraph&, const Bounded&);
  Takes takes = Takes::exact_values;
  bool rounds = false;
};
const std::vector<RandomOp>& random_ops();

Made unary(RandomGraph&, const Bounded&);
Made binary(RandomGraph&, const Bounded&);
Made limited(RandomGraph&, const Bounded&);
Made scattered(RandomGraph&, const Bounded&);
Made tallied(RandomGraph&, const Bounded&);
/// Has the graph overwrite some inputs, with values made from these and from the inputs themselves.
void add_updates(RandomGraph&, const std::vector<Bounded>& values);
Made smooth(RandomGraph&, const Bounded&);
Made averaged(RandomGraph&, const Bounded&);
Made moved_segments(RandomGraph&, const Bounded&);
Made ordered_segments(RandomGraph&, const Bounded&);

/// A dense axis of `x`, or segments along its first.
Axis any_run(RandomGraph&, const Value& x, bool counted = false);
/// More than the elements of any row or segment.
double longest(const RandomGraph&, const Value& x, const Axis&);

}  // namespace kerf::test
