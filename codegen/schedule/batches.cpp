#include "codegen/schedule/batches.hpp"

#include <algorithm>

#include "codegen/families/family.hpp"
#include "dsl/ir/scalar.hpp"

namespace kerf::codegen {
using namespace dsl;

bool Batch::commutes() const {
  return std::ranges::all_of(stages,
                             [](const Stage* stage) { return dsl::commutes(stage->node->collective.kind); });
}

std::vector<Batch> make_batches(const Group& group) {
  const bool is_one_row = group.form == SegmentForm::dense && group.extents.rows == 1;
  std::vector<Batch> batches;
  for (const Stage& stage : group.stages) {
    const Collective& mode = stage.node->collective;
    const bool is_total = group.family->owns_rows || is_one_row || stage.is_whole;
    const Batch own{{&stage},
                    stage.node->op == Op::scan    ? BatchKind::scan
                    : stage.node->op == Op::least ? BatchKind::select
                    : stage.is_down_columns       ? BatchKind::column
                    : stage.subrow > 0            ? BatchKind::subrow
                    : is_total                    ? BatchKind::total
                                                  : BatchKind::walk};
    const auto same = std::ranges::find_if(batches, [&](const Batch& batch) {
      return own.kind != BatchKind::select && batch.phase() == own.phase() && batch.kind == own.kind &&
             batch.mode().exclusive == mode.exclusive && batch.mode().reverse == mode.reverse &&
             batch.stages[0]->extents.length == stage.extents.length &&
             batch.stages[0]->subrow == stage.subrow;
    });
    (same == batches.end() ? batches.emplace_back(Batch{{}, own.kind}) : *same).stages.push_back(&stage);
  }
  // Later tiles wait for a tile's scans, so those must not wait for a total first.
  std::ranges::stable_sort(batches, {}, [&](const Batch& batch) {
    return std::pair(batch.phase(), !group.family->owns_rows && batch.kind == BatchKind::total);
  });
  return batches;
}

int batch_of(const std::vector<Batch>& batches, const Node* part) {
  const auto gives_it = [&](const Batch& batch) {
    return std::ranges::count(batch.stages, part->operands[0], &Stage::node) > 0;
  };
  return static_cast<int>(std::ranges::find_if(batches, gives_it) - batches.begin());
}

DType state_type(DType type) { return is_float(type) ? compute_type(type) : type == i64 ? i64 : i32; }

}  // namespace kerf::codegen
