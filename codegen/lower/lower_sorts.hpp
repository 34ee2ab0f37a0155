// Sorts through memory: by merging, within segments and for rows of a few tiles, and else by radix.
#pragma once
#include "dsl/ir/node.hpp"
#include "kerf/value.hpp"

namespace kerf::codegen {

/// Integers of which the least stands for the best of `x`.
Value keys_of(const Value& x, bool largest);
/// The low bits of those that tell none apart.
int spare_bits_of(const Value& x);

/// The order of `x`, [rows, channels, length], along its last axis, or with `moves_values` `x` in that order.
/// No row is longer than `longest`.
Value sort_rows(const Value& x, bool largest, DType label_type, std::int64_t longest, bool moves_values);
/// The result of a `top_k` within offsets, by sorting or selecting, or with `moves_values` the values that it
/// stands for.
Value rank_segments(const dsl::Node& top_k, const Value& x, const Value& offsets, bool moves_values);

}  // namespace kerf::codegen
