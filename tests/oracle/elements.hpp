// What the ops mean for single elements and for lists of them, as docs/semantics.md says.
#pragma once
#include <string_view>

#include "kerf/value.hpp"
#include "oracle/tape.hpp"

namespace kerf::oracle {

struct UnaryFunction {
  std::string_view name;
  Value (*build)(const Operand&);
  Real (*value)(Real);
  Real (*slope)(Real);
  /// An activation may round a multiple of its argument on the way, and a wave has many turning points.
  enum class Kind : std::uint8_t { plain, exact, activation, wave } kind = Kind::plain;
};
const std::vector<UnaryFunction>& unary_functions();

/// The low bits of a whole number, as an integer dtype holds them.
Real wrapped(std::uint64_t bits, DType);
std::uint64_t bits_of(Real whole);

// Operands have the dtype of the result, but for those of `converted`.

/// As in promotion: a 16-bit float keeps the digits of f32, a float saturates and an integer wraps.
Cell converted(Tape&, Cell, DType);
Cell applied(Tape&, const UnaryFunction&, Cell);
Cell applied(Tape&, std::string_view function, Cell);
Cell plus(Tape&, Cell, Cell);
Cell minus(Tape&, Cell, Cell);
Cell times(Tape&, Cell, Cell);
Cell over(Tape&, Cell, Cell);
/// One of the options. `may_be` says which it can be.
Cell chosen(Tape&, const Cells& options, const std::vector<bool>& may_be);

enum class Order : std::uint8_t { ascending, descending, nan_then_ascending };
/// For each of the first `count` places in a stable sort, the elements that may come there.
std::vector<std::vector<bool>> contenders(const Tape&, const Cells&, Order, std::size_t count);
/// The positions that are marked.
Range positions_of(const std::vector<bool>&);

Cell sum_of(Tape&, DType, const Cells&);
Cell product_of(Tape&, DType, const Cells&);
Cell largest_of(Tape&, DType, const Cells&);
Cell smallest_of(Tape&, DType, const Cells&);
Cell mean_of(Tape&, DType, const Cells&);
Cell log_sum_of(Tape&, DType, const Cells&);

}  // namespace kerf::oracle
