#include "codegen/fuse/invert.hpp"

#include <algorithm>

#include "codegen/ir/expr.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// One digit of a mixed-radix number: an axis, counted backwards if `flipped`, times its stride.
struct Digit {
  int axis;
  Dim stride;
  bool flipped;
};

bool solve(const Shape& box, const Equation& equation, Inverse& inverse) {
  std::vector<Digit> digits;
  Dim base = equation.read;
  for (int axis = 0; axis < std::ssize(box); ++axis) {
    const auto linear = linear_in_index(base, axis);
    if (!linear || has_index(linear->slope)) return false;
    if (linear->slope == 0) continue;
    const bool flipped = !proves_nonnegative(linear->slope);
    if (inverse.axes[axis] || (flipped && !proves_nonnegative(-linear->slope))) return false;
    digits.push_back({axis, flipped ? -linear->slope : linear->slope, flipped});
    base = linear->rest + (flipped ? linear->slope * (box[axis] - 1) : 0);
  }
  if (has_index(base)) return false;

  Dim rest = equation.place - base;
  add_condition(inverse.guard, rest);
  while (!digits.empty()) {
    const auto outweighs_others = [&](const Digit& digit) {
      Dim others = 0;
      for (const Digit& other : digits)
        others = others + (&other == &digit ? 0 : other.stride * (box[other.axis] - 1));
      return proves_less(others, digit.stride);
    };
    const auto top = std::ranges::find_if(digits, outweighs_others);
    if (top == digits.end()) return false;
    const Dim value = rest / top->stride;
    const Dim last = box[top->axis] - 1;
    add_condition(inverse.guard, last - value);
    inverse.axes[top->axis] = top->flipped ? last - value : value;
    // A stride of 0 is that of an empty box, which the guard must then exclude.
    add_condition(inverse.guard, top->stride - 1);
    rest = rest % top->stride;
    digits.erase(top);
  }
  add_condition(inverse.guard, -rest);
  return true;
}

/// Whole axes in row-major order. That needs no proof about the strides, which there may not be: a size such
/// as N - 1 is nonnegative only by a condition of the run.
bool solve_dense(const Shape& box, const Equation& equation, Inverse& inverse) {
  Shape used = box;
  for (int axis = 0; axis < std::ssize(box); ++axis) {
    if (!uses_index(equation.read, axis)) used[axis] = 1;
    if (used[axis] != 1 && inverse.axes[axis]) return false;
  }
  if (equation.read != flatten(axis_symbols(used), used)) return false;
  const Indices indices = unflatten(equation.place, used);
  for (int axis = 0; axis < std::ssize(box); ++axis) {
    if (used[axis] != 1) inverse.axes[axis] = indices[axis];
  }
  add_condition(inverse.guard, equation.place);
  add_condition(inverse.guard, product(used) - 1 - equation.place);
  return true;
}

}  // namespace

std::optional<Inverse> invert(const Shape& box, const std::vector<Equation>& equations) {
  Inverse inverse{std::vector<std::optional<Dim>>(box.size()), {}};
  for (const Equation& equation : equations) {
    if (Inverse extended = inverse; solve(box, equation, extended)) {
      inverse = std::move(extended);
    } else if (!solve_dense(box, equation, inverse)) {
      return std::nullopt;
    }
  }
  return inverse;
}

}  // namespace kerf::codegen
