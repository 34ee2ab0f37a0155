// Random graphs over every op, whose results are exact.
//
// All values are small whole numbers, and each carries a bound that keeps its sums exact in any order.
// So devices must agree to the last bit, and no tolerance can hide a wrong element.
#pragma once
#include <kerf/kerf.hpp>
#include <random>

#include "support/run.hpp"

namespace kerf::test {

struct Bounded {
  Value value;
  /// No element is larger in magnitude.
  double bound;
};

class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed);

  Graph graph;
  Options options;
  /// One line for each op, for the report of a failure.
  std::string log;

  /// Draws named sizes within the profile, and inputs for them.
  Inputs draw_inputs();

  // ---- for the ops of random_ops.cpp ----

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool chance(int percent) { return between(1, 100) <= percent; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
  }
  DType any_dtype();
  Dim any_size();
  /// The most that a size can be.
  std::int64_t largest(const Dim&) const;

  Bounded new_input(DType, const Shape&, int low = -3, int high = 3);
  /// An earlier value or a new input that broadcasts against this shape.
  Bounded partner(const Shape&);
  /// In any form, over `n` elements.
  Segments new_segments(const Dim& n, bool counted);

 private:
  using Draw = std::function<HostTensor(const Sizes& shape)>;
  Value add_input(DType, const Shape&, Draw);
  Value descriptor(const Shape&, const Dim& n,
                   const std::function<Integers(std::int64_t n, std::int64_t entries)>&);
  Integers ascending(std::int64_t count, std::int64_t low, std::int64_t high);
  Segments make_segments(const Dim& n, int form);
  void grow();
  void add_outputs();

  std::mt19937_64 random_;
  /// Gradients have no bounds, so the graphs that take them are in f64.
  bool takes_gradients_;
  std::vector<Dim> named_;
  Sizes most_;
  Sizes current_;
  std::vector<Bounded> values_;
  Values variables_;
  std::vector<std::tuple<std::string, Shape, Draw>> inputs_;
  std::vector<std::pair<Dim, Segments>> segments_;
};

struct RandomOp {
  const char* name;
  int weight;
  /// It may throw a GraphError for an operand that does not suit it.
  std::vector<Bounded> (*apply)(RandomGraph&, const Bounded&);
};
/// A new op joins the fuzzer with a row here.
const std::vector<RandomOp>& random_ops();

}  // namespace kerf::test
