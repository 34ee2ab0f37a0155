#include "codegen/families/select/selection.hpp"

#include <algorithm>
#include <bit>

#include "codegen/families/row/row_limits.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::int64_t max_few_winners = 128;

std::int64_t entry_bytes(DType key, DType label) { return 2 * std::max(bytes_of(key), bytes_of(label)); }

std::int64_t sorted_size(std::int64_t entries) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(entries)));
}

}  // namespace

DType label_type_for(const Dim& length, DType index_type) {
  return index_type == i32 || range_of(length).high <= longest_ranked_axis(i32) ? i32 : i64;
}

bool fits_selection(std::int64_t winners, DType key, DType label) {
  return sorted_size(winners) * entry_bytes(key, label) + winners * bytes_of(label) <= max_row_buffer_bytes;
}

Selection::Selection(const Node& least)
    : winners(std::max<std::int64_t>(range_of(least.shape.back()).high, 1)) {
  const Node& keys = *least.values()[0];
  const DType label = least.values()[1]->dtype;
  const std::int64_t entry = entry_bytes(keys.dtype, label);
  const std::int64_t longest = range_of(keys.shape.back()).high;
  winner_bytes = winners * bytes_of(label);
  // A bound lets up to 1.7 k random values through, and 4 k sorted ones, as a thread holds runs of four.
  const std::int64_t ample = std::max<std::int64_t>(4 * winners, 32);
  // They are read four at a time.
  const std::int64_t wanted = divide_up(std::min(ample, longest), 4) * 4;
  const std::int64_t room = sorted_size((max_row_buffer_bytes - winner_bytes) / entry + 1) / 2;
  is_many = winners > max_few_winners && longest > std::min(2 * winners, room);
  capacity = is_many ? winners : std::max(std::min(wanted, room), winners);
  const bool is_whole = longest <= capacity;
  if (is_many || is_whole) capacity = sorted_size(capacity);
  // A sort is fastest with 16 entries for each thread, and a selection with two threads for each winner.
  threads = is_whole ? capacity / 16 : 2 * winners;
  candidate_bytes = capacity * entry;
}

std::int64_t most_winners(const Group& group) {
  std::int64_t most = 0;
  for (const Stage& stage : group.stages) {
    if (stage.node->op == Op::least) most = std::max(most, Selection(*stage.node).winners);
  }
  return most;
}

std::int64_t selection_threads(const Group& group) {
  std::int64_t most = 0;
  for (const Stage& stage : group.stages) {
    if (stage.node->op == Op::least) most = std::max(most, Selection(*stage.node).threads);
  }
  return most;
}

std::int64_t selection_bytes(const Group& group) {
  std::int64_t candidates = 0;
  std::int64_t winners = 0;
  for (const Stage& stage : group.stages) {
    if (stage.node->op != Op::least) continue;
    const Selection selection(*stage.node);
    candidates = std::max(candidates, selection.candidate_bytes);
    winners += selection.winner_bytes;
  }
  return candidates + winners;
}

}  // namespace kerf::codegen
