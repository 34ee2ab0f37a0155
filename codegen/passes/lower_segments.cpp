#include "codegen/passes/lower_segments.hpp"

#include "dsl/check.hpp"
#include "dsl/ops/membership.hpp"

namespace kerf::codegen {
using namespace dsl;

GraphRef lower_segments(const GraphData& graph) {
  return rewrite(graph, [](const GraphRef& target, const Node&, Node node) {
    if (node.op == Op::expand || node.op == Op::rearrange) {
      node = {.op = Op::gather,
              .dtype = node.dtype,
              .shape = node.shape,
              .operands = {node.operands[0], node.operands[1]}};
    } else if (node.form == SegmentForm::lengths || node.form == SegmentForm::sorted_ids) {
      node.operands.back() = adopt(target, offsets_of(known(axis_of(target, node).segments)));
      node.form = SegmentForm::offsets;
    }
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
