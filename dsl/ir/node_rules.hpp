// One row for each op that a graph file can hold: its keys, and what building would have ensured of it.
#pragma once
#include "dsl/file/names.hpp"
#include "dsl/ir/node_check.hpp"

namespace kerf::dsl {

struct NodeRule {
  Op op;
  std::string_view name;
  void (*check)(const NodeCheck&);
  /// The op's keys among name, value, axis, function, monoid, segments and text.
  std::vector<std::string_view> keys = {};
  /// The keys of `Node::dims` and `Node::number`, if the op uses them.
  std::string_view dims_key = {};
  std::string_view number_key = {};
  /// For a number that is a choice: the words for `first_number` and those after it.
  std::vector<std::string_view> number_words = {};
  std::int64_t first_number = 0;
};

const NodeRule& rule_for(Op);
const NodeRule& rule_named(const Json& word);

}  // namespace kerf::dsl
