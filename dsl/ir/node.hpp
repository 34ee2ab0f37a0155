// The graph's one node type. Nodes are immutable.
#pragma once
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "dsl/ir/function_table.hpp"
#include "dsl/ir/op_table.hpp"
#include "dsl/ir/origin.hpp"
#include "kerf/dim.hpp"

namespace kerf {
enum class Combine;
}

namespace kerf::dsl {

inline constexpr int max_rank = 16;

/// The forms with a count keep it in the node's dims.
enum class SegmentForm : std::uint8_t { dense, offsets, lengths, packed_info, sorted_ids, ids, flags };

struct FormInfo {
  std::string_view name;
  /// Whether it says how many segments there are. Only these forms can leave gaps.
  bool is_counted;
  /// Whether its descriptor has an entry for each element, rather than for each segment.
  bool is_per_element;
};
const FormInfo& info(SegmentForm);
inline bool is_counted(SegmentForm form) { return info(form).is_counted; }

/// What a ragged kernel knows of each element for free.
enum class SegmentFact : std::uint8_t { id, inside, first, last };

enum class MonoidKind : std::uint8_t {
  sum,
  product,
  maximum,
  minimum,
  logsumexp,
  arg_extremum,
  linear,
  custom
};

struct MonoidInfo {
  std::string_view name;
  /// What a user would call its scan and its reduction.
  std::string_view scan;
  std::string_view reduction;
  bool commutes;
  /// Whether it works on single values only, and not on tuples.
  bool is_single;
};
const MonoidInfo& info(MonoidKind);
inline bool commutes(MonoidKind kind) { return info(kind).commutes; }

struct Collective {
  MonoidKind kind = MonoidKind::custom;
  int arity = 0;
  bool exclusive = false;
  bool reverse = false;
  bool operator==(const Collective&) const = default;
};

/// What an `assume` node says of its amount. With `descriptor` it only marks its operand as a descriptor of
/// the node's `form`, whose count is the amount, so that the operand is checked even if all that is made of
/// it is plain arithmetic. With `valid` it marks offsets or an index as lying within that many elements.
enum class Condition : std::uint8_t { nonnegative, zero, descriptor, valid };

/// What an `at_most` node keeps within bounds: the rows of a result, those that parts take from a segment,
/// or the end of a segment.
enum class Limit : std::uint8_t { capacity, segment, elements };

struct Node;
using Nodes = std::vector<const Node*>;

/// `Op` says which members each op uses.
struct Node {
  Op op = Op::literal;
  DType dtype = f32;
  Shape shape = {};
  Nodes operands = {};
  int axis = 0;
  /// Which input, scalar, constant, parameter or part.
  int index = 0;
  /// In the compute type.
  Scalar value = {};
  std::int64_t step = 1;
  Condition condition = Condition::nonnegative;
  SegmentFact fact = SegmentFact::id;
  bool largest = false;
  /// Whether winners come in the order of their indices.
  bool by_index = false;
  bool sorted = false;
  /// How many low bits of integer keys tell none of them apart.
  int spare_bits = 0;
  std::vector<Dim> dims = {};
  Function function = Function::add;
  /// For the conversion of a number that the host knows: a run is refused if the number does not fit.
  bool must_fit = false;
  Collective collective = {};
  SegmentForm form = SegmentForm::dense;
  std::string text = {};
  Combine combine = {};
  bool unique = false;

  /// The call that made it. Null for some leaves.
  OriginRef origin = {};
  /// Set by its graph: its place there, after its operands, and whether its dtype holds its elements exactly.
  /// Arithmetic on 16-bit floats gives elements that only f32 holds, until they are stored or cast.
  int id = 0;
  bool is_rounded = true;

  /// All that decides its value.
  auto attributes() const {
    return std::tie(op, dtype, shape, operands, axis, index, value, step, condition, fact, largest, by_index,
                    sorted, spare_bits, dims, function, must_fit, collective, form, text, combine, unique);
  }

  int rank() const { return static_cast<int>(shape.size()); }
  bool is(OpClass kind) const { return info(op).kind == kind; }
  bool is(Function which) const { return op == Op::pointwise && function == which; }
  bool is_collective() const { return is(OpClass::collective); }
  bool is_ragged() const { return form != SegmentForm::dense; }
  bool takes_k_of_segments() const { return op == Op::top_k && dims.size() == 2; }

  std::span<const Node* const> values() const { return tuple(0); }
  std::span<const Node* const> identity() const { return tuple(1); }
  /// The monoid's combine, as an expression of parameters.
  std::span<const Node* const> combined() const { return tuple(2); }
  const Node* descriptor() const { return operands.back(); }

 private:
  std::span<const Node* const> tuple(std::size_t which) const {
    return std::span(operands).subspan(which * collective.arity, collective.arity);
  }
};

std::uint64_t hash(const Node&);

/// In the order of `Combine`.
inline constexpr std::string_view combine_names[] = {"assign", "add", "max", "min"};

/// The op in a word or two: "exp", "cat", "reverse cumsum".
std::string describe(const Node&);

constexpr std::int64_t longest_ranked_axis(DType index_type) {
  return index_type == i32 ? INT32_MAX : std::int64_t{1} << 40;
}

/// The roots and all that they depend on, operands first.
Nodes reachable_from(std::span<const Node* const> roots);
inline Nodes reachable_from(const Node* root) { return reachable_from({&root, 1}); }

}  // namespace kerf::dsl
