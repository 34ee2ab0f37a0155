#include "codegen/families/loop/running_maximum.hpp"

#include <algorithm>

#include "codegen/fuse/locality.hpp"
#include "codegen/ir/fold.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

const Expr* unconverted(const Expr* x) { return x->is(Function::convert) ? unconverted(x->operands[0]) : x; }

/// An element reads its segment's total only if `0 <= id && id < count`, which holds throughout a walk.
const Expr* without_test_of_id(const Group& group, const Expr* x) {
  if (!x->is(Function::where) || !x->operands[0]->is(Function::bit_and)) return x;
  const Expr* low = x->operands[0]->operands[0];
  const Expr* high = x->operands[0]->operands[1];
  if (!low->is(Function::less_equal) || !high->is(Function::less)) return x;
  const Expr* id = unconverted(high->operands[0]);
  const bool tests_id = id->kind == ExprKind::held && id->node->op == Op::membership &&
                        id->node->fact == SegmentFact::id && low->operands[1] == high->operands[0] &&
                        as_index(*low->operands[0]) == Dim(0) &&
                        as_index(*high->operands[1]) == group.segment_count;
  return tests_id ? x->operands[1] : x;
}

/// Whether each thread accumulates a total of this kind by itself until the walk ends.
bool accumulates(const std::vector<Batch>& batches, const Stage& stage, MonoidKind kind) {
  const Batch& batch = *std::ranges::find_if(
      batches, [&](const Batch& one) { return std::ranges::count(one.stages, &stage) > 0; });
  return batch.kind == BatchKind::total && batch.commutes() && stage.node->collective.kind == kind &&
         stage.operands.size() == 1 && stage.operands[0]->dtype == f32;
}

}  // namespace

const Expr* running_maximum_of(const Group& group, const std::vector<Batch>& batches, const Stage& sum) {
  if (!accumulates(batches, sum, MonoidKind::sum) || !sum.operands[0]->is(Function::exp)) return nullptr;
  const Expr* difference = sum.operands[0]->operands[0];
  if (!difference->is(Function::subtract) && !difference->is(Function::excess)) return nullptr;
  const Expr* top = without_test_of_id(group, difference->operands[1]);
  const Stage* maximum = top->kind == ExprKind::held ? stage_of(group, top->node) : nullptr;
  const bool is_its_own = maximum && accumulates(batches, *maximum, MonoidKind::maximum) &&
                          maximum->operands[0] == difference->operands[0] &&
                          maximum->extents.length == sum.extents.length &&
                          maximum->extents.channels == sum.extents.channels &&
                          top->dims[0] == channel_symbol(sum.extents.channels);
  return is_its_own ? top : nullptr;
}

}  // namespace kerf::codegen
