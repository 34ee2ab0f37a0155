#include "dsl/ir/node_check.hpp"

#include "dsl/ir/print.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/text.hpp"

namespace kerf::dsl {
std::size_t Conditions::Hash::operator()(const Dim& amount) const { return hash(amount); }

void Conditions::take_as_given(const Dim& amount, bool is_zero) {
  given_[is_zero].insert(amount);
  if (is_zero) given_[is_zero].insert(-amount);
}

void Conditions::require(const Dim& amount, bool is_zero, const Node& node, std::string_view what) {
  if (const auto constant = amount.constant()) {
    NodeCheck::that(is_zero ? *constant == 0 : *constant >= 0, what);
    return;
  }
  if (!seen_[is_zero].insert(amount).second || (!is_zero && proves_nonnegative(amount))) return;
  NodeCheck::that(is_zero ? may_equal(amount, 0) : !proves_less(amount, 0), what);
  unproved_.push_back(
      {.op = Op::assume,
       .condition = is_zero ? Condition::zero : Condition::nonnegative,
       .dims = {amount},
       .text = fmt::format("the graph file's node {} ({}) needs {}", node.id, describe(node), what)});
}

std::vector<Node> Conditions::unproved() const {
  std::vector<Node> left = unproved_;
  std::erase_if(left, [&](const Node& node) {
    return given_[node.condition == Condition::zero].contains(node.dims[0]);
  });
  return left;
}

void NodeCheck::operand_count(std::size_t count) const {
  if (node.operands.size() != count)
    fail("it takes {}, but has {}", counted(count, "operand"), node.operands.size());
}

void NodeCheck::size_count(std::size_t count) const {
  if (node.dims.size() != count) fail("it takes {}, but has {}", counted(count, "size"), node.dims.size());
}

void NodeCheck::axis_of(const Shape& shape) const { resolve_axis(node.axis, static_cast<int>(shape.size())); }

void NodeCheck::operand_is(std::size_t index, DType type, const Shape& shape) const {
  if (operand(index).dtype == type && operand(index).shape == shape) return;
  fail("operand {} is {}, but should be {}", index, type_text(operand(index).dtype, operand(index).shape),
       type_text(type, shape));
}

void NodeCheck::result_is(DType type, const Shape& shape) const {
  if (node.dtype != type || node.shape != shape)
    fail("it is given as {}, but would be {}", type_text(node.dtype, node.shape), type_text(type, shape));
}

void NodeCheck::valid_shape() const {
  if (node.rank() > max_rank) fail("a shape has rank {}, and the limit is {}", node.rank(), max_rank);
  if (!node.operands.empty() && operand(0).shape == node.shape) return;
  for (const Dim& size : node.shape) nonnegative(size, "a shape with no negative size");
  try {
    bounded_product(node.shape) * 8;
  } catch (const GraphError&) {
    fail("a tensor of shape {} does not fit in memory", to_string(node.shape));
  }
}

}  // namespace kerf::dsl
