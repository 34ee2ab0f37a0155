// Shapes that must agree, and the conditions that are left for each run to check.
#include <algorithm>

#include "dsl/ops/build.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/views.hpp"

namespace kerf::dsl {
namespace {

Value assume(const Value& x, Shape shape, const Dim& amount, bool is_zero, const std::string& condition) {
  const Value assumed = make({.op = Op::assume,
                              .dtype = x.dtype(),
                              .shape = std::move(shape),
                              .condition = is_zero ? Condition::zero : Condition::nonnegative,
                              .dims = {amount},
                              .text = fmt::format("{} needs {}", Call::current_op(), condition)},
                             {x});
  return with_tier(assumed, ValueAccess::tier(x));
}

}  // namespace

Value require_zero(const Value& x, const Dim& amount, const std::string& condition) {
  if (amount == 0) return x;
  if (!may_equal(amount, 0)) fail("it needs {}", condition);
  return assume(x, x.shape(), amount, true, condition);
}

Value require_nonnegative(const Value& x, const Dim& amount, const std::string& condition) {
  if (proves_nonnegative(amount)) return x;
  if (proves_less(amount, 0)) fail("it needs {}", condition);
  return assume(x, x.shape(), amount, false, condition);
}

Value require_valid_shape(Value x) {
  const Shape shape = x.shape();
  for (const Dim& size : shape) {
    if (proves_less(size, 0)) fail("the shape {} has a negative size", to_string(shape));
    if (!proves_nonnegative(size)) x = require_nonnegative(x, size, to_string(size) + " >= 0");
  }
  try {
    product(shape) * 8;
  } catch (const GraphError&) {
    fail("a tensor of shape {} does not fit in memory", to_string(shape));
  }
  return x;
}

Value conform(const Value& x, int axis, const Dim& size, std::string_view cure) {
  Shape shape = x.shape();
  const Dim own = std::exchange(shape[axis], size);
  if (own == size) return x;
  if (!may_equal(own, size)) {
    fail("axis {} of the shape {} should have size {}", axis, to_string(x.shape()), to_string(size));
  }
  return assume(x, shape, own - size, true,
                fmt::format("{} == {}{}{}", to_string(own), to_string(size), cure.empty() ? "" : "; ", cure));
}

Shape broadcast_shape(const Values& values) {
  Shape common;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Shape& shape = node_of(values[i]).shape;
    const Shape before = common;
    if (shape.size() > common.size()) common.insert(common.begin(), shape.size() - common.size(), 1);
    auto size = common.end() - std::ssize(shape);
    for (const Dim& own : shape) {
      if (own != 1 && *size != 1 && !may_equal(own, *size)) {
        fail("operand {} has shape {}, which does not broadcast against {}{}", i, to_string(shape),
             to_string(before), shape.size() == before.size() ? "" : fmt::format("; {}", cure_for_ranks));
      }
      if (*size == 1 || (own != 1 && own.constant())) *size = own;
      ++size;
    }
  }
  return common;
}

Values broadcast_all(Values values) {
  const Shape shape = broadcast_shape(values);
  for (Value& x : values) x = broadcast_to(x, shape);
  return values;
}

Value with_an_axis(const Value& x, const std::function<Value(const Value&)>& op) {
  return x.rank() > 0 ? op(x) : reshape(op(reshape(x, {1})), {});
}

}  // namespace kerf::dsl
