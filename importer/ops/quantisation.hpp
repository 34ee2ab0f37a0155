// Integers that stand for real numbers, as (q - zero point) * scale.
#pragma once
#include "importer/site.hpp"

namespace kerf::importer {

/// Operand `i` as i32, less the zero point in operand `zero` if that is given. A list of zero points runs
/// along `axis`, which counts from the end if it is negative.
Value less_zero_point(const Site&, std::size_t i, std::size_t zero, int axis);

/// One number with rank 0, a list shaped to run along `axis` of `x`, and any other parameter as it is.
Value spread_along(const Value& parameter, const Value& x, int axis);

/// Rounds `x`, which has been divided by its scale, adds the zero point, and saturates to that one's dtype.
Value quantise(const Value& x, const Value& zero_point);

}  // namespace kerf::importer
