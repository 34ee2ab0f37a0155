// What the rules of verify.cpp are written with.
//
// Building never makes a slice that is out of range or a reshape that loses elements, but a file can hold
// one. What is false for all sizes is refused on loading, and what cannot be proved is checked at each run.
#pragma once
#include <unordered_set>

#include "dsl/ir/call.hpp"
#include "dsl/ir/node.hpp"

namespace kerf::dsl {

class Conditions {
 public:
  /// One that the graph's own nodes or inputs ensure.
  void take_as_given(const Dim& amount, bool is_zero);
  void require(const Dim& amount, bool is_zero, const Node&, std::string_view what);
  /// Those left for each run, as `assume` nodes with no operand.
  std::vector<Node> unproved() const;

 private:
  struct Hash {
    std::size_t operator()(const Dim&) const;
  };
  using Amounts = std::unordered_set<Dim, Hash>;
  /// By `is_zero`.
  Amounts given_[2];
  Amounts seen_[2];
  std::vector<Node> unproved_;
};

/// Each failure is a GraphError.
struct NodeCheck {
  const Node& node;
  Conditions& conditions;

  const Node& operand(std::size_t index) const { return *node.operands[index]; }
  static void that(bool holds, std::string_view what) {
    if (!holds) fail("it needs {}", what);
  }
  void zero(const Dim& amount, std::string_view what) const { conditions.require(amount, true, node, what); }
  void nonnegative(const Dim& amount, std::string_view what) const {
    conditions.require(amount, false, node, what);
  }

  void operand_count(std::size_t) const;
  void size_count(std::size_t) const;
  /// That the node's axis is one of this shape.
  void axis_of(const Shape&) const;
  void operand_is(std::size_t index, DType, const Shape&) const;
  void result_is(DType, const Shape&) const;
  /// That the node's shape could be that of a tensor.
  void valid_shape() const;
};

}  // namespace kerf::dsl
