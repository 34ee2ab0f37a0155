#include "codegen/schedule/schedule.hpp"

#include <algorithm>

#include "codegen/families/family.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
using namespace dsl;

Layout Layout::along(const Dim& length) const {
  if (!shrinks) return *this;
  const std::int64_t needed = divide_up(std::max<std::int64_t>(range_of(length).high, 1), team);
  Layout own = *this;
  own.elements = std::min(elements, power_at_least(needed));
  own.runs = static_cast<int>(divide_up(needed, own.elements));
  return own;
}

bool loads_for_stores_late(const Group& group) {
  return !group.family->owns_rows && !group.is_wide() && !group.stages.empty();
}

int channels_held(const Group& group, const Layout& layout, const Dim& channels) {
  return group.is_wide() ? layout.channels : std::max(static_cast<int>(known(channels.constant())), 1);
}

std::int64_t state_words(const Group& group, const Layout& layout, const Batch& batch) {
  std::int64_t words = 0;
  std::int64_t alignment = 1;
  for (const Stage* stage : batch.stages) {
    for (const Node* value : stage->node->values()) {
      const std::int64_t own = words_of(value->dtype);
      words = divide_up(words, own) * own + own * channels_held(group, layout, stage->extents.channels);
      alignment = std::max(alignment, own);
    }
  }
  return divide_up(words, alignment) * alignment;
}

bool needs_segment_ids(const ExprPool& pool, const Group& group) {
  const auto is_per_segment = [](const GroupStore& store) {
    return store.per_total_of && store.per_total_of->is_ragged();
  };
  return std::ranges::any_of(group.stores, is_per_segment) || uses_fact(pool, group, SegmentFact::id);
}

}  // namespace kerf::codegen
