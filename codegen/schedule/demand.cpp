#include "codegen/schedule/demand.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/families/family.hpp"
#include "codegen/fuse/locality.hpp"
#include "codegen/ir/kept_values.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The unrolled ops of one thread, which decide the compile time.
constexpr std::int64_t max_unrolled_ops = 3072;
constexpr std::int64_t ops_per_store = 4;

bool depends_on_channel(const Expr& read) {
  return std::ranges::any_of(read.sources[0].indices,
                             [](const Dim& index) { return uses_index(index, slot::channel); });
}

/// A read that does not is loaded once for the whole row.
bool depends_on_position(const Expr* read) {
  const auto has_position = [](const Dim& x) { return uses_index(x, slot::position); };
  return std::ranges::any_of(post_order({read}), [&](const Expr* x) {
    return x->kind == ExprKind::held || x->kind == ExprKind::buffered ||
           std::ranges::any_of(x->dims, has_position) ||
           std::ranges::any_of(x->sources, [&](const Source& source) {
             return std::ranges::any_of(source.indices, has_position);
           });
  });
}

}  // namespace

int power_at_least(std::int64_t x) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(x, 1, 1 << 30))));
}
int power_at_most(std::int64_t x) {
  return static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(x, 1, 1 << 30))));
}

Demand::Demand(const Context& context, const Group& group)
    : context_(context), group_(group), batches_(make_batches(group)), fast_(context, true) {
  std::vector<Store> stores;
  Exprs roots = group.key ? Exprs{group.key} : Exprs{};
  for (const Stage& stage : group.stages)
    roots.insert(roots.end(), stage.operands.begin(), stage.operands.end());
  const Exprs of_stages = post_order(roots);
  for (const GroupStore& placed : group.stores) {
    if (!placed.per_total_of && !placed.is_per_team) stores.push_back(placed.store);
  }
  for (const Expr* root : roots_of(context.pool, stores)) roots.push_back(root);
  exprs_ = post_order(roots);
  for (const Expr* x : post_order(roots_of(context.pool, stores))) {
    if (x->kind == ExprKind::read && std::ranges::count(of_stages, x) > 0) stored_reads_.push_back(x);
  }
  if (group.family->keeps_rows) {
    std::vector<Exprs> steps;
    std::ranges::transform(group.stages, std::back_inserter(steps), &Stage::operands);
    steps.push_back(roots_of(context.pool, stores));
    ExprSet varying;
    for (const Expr* x : exprs_) {
      const bool is_own = x->kind == ExprKind::read ? depends_on_position(x)
                                                    : x->kind == ExprKind::held && !is_total(x->node);
      if (is_own ||
          std::ranges::any_of(x->operands, [&](const Expr* operand) { return varying.contains(operand); }))
        varying.insert(x);
      if (x->kind == ExprKind::function)
        (varying.contains(x) ? instructions_.for_slot : instructions_.for_row) += instructions_of(x);
    }
    kept_values_ = values_to_keep(steps, context.request.policy().row.least_kept_cost, [&](const Expr* x) {
                     return varying.contains(x);
                   }).most_live;
  }
  early_ = loads_for_stores_late(group) ? of_stages.size() : exprs_.size();
  streams_ = fast_.streams(roots, stores, group.extents.rows * group.extents.length * group.extents.channels);
  if (group.is_wide())
    std::erase_if(streams_, [](const Access& access) { return !uses_index(access.offset, slot::channel); });
}

int Demand::full_width() const {
  return static_cast<int>(std::min<std::int64_t>(fast_.full_width(streams_), 8));
}
int Demand::channel_width() const {
  const Dim& channels = group_.extents.channels;
  return static_cast<int>(
      fast_.vector_width(streams_, slot::channel, channels, std::gcd(known_divisor(channels), 8)));
}

bool Demand::crosses_rows() const {
  return group_.extents.channels == 1 && std::ranges::any_of(streams_, [&](const Access& stream) {
           const auto step = [&](int slot) {
             return step_along(context_.request, stream.indices, context_.memory[stream.buffer].shape, slot);
           };
           return step(slot::row) == 1 && step(slot::position) > max_narrow_channels;
         });
}

std::int64_t Demand::widest_element() const {
  std::int64_t bytes = 0;
  for (const Access& stream : streams_)
    bytes = std::max(bytes, bytes_of(context_.memory[stream.buffer].dtype));
  return bytes;
}

int Demand::slots_within(std::int64_t registers, const Layout& layout) const {
  const std::int64_t channels = group_.is_wide() ? layout.channels : 1;
  const std::int64_t ops =
      (std::ssize(exprs_) + ops_per_store * std::ssize(group_.stores)) * channels + 4 * scan_state(layout, 0);
  // A tile that only looks segments up waits for no carry, which is what many slots make up for.
  int most = group_.stages.empty() ? std::max(16 / static_cast<int>(channels), 4) : max_slots;
  // A tile that stands in for a loop is kept small, so that it compiles quickly.
  if (context_.request.is_stand_in && !group_.family->owns_rows) {
    const int if_narrow = group_.descriptor ? 8 : 16;
    most = std::min(most, group_.is_wide() ? std::max(32 / layout.channels, 4) : if_narrow);
  }
  return std::min(power_at_most(std::min(context_.request.varied(registers) / words(layout),
                                         max_unrolled_ops / std::max<std::int64_t>(ops, 1))),
                  most);
}

std::int64_t Demand::registers(const Layout& layout) const { return words(layout) * layout.slots(); }

std::int64_t Demand::state(const Layout& layout) const {
  std::int64_t words = 0;
  for (const Batch& batch : batches_) words += state_words(group_, layout, batch);
  return words;
}

std::int64_t Demand::scan_state(const Layout& layout, int from_phase) const {
  std::int64_t words = 0;
  for (const Batch& batch : batches_) {
    if (batch.kind == BatchKind::scan && batch.phase() >= from_phase)
      words += state_words(group_, layout, batch);
  }
  return words;
}

/// The first phase's state takes the place of what it was computed from, unless a store needs that too.
std::int64_t Demand::words(const Layout& layout) const {
  const std::int64_t loaded = words_read(std::span(exprs_).first(early_), layout);
  const std::int64_t late = words_read(std::span(exprs_).subspan(early_), layout);
  const std::int64_t kept = words_read(stored_reads_, layout);
  return std::max({loaded, scan_state(layout, 0) + kept, (loaded + scan_state(layout, 1) + 1) / 2, late + 1,
                   kept_values_ * (group_.is_wide() ? layout.channels : 1)});
}

std::int64_t Demand::bytes_read(const Layout& layout) const {
  std::int64_t bytes = 0;
  for (const Expr* x : exprs_) {
    // All lanes across a wide tile share what does not depend on the channel.
    if (x->kind == ExprKind::read && (!group_.is_wide() || depends_on_channel(*x)))
      bytes += bytes_streamed(x, layout);
  }
  return bytes;
}

std::int64_t Demand::words_read(std::span<const Expr* const> exprs, const Layout& layout) const {
  std::int64_t words = 0;
  for (const Expr* x : exprs) words += divide_up(bytes_streamed(x, layout), 4);
  return words;
}

/// What one slot holds of `x`, if that reads a stream.
std::int64_t Demand::bytes_streamed(const Expr* x, const Layout& layout) const {
  if (x->kind != ExprKind::read || !fast_.is_stream(context_.memory.buffer_of(x->sources[0].node),
                                                    group_.extents.rows * group_.extents.length))
    return 0;
  if (x->is_late && group_.family->keeps_rows) return 0;  // The row itself is no longer held by then.
  if (group_.extents.length != 1 && !depends_on_position(x)) return 0;
  std::int64_t copies = 1;
  for (const Dim& index : x->sources[0].indices) {
    for_each_index(index, [&](const Atom& atom) {
      if (atom.kind == AtomKind::index && atom.slot == slot::channel)
        copies = channels_held(group_, layout, atom.right);
    });
  }
  return copies * bytes_of(x->dtype);
}

}  // namespace kerf::codegen
