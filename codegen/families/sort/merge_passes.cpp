#include "codegen/families/select/selection.hpp"
#include "codegen/families/sort/sort_steps.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/polynomial.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The most tiles that one segment can reach into.
Dim most_pieces(const Node& sort, const MergeStep& step) {
  if (sort.dims.empty()) return step.tiles;
  const Dim& length = sort.dims[0];
  const std::int64_t known = length.constant().value_or(0);
  const bool is_aligned = known > 0 && (known % step.stride == 0 || step.stride % known == 0);
  return min(ceil_div(length, step.stride) + (is_aligned ? 0 : 1), step.tiles);
}

}  // namespace

std::vector<SortStep> plan_merge_sort(const Node& sort, int result, int first, const Request& request,
                                      Memory& memory) {
  const int values = memory.buffer_of(sort.operands[0]);
  const Dim& length = sort.shape.back();
  const Dim rows = sort.rank() == 1 ? 1 : sort.shape[0];
  const DType key = key_type_for(sort.operands[0]->dtype);
  const DType label = std::min(range_of(length).high, sort.step) > INT32_MAX ? i64 : i32;
  const int words = key == i32 && label == i32 ? 1 : 2;
  // A tile takes 32 KB of shared memory.
  const int held = request.small_tiles ? 2 : 16 / words;
  // Where lengths vary, a sixteenth of a tile is kept for finishing the short segments that its edge would
  // cut.
  const int stride = held * (sort.dims.empty() ? sort_threads - sort_threads / 16 : sort_threads);
  const Dim tiles = ceil_div(length, stride);
  MergeStep step{.sort = &sort,
                 .key = key,
                 .label = label,
                 .held = held,
                 .stride = stride,
                 .tiles = tiles,
                 .result = result,
                 .cuts = memory.add_workspace("cuts", i64, {rows * tiles * 4}),
                 .to = -1};
  const Dim pieces = most_pieces(sort, step);
  const std::int64_t most = std::min(range_of(pieces).high, longest_ranked_axis(label) / stride + 1);
  const auto add_pieces = [&](bool is_used) {
    return memory.add_workspace("pieces", i64, {is_used ? rows * length * words : 0});
  };
  step.to = add_pieces(most > 1);
  std::vector<SortStep> steps{
      {first, step, {values, memory.buffer_of(sort.operands[1])}, {result, step.cuts, step.to}}};
  if (most > 1) step.from = add_pieces(most > 2);
  const std::int64_t usual = request.typical(ceil_div(length, max(sort.operands[1]->shape[0] - 1, 1)));
  for (step.width = 1; step.width < most; step.width *= 2) {
    std::swap(step.from, step.to);
    step.needed = min(max(pieces - step.width, 0), 1);
    steps.push_back(
        {++first, step, {values, step.cuts, step.from}, {result, step.to}, step.width * stride >= usual});
  }
  return steps;
}

}  // namespace kerf::codegen
