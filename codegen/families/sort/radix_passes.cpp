#include "codegen/families/sort/sort_steps.hpp"

#include "dsl/symbolic/polynomial.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// How a row is shared out. A span of `least_span` keys fits one tile, of `rounds` keys for each thread.
struct Spans {
  int rounds;
  std::int64_t least_span;
  /// Each block sums the counts of all the spans of its row.
  std::int64_t most;
};

/// A tile takes up to 32 KB of shared memory. The larger it is, the more neighbours it writes for each digit.
Spans spans_for(const Node& sort, const Request& request) {
  if (request.small_tiles) return {.rounds = 2, .least_span = 200, .most = 3};
  const bool is_large = request.typical(product(sort.shape)) >= request.policy().sort.fewest_for_large_tiles;
  const int rounds = (sort.dtype == i32 && sort.operands[0]->dtype == i32 ? 16 : 8) * (is_large ? 2 : 1);
  return {.rounds = rounds,
          .least_span = std::int64_t{rounds} * sort_threads,
          .most = std::int64_t{request.target->multiprocessors} * request.policy().sort.radix_blocks};
}

}  // namespace

std::vector<SortStep> plan_radix_sort(const Node& sort, int first, const Request& request, Memory& memory) {
  const Node& keys = *sort.operands[0];
  const Dim rows = product(std::span(sort.shape).first(sort.axis));
  const Dim& length = sort.shape.back();
  const auto [rounds, least_span, most] = spans_for(sort, request);
  const Dim spans = min(max(ceil_div(length, least_span), 1), most);
  // A row of one span is one tile, which needs no counts.
  const Dim counted = spans * min(spans - 1, 1);
  const int bits = 8 * static_cast<int>(size_of(keys.dtype));

  std::vector<SortStep> steps;
  int from_keys = memory.buffer_of(&keys);
  int from_labels = -1;
  const bool moves_floats = sort.index == 1;
  for (int shift = sort.spare_bits / 8 * 8; shift < bits; shift += 8) {
    RadixStep step{.sort = &sort,
                   .moves = false,
                   .shift = shift,
                   .rounds = rounds,
                   .rows = rows,
                   .length = length,
                   .spans = counted,
                   .keys = from_keys,
                   .labels = from_labels,
                   .counts = memory.add_workspace("counts", sort.dtype, {rows, counted, sort_threads})};
    if (counted != 0) steps.push_back({first++, step, {step.keys}, {step.counts}});
    step.moves = true;
    step.spans = spans;
    if (moves_floats || shift + 8 < bits)
      from_keys = step.moved_keys = memory.add_workspace("keys", keys.dtype, sort.shape);
    if (!moves_floats)
      from_labels = step.moved_labels = memory.add_workspace("order", sort.dtype, sort.shape);
    steps.push_back(
        {first++, step, {step.keys, step.labels, step.counts}, {step.moved_keys, step.moved_labels}});
  }
  memory.assign(&sort, moves_floats ? from_keys : from_labels);
  return steps;
}

}  // namespace kerf::codegen
