#include "codegen/lower/narrow_counts.hpp"

#include <algorithm>

#include "dsl/ops/build.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

bool is_short_count(const Node* node) {
  if (!node->is_collective() || node->collective.kind != MonoidKind::sum || node->dtype != i64) return false;
  const Node& counted = *node->values()[0];
  return counted.is(Function::convert) && counted.operands[0]->dtype == boolean &&
         range_of(counted.shape[node->axis]).high <= INT32_MAX;
}

}  // namespace

GraphRef narrow_counts(const GraphRef& graph) {
  if (std::ranges::none_of(graph->live_nodes(), is_short_count)) return graph;
  return rewrite(*graph, [](const GraphRef& target, const Node& old, Node node) {
    if (node.op == Op::part && is_short_count(old.operands[0])) {
      node.dtype = i32;
      return adopt(target, convert(value_of(target, target->intern(std::move(node))), i64));
    }
    if (is_short_count(&old)) {
      const auto parameter = [&](int index) {
        return target->intern({.op = Op::parameter, .dtype = i32, .index = index});
      };
      node.dtype = i32;
      node.operands[0] = adopt(target, convert(value_of(target, node.operands[0]->operands[0]), i32));
      node.operands[1] = adopt(target, literal({}, i32));
      node.operands[2] = target->intern({.op = Op::pointwise,
                                         .dtype = i32,
                                         .operands = {parameter(0), parameter(1)},
                                         .function = Function::add});
    }
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
