// A random graph in the making. Each op is built through the public API and, beside that, computed on the
// tape.
#pragma once
#include <deque>
#include <random>

#include "harness/run.hpp"
#include "kerf/graph.hpp"
#include "oracle/elements.hpp"

namespace kerf::oracle {

/// A size as the graph sees it, and as it is in the run.
struct Size {
  Dim dim;
  std::int64_t n;
};
using Extents = std::vector<Size>;

/// A value of the graph, with the dtype, sizes and elements that the oracle expects of it.
struct Array {
  enum class Kind : std::uint8_t { literal, size, scalar, input, result };

  int rank() const { return static_cast<int>(sizes.size()); }
  bool is_number() const { return kind <= Kind::scalar; }
  Size size(int axis) const { return {value.size(axis), sizes[axis]}; }
  Extents extents() const;
  /// The elements, broadcast.
  Cells spread_to(const Sizes&) const;

  Value value;
  DType dtype;
  Sizes sizes;
  Cells cells;
  Kind kind = Kind::result;
  int step = 0;
  std::string text = {};
  bool is_read = false;
};
using Operands = std::vector<const Array*>;

Shape shape_of(const Extents&);
Sizes sizes_of(const Extents&);
/// For each row along an axis, the row-major places of its elements.
std::vector<Sizes> rows_along(const Sizes&, int axis);
Cells cells_at(const Cells&, const Sizes& places);

/// How floats are drawn. `scaled`, `equal` and `close` are at any scale that the dtype holds.
enum class Style : std::uint8_t { whole, scaled, equal, close, edges, tens, positive, small };

class Draft {
 public:
  explicit Draft(std::uint64_t seed) : random_(seed) {}

  /// From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  bool one_in(int n) { return between(1, n) == 1; }
  template <class T>
  T one_of(const std::vector<T>& options) {
    return options[between(0, std::ssize(options) - 1)];
  }
  int any_axis(const Array& x) { return static_cast<int>(between(0, x.rank() - 1)); }
  DType any_dtype();
  /// Often 0 or 1, and often named.
  Size any_size();
  /// A new named size. If the name is taken, it gets a suffix.
  Size named(std::string name, std::int64_t n);
  /// A constant, a new name or arithmetic on an old one, that is `n` in the run.
  Size size_that_is(std::int64_t n);
  std::vector<Real> elements(DType, std::int64_t count, Style);
  std::vector<Real> any_elements(DType, std::int64_t count);

  const Array& input(DType, const Extents&, const std::vector<Real>& elements);
  const Array& input(DType, const Extents&);
  const Array& any_input();
  const Array& scalar(DType, Real);
  /// A literal, scalar or size, often at the edge of what this dtype holds.
  const Array& number_beside(DType);
  /// Most often the latest tensor.
  const Array& operand();
  /// An old or new tensor that broadcasts to these extents.
  const Array& partner(const Extents&);

  /// Records a result, whose elements are the last to have gone on the tape.
  const Array& add(const std::string& op, const Operands&, Array, bool is_pointwise_or_view = false);

  /// Each step, with its first elements.
  std::string log() const;

  Graph graph;
  Tape tape;
  test::Inputs inputs;
  std::deque<Array> arrays;
  /// The named sizes, as they are in the run.
  std::map<std::string, std::int64_t> names;
  /// Whether a scalar or size does not fit the integers that it meets.
  bool must_be_refused = false;

 private:
  Size new_name(std::int64_t n);
  Size old_name();
  std::string next_name() const { return "v" + std::to_string(arrays.size()); }
  Real any_float(DType, Style, Real scale);

  std::mt19937_64 random_;
};

// Each of these adds a random op of its kind on `x`, or nothing if the op that it drew does not suit `x`.
void add_function(Draft&, const Array& x);
void add_arithmetic(Draft&, const Array& x);
void add_pointwise(Draft&, const Array& x);
void add_view(Draft&, const Array& x);
void add_indexing(Draft&, const Array& x);
void add_collective(Draft&, const Array& x);
void add_ragged(Draft&, const Array& x);
void add_serving_op(Draft&, const Array& x);
void add_gradients(Draft&, const Array& x);

/// Adds several ops of one kind on an input with extreme values, each with its gradient.
void add_survey(Draft&);

}  // namespace kerf::oracle
