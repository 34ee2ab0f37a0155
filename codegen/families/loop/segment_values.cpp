#include "codegen/families/loop/segment_values.hpp"

#include <algorithm>

#include "codegen/fuse/locality.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

struct Variation {
  bool by_segment = false;
  bool by_element = false;
  Dim channels = 1;
  int last_batch = -1;
};

/// Apart from that of its inputs.
Variation own_variation(const Group& group, const std::vector<Batch>& batches, const Expr& x) {
  // What a check finds is no value, and so cannot be handed on.
  Variation own{.by_element = x.kind == ExprKind::finding || x.kind == ExprKind::buffered};
  if (x.kind == ExprKind::held) {
    const Stage* stage = stage_of(group, x.node);
    own.by_segment = stage ? stage->gives_totals() : x.node->fact == SegmentFact::id;
    own.by_element = !own.by_segment;
    if (stage) own.last_batch = batch_of(batches, x.node);
  }
  for (const Dim& dim : all_dims(x)) {
    for_each_index(dim, [&](const Atom& atom) {
      own.by_element |= atom.slot == slot::position;
      if (atom.slot == slot::channel) own.channels = atom.right;
    });
  }
  return own;
}

}  // namespace

std::vector<SegmentValue> segment_values(const ExprPool& pool, const Group& group,
                                         const std::vector<Batch>& batches) {
  Group of_elements = group;
  std::erase_if(of_elements.stores, [](const GroupStore& placed) { return placed.per_total_of; });
  Exprs needed = roots_of(pool, of_elements);
  const Exprs all = post_order(needed);
  std::unordered_map<const Expr*, Variation> variations;
  for (const Expr* x : all) {
    Variation own = own_variation(group, batches, *x);
    for (const Expr* input : x->inputs) {
      const Variation& more = variations[input];
      own = {own.by_segment || more.by_segment, own.by_element || more.by_element,
             own.channels == 1 ? more.channels : own.channels, std::max(own.last_batch, more.last_batch)};
    }
    variations[x] = own;
    if (own.by_element) needed.insert(needed.end(), x->inputs.begin(), x->inputs.end());
  }
  std::vector<SegmentValue> values;
  for (const Expr* x : all) {
    const Variation& own = variations[x];
    if (own.by_segment && !own.by_element && std::ranges::count(needed, x) > 0)
      values.push_back({x, own.channels, own.last_batch});
  }
  return values;
}

}  // namespace kerf::codegen
