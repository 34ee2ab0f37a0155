#include "codegen/passes/radix_passes.hpp"

#include "dsl/symbolic/polynomial.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::int64_t least_span = 4096;
constexpr std::int64_t small_span = 200;
/// Each block sums the counts of all the spans of its row.
constexpr std::int64_t max_spans = 512;

}  // namespace

std::vector<RadixStep> plan_radix_sort(const Node& sort, int first, const Request& request, Memory& memory) {
  const Node& keys = *sort.operands[0];
  const Dim rows = product(std::span(sort.shape).first(sort.axis));
  const Dim& length = sort.shape.back();
  const Dim spans = min(length / (request.small_tiles ? small_span : least_span) + 1, max_spans);
  // A row of one span is counted by the block that moves it, so short rows need no counts in memory.
  const Dim counted = spans * min(spans - 1, 1);
  const int bits = 8 * static_cast<int>(size_of(keys.dtype));

  std::vector<RadixStep> steps;
  int from_keys = memory.buffer_of(&keys);
  int from_labels = -1;
  for (int shift = 0; shift < bits; shift += 8) {
    RadixStep step{.moves = false,
                   .shift = shift,
                   .level = first++,
                   .rows = rows,
                   .length = length,
                   .spans = counted,
                   .keys = from_keys,
                   .labels = from_labels,
                   .counts = memory.add_workspace("counts", sort.dtype, {rows, counted, radix_threads})};
    if (counted != 0) steps.push_back(step);
    step.moves = true;
    step.level = first++;
    step.spans = spans;
    if (shift + 8 < bits) from_keys = step.moved_keys = memory.add_workspace("keys", keys.dtype, sort.shape);
    from_labels = step.moved_labels = memory.add_workspace("order", sort.dtype, sort.shape);
    steps.push_back(step);
  }
  memory.assign(&sort, from_labels);
  return steps;
}

}  // namespace kerf::codegen
