// Random graphs over every op.
//
// Most values are small whole numbers, infinities and NaN, and each carries a bound that keeps its sums exact
// in any order. There devices must agree exactly, and no tolerance can hide a wrong element. A value that
// has been rounded carries a bound on its error too, and feeds no op that decides anything.
#pragma once
#include <kerf/kerf.hpp>
#include <random>

#include "fuzz/trial.hpp"

namespace kerf::test {

struct Bounded {
  Value value;
  /// No finite element is larger in magnitude.
  double bound;
  /// How far apart the elements of two correct devices can be.
  double error = 0;
};

class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed);

  Trial trial;
  /// One line for each op, for the report of a failure.
  std::string log;

  /// Gives the trial named sizes within a profile, and inputs for them.
  void draw_run(Layout);
  /// Overwrites its descriptors and indices with garbage. False if it has none.
  bool spoil_indices();

  // ---- for the ops of random_ops.hpp ----

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool chance(int percent) { return between(1, 100) <= percent; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
  }
  bool takes_gradients() const { return takes_gradients_; }
  /// The relative error of one rounding.
  double rounding() const { return epsilon_of(takes_gradients_ ? f64 : f32); }
  DType any_dtype();
  Dim named_size();
  Dim any_size();
  /// The most that a size can be.
  std::int64_t largest(const Dim&) const;

  Bounded new_input(DType, const Shape&, int low = -3, int high = 3);
  /// Holds -1 to `most`.
  Value new_index(DType, const Shape&, int most);
  /// [count], with no entry but -1 twice.
  Value new_unique_index(const Dim& count, const Dim& size);
  /// Holds -3 to 3.
  Value new_scalar();
  /// An exact value, earlier or new, that broadcasts against this shape.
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
  Bounded new_source(const Shape&);
  void choose_profiles();
  void grow();
  void add_output(const std::string& name, const Bounded&);
  void add_outputs();

  std::mt19937_64 random_;
  /// Gradients have no bounds, so the graphs that take them are in f64.
  bool takes_gradients_;
  bool has_special_values_;
  bool rounds_;
  std::vector<Dim> named_;
  Sizes least_;
  Sizes most_;
  Sizes current_;
  std::vector<Bounded> values_;
  Values variables_;
  std::vector<std::tuple<std::string, Shape, Draw>> inputs_;
  std::vector<std::string> indices_;
  std::vector<std::string> scalars_;
  std::vector<std::pair<Dim, Segments>> segments_;
};

}  // namespace kerf::test
