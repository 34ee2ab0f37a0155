#include "codegen/ir/addressing.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;

std::int64_t step_along(const Request& request, const Indices& indices, const Shape& shape, int slot) {
  const auto offset_at = [&](int step) {
    const auto at = [&](const Atom& atom) { return Dim(atom.slot == slot ? step : 0); };
    return flatten(substitute_all(indices, at), shape);
  };
  const Dim step = offset_at(1) - offset_at(0);
  return std::max(request.typical(step), request.typical(-step));
}

std::int64_t step_along(const Context& context, const Expr& read, int slot) {
  const Source& source = read.sources[0];
  return read.inputs.empty() ? step_along(context.request, source.indices, source.node->shape, slot) : 0;
}

Dim Addressing::stride(int index, int axis) const {
  const Buffer& buffer = context_.memory[index];
  const bool is_last = axis + 1 == std::ssize(buffer.shape);
  const bool is_given = fast_ ? buffer.allows_pitch() && !is_last : buffer.is_callers();
  if (!is_given) return product(std::span(buffer.shape).subspan(axis + 1));
  const Dim given = size_symbol(buffer.slot + 1 + axis, buffer.name + "_stride" + std::to_string(axis),
                                {-Interval::unbounded, Interval::unbounded});
  return fast_ ? given / per_vector(buffer.dtype) * per_vector(buffer.dtype) : given;
}

Dim Addressing::offset(int buffer, const Indices& indices) const {
  const Buffer& target = context_.memory[buffer];
  if (fast_ ? !target.allows_pitch() : !target.is_callers()) return flatten(indices, target.shape);
  Dim total = 0;
  for (int axis = 0; axis < std::ssize(indices); ++axis) {
    if (target.shape[axis] != 1) total = total + indices[axis] * stride(buffer, axis);
  }
  return total;
}

std::int64_t Addressing::alignment(int index, const Dim& offset) const {
  const Buffer& buffer = context_.memory[index];
  return fast_ || !buffer.is_callers() ? std::gcd(known_divisor(offset), per_vector(buffer.dtype)) : 1;
}

bool Addressing::is_stream(int buffer, const Dim& elements) const {
  return 4 * context_.request.typical(product(context_.memory[buffer].shape)) >=
         context_.request.typical(elements);
}

std::vector<Access> Addressing::streams(const Exprs& roots, const std::vector<Store>& stores,
                                        const Dim& elements) const {
  std::vector<Access> accesses;
  const auto add = [&](int buffer, const Indices& indices) {
    if (is_stream(buffer, elements)) accesses.push_back({buffer, offset(buffer, indices), indices});
  };
  for (const Expr* x : post_order(roots)) {
    for (const Source& source : x->sources) add(context_.memory.buffer_of(source.node), source.indices);
  }
  for (const Store& store : stores) add(store.buffer, store.indices);
  return accesses;
}

std::int64_t Addressing::full_width(const std::vector<Access>& accesses) const {
  std::int64_t widest = accesses.empty() ? 4 : 1;
  std::int64_t limit = vector_bytes;
  for (const Access& access : accesses) {
    const std::int64_t own = per_vector(context_.memory[access.buffer].dtype);
    widest = std::max(widest, own);
    limit = std::min(limit, 2 * own);
  }
  return std::min(widest, limit);
}

std::int64_t Addressing::vector_width(const std::vector<Access>& accesses, int along, const Dim& extent,
                                      std::int64_t multiple) const {
  std::int64_t width = std::gcd(full_width(accesses), multiple);
  const auto is_vector = [&](const Access& access) {
    const Dim index = index_symbol(slot::first_variable, "vector", ceil_div(extent, width)) * width +
                      index_symbol(slot::element, "e", width);
    const auto linear = linear_in_index(substitute(access.offset, along, index), slot::element);
    if (!linear || (linear->slope != 0 && linear->slope != 1 && linear->slope != -1)) return false;
    const Dim lowest = linear->slope == -1 ? linear->rest - (width - 1) : linear->rest;
    return linear->slope == 0 || alignment(access.buffer, lowest) >=
                                     std::min(width, per_vector(context_.memory[access.buffer].dtype));
  };
  while (width > 1 && !std::ranges::all_of(accesses, is_vector)) width /= 2;
  return width;
}

}  // namespace kerf::codegen
