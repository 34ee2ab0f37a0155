#include "dsl/ir/op_table.hpp"

#include <algorithm>

namespace kerf::dsl {
namespace {

#define OP(name_, kind_) .op = Op::name_, .name = #name_, .kind = OpClass::kind_
constexpr OpInfo op_table[] = {
    {OP(input, leaf)},
    {OP(scalar, leaf)},
    {OP(constant, leaf)},
    {OP(literal, leaf)},
    {OP(size, leaf)},
    {OP(iota, leaf)},
    {OP(parameter, leaf)},
    {OP(pointwise, inlined)},
    {OP(assume, view), .moves_data = true},
    {OP(reshape, view), .moves_data = true},
    {OP(permute, view), .moves_data = true},
    {OP(broadcast, view), .moves_data = true},
    {OP(slice, view), .moves_data = true},
    {OP(select, view), .moves_data = true},
    {OP(view, view), .moves_data = true, .is_lowered = true},
    {OP(cat, inlined), .moves_data = true},
    {OP(gather, inlined), .moves_data = true},
    {OP(expand, inlined), .moves_data = true},
    {OP(rearrange, inlined), .moves_data = true},
    {OP(place, other), .moves_data = true, .is_lowered = true},
    {OP(scatter, other)},
    {OP(overwrite, other), .is_lowered = true},
    {OP(lower_bound, other)},
    {OP(at_most, inlined)},
    {OP(search, inlined)},
    {OP(top_k, other)},
    {OP(cutoff, other)},
    {OP(radix_sort, other), .is_lowered = true},
    {OP(merge_sort, other), .moves_data = true, .is_lowered = true},
    {OP(least_in_segments, other), .is_lowered = true},
    {OP(scan, collective)},
    {OP(reduce, collective)},
    {OP(least, collective), .is_lowered = true},
    {OP(part, other)},
    {OP(membership, other)},
    {OP(cotangent, other), .moves_data = true},
    {OP(custom_gradient, other)},
    {OP(check, inlined), .is_lowered = true},
};
#undef OP

static_assert(std::size(op_table) == op_count && std::ranges::is_sorted(op_table, {}, &OpInfo::op));

}  // namespace

const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }

}  // namespace kerf::dsl
