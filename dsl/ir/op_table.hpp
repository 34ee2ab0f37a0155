// The primitive ops. Everything else, from `split` to `softmax`, is composed of them.
#pragma once
#include <cstdint>
#include <string_view>

namespace kerf::dsl {

/// Each comment names the members of `Node` that the op uses.
enum class Op : std::uint8_t {
  input,      // index
  scalar,     // index
  constant,   // index
  literal,    // value
  size,       // dims: the size
  iota,       //
  parameter,  // index: which argument of a monoid's combine, the earlier tuple first
  pointwise,  // function, must_fit. Each operand has the node's shape or rank 0

  assume,     // condition, text; dims: the amount that the condition is about. Gives its operand
  reshape,    //
  permute,    // dims: the order
  broadcast,  //
  slice,      // axis, step; dims: the start
  select,     // axis; dims: the index
  view,       // any chain of the five above. dims: the operand's indices in terms of the node's axes
  cat,        // axis

  gather,       // axis. Operands: source, index
  expand,       // a gather by segment id. Operands: source, ids, descriptor
  rearrange,    // a copy that uses no element twice. Operands: source, from, to, as in ops/moves.hpp
  place,        // a rearrange that pushes. Operands: source, to, whether each place is reached, filler
  scatter,      // axis, combine, unique. Operands: base, index, source
  overwrite,    // the same as a kernel does it: by plain stores if unique, else by atomics. index: -1, or the
                // input that it changes in place. It then has that one's shape, and the base is a view of it
  lower_bound,  // the offsets of sorted ids: for each i, how many come before the first that is i or more
  at_most,      // index: a Limit. The lesser of its operands, and bad data unless that is the first
  search,       // largest: whether it passes equal values. Operands: sorted values [n], queries, their ranges
  top_k,        // axis, largest, by_index, form. The winners' indices. If ragged: every row's, in order, or
                // with k as a second of dims, k rows for each segment and -1 past its end
  cutoff,       // axis. Operands: values, weights, targets
  radix_sort,  // spare_bits. The order of integer keys along the last axis. With index 1 they are the bits of
               // floats, and it gives them sorted, by largest
  merge_sort,  // largest; index: 1 for the values, not their order; step: the most that n can be; dims: the
               // length of all segments, if they have one. Operands: values [n] or [rows, n], offsets
  least_in_segments,  // largest, sorted, spare_bits; dims: the count and k. The same operands

  scan,        // axis, collective, form. Operands: values, identity, combined, descriptor if ragged
  reduce,      // the same
  least,       // sorted, spare_bits; dims: what the labels are below. Operands: integer keys, labels.
               // Part 1 is the labels of the least keys along the last axis
  part,        // index: which result of a scan, reduce or least
  membership,  // form, fact. Operand: descriptor

  // Only differentiation reads these two. They are taken out before a graph is planned or interpreted.
  cotangent,        // index: a number of its own. Stands for its operand's cotangent in a user's rule
  custom_gradient,  // index: which output it gives; dims: how many there are. Operands: a `cotangent` of each
                    // output, the inputs, and their gradients in terms of those

  check,  // index: the number of its first message; text: its subject and messages, a line each. Operands:
          // which message to report, counted from 1, or 0 for none; then the numbers that the messages quote
};

enum class OpClass : std::uint8_t {
  leaf,
  /// Gives elements of its one operand, at places that depend on no data.
  view,
  /// Any other op of which each element can be computed alone, where it is used.
  inlined,
  /// Its results are read through `part` nodes.
  collective,
  /// It needs a kernel's own work, or the whole of an operand.
  other,
};

struct OpInfo {
  Op op;
  /// In graph files and printed graphs.
  std::string_view name;
  OpClass kind;
  /// Whether its elements are those of its operands of the same dtype, unchanged, or zeros.
  bool moves_data = false;
  /// Whether only codegen makes it, so that no graph file holds it.
  bool is_lowered = false;
};

inline constexpr int op_count = static_cast<int>(Op::check) + 1;
const OpInfo& info(Op);

}  // namespace kerf::dsl
