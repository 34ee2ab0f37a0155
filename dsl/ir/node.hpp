// The graph's one node type. Nodes are immutable and interned, so equal nodes are the same pointer.
#pragma once
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "dsl/ir/function_table.hpp"
#include "kerf/dim.hpp"

namespace kerf::dsl {

/// The primitives. Each comment names the attributes that the op uses.
enum class Op : std::uint8_t {
  input,      // number: which input
  scalar,     // number: which run-time scalar
  constant,   // number: which constant
  literal,    // number: the bits of a Scalar in the compute type
  size,       // dims: the size
  iota,       //
  parameter,  // number: which argument of a monoid's combine, the earlier tuple first
  pointwise,  // function. Each operand has the node's shape or rank 0

  assume,     // the operand under an equal shape. dims: an expression that must be zero if number
              // is 1, else nonnegative. text: the condition in words.
              // A negative number instead marks the operand as a descriptor: see `descriptor_form`
  reshape,    //
  permute,    // dims: the order
  broadcast,  //
  slice,      // axis; dims: the start; number: the step
  select,     // axis; dims: the index
  view,       // any chain of the five above. dims: the operand's indices in terms of the node's axes
  cat,        // axis

  gather,       // axis. Operands: source, index
  expand,       // a gather by segment id. Operands: source, ids, descriptor
  rearrange,    // a gather that reads no element twice. Operands: source, index, inverse index
  scatter_add,  // axis. Operands: base, index, source
  lower_bound,  // for each i, how many of the operand's ascending elements are below i
  top_k,        // axis; number: 1 for the largest, 0 for the smallest. The winners' indices, best first
  radix_sort,   // lowered from top_k: the order of integer keys along the last axis. number: how many low
                // bits of the keys tell none apart

  scan,        // axis, collective, form. Operands: values, identity, combined, descriptor if ragged
  reduce,      // the same
  least,       // lowered from top_k. Operands: integer keys, labels. Part 1 is the labels of the least keys
               // along the last axis. number: whether they must be sorted. dims: what the labels are below,
               // and how many low bits of the keys tell none apart
  part,        // number: which result of a scan, reduce or least
  membership,  // form; number: a SegmentFact. Operand: descriptor
};

/// The counted forms keep the number of segments in the node's dims.
enum class SegmentForm : std::uint8_t { dense, offsets, lengths, packed_info, sorted_ids, ids, flags };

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

struct Collective {
  MonoidKind kind = MonoidKind::custom;
  int arity = 0;
  bool exclusive = false;
  bool reverse = false;
  bool operator==(const Collective&) const = default;
};

struct Node;
using Nodes = std::vector<const Node*>;

struct Node {
  Op op = Op::literal;
  DType dtype = f32;
  Shape shape = {};
  Nodes operands = {};
  int axis = 0;
  std::int64_t number = 0;
  std::vector<Dim> dims = {};
  Function function = Function::add;
  Collective collective = {};
  SegmentForm form = SegmentForm::dense;
  std::string text = {};
  /// The place in its graph. Operands come first.
  int id = 0;

  /// Everything that tells two nodes apart.
  auto attributes() const {
    return std::tie(op, dtype, shape, operands, axis, number, dims, function, collective, form, text);
  }

  int rank() const { return static_cast<int>(shape.size()); }
  bool is_collective() const { return op >= Op::scan && op <= Op::least; }
  bool is_ragged() const { return form != SegmentForm::dense; }

  std::span<const Node* const> values() const { return tuple(0); }
  std::span<const Node* const> identity() const { return tuple(1); }
  /// The monoid's combine, as an expression of parameters.
  std::span<const Node* const> combined() const { return tuple(2); }
  const Node* descriptor() const { return operands.back(); }
  /// The form that this node takes its descriptor for, also if it only marks one for checked runs.
  SegmentForm descriptor_form() const {
    return op == Op::assume && number < 0 ? static_cast<SegmentForm>(-number) : form;
  }

 private:
  std::span<const Node* const> tuple(std::size_t which) const {
    return std::span(operands).subspan(which * collective.arity, collective.arity);
  }
};

std::uint64_t hash(const Node&);

/// The op as a user would call it: "exp", "cat", "reverse cumsum".
std::string describe(const Node&);

constexpr bool is_counted(SegmentForm form) {
  return form != SegmentForm::dense && form <= SegmentForm::sorted_ids;
}
constexpr bool commutes(MonoidKind kind) { return kind <= MonoidKind::arg_extremum; }

constexpr std::int64_t longest_ranked_axis(DType index_type) {
  return index_type == i32 ? INT32_MAX : std::int64_t{1} << 40;
}

/// The roots and all that they depend on, operands first.
Nodes reachable_from(std::span<const Node* const> roots);

}  // namespace kerf::dsl
