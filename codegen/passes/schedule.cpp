#include "codegen/passes/schedule.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/addressing.hpp"
#include "codegen/passes/locality.hpp"
#include "codegen/passes/selection.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Heads are one bit for each slot of a thread.
constexpr int max_slots = 64;
/// The unrolled ops of one thread, which decide the compile time.
constexpr std::int64_t max_unrolled_ops = 3072;
/// The shared memory for the segment ids of a tile holds this many.
constexpr int max_positions_with_ids = 4096;

/// Each warp and channel lane has a state in shared memory.
constexpr std::int64_t max_wide_state_words = 32;

int power_at_least(std::int64_t x) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(x, 1, 1 << 30))));
}
int power_at_most(std::int64_t x) {
  return static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(x, 1, 1 << 30))));
}
std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
std::int64_t words_of(DType type) { return size_of(type) == 8 ? 2 : 1; }

/// What one position costs a thread, and the accesses that decide its vectors.
class Demand {
 public:
  Demand(const Context& context, const Group& group)
      : context_(context), group_(group), fast_(context, true) {
    std::vector<Store> stores;
    Exprs roots = group.key ? Exprs{group.key} : Exprs{};
    for (const Stage& stage : group.stages)
      roots.insert(roots.end(), stage.operands.begin(), stage.operands.end());
    const Exprs of_stages = post_order(roots);
    for (const GroupStore& placed : group.stores) {
      if (!placed.per_total_of) stores.push_back(placed.store);
    }
    for (const Expr* root : roots_of(context.pool, stores)) roots.push_back(root);
    exprs_ = post_order(roots);
    early_ = loads_for_stores_late(group) ? of_stages.size() : exprs_.size();
    streams_ =
        fast_.streams(roots, stores, group.extents.rows * group.extents.length * group.extents.channels);
    if (group.is_wide())
      std::erase_if(streams_, [](const Access& access) { return !uses_index(access.offset, slot::channel); });
  }

  int full_width() const { return static_cast<int>(std::min<std::int64_t>(fast_.full_width(streams_), 8)); }
  int channel_width() const {
    const Dim& channels = group_.extents.channels;
    return static_cast<int>(
        fast_.vector_width(streams_, slot::channel, channels, std::gcd(known_divisor(channels), 8)));
  }

  /// The slots that a thread can hold within about this many registers.
  int slots_within(std::int64_t registers, const Layout& layout) const {
    const std::int64_t ops =
        std::ssize(exprs_) * (group_.is_wide() ? layout.channels : 1) + 4 * state(layout, false);
    return std::min(power_at_most(std::min(context_.request.varied(registers) / words(layout),
                                           max_unrolled_ops / std::max<std::int64_t>(ops, 1))),
                    max_slots);
  }

  std::int64_t all_state(const Layout& layout) const {
    std::int64_t words = 0;
    for (const Batch& batch : make_batches(group_)) words += state_words(group_, layout, batch);
    return words;
  }

 private:
  std::int64_t state(const Layout& layout, bool later_phases_only) const {
    std::int64_t words = 0;
    for (const Batch& batch : make_batches(group_)) {
      if (batch.kind == BatchKind::scan && (batch.phase() > 0 || !later_phases_only))
        words += state_words(group_, layout, batch);
    }
    return words;
  }

  /// The first phase's state takes the place of what it was computed from.
  std::int64_t words(const Layout& layout) const {
    const std::int64_t loaded = words_read(std::span(exprs_).first(early_), layout);
    const std::int64_t late = words_read(std::span(exprs_).subspan(early_), layout);
    return std::max({loaded, state(layout, false), (loaded + state(layout, true) + 1) / 2, late + 1});
  }

  std::int64_t words_read(std::span<const Expr* const> exprs, const Layout& layout) const {
    std::int64_t loaded = 0;
    for (const Expr* x : exprs) {
      if (x->kind != ExprKind::read || !fast_.is_stream(context_.memory.buffer_of(x->sources[0].node),
                                                        group_.extents.rows * group_.extents.length))
        continue;
      if (x->is_late && group_.family == Family::row) continue;  // The row itself is no longer held by then.
      std::int64_t copies = 1;
      for (const Dim& index : x->sources[0].indices) {
        for_each_symbol(index, [&](const Atom& atom) {
          if (atom.kind == AtomKind::index && atom.slot == slot::channel)
            copies = channels_held(group_, layout, atom.right);
        });
      }
      loaded += divide_up(copies * static_cast<std::int64_t>(size_of(x->dtype)), 4);
    }
    return loaded;
  }

  const Context& context_;
  const Group& group_;
  Addressing fast_;
  Exprs exprs_;
  /// How many of them come before the stages.
  std::size_t early_ = 0;
  std::vector<Access> streams_;
};

Layout column_layout(const Group& group, const Demand& demand) {
  Layout layout{.elements = static_cast<int>(longest_row(group)), .channels = demand.channel_width()};
  while (layout.channels > 1 && demand.slots_within(64, layout) < layout.elements) layout.channels /= 2;
  return layout;
}

/// Whether a scan's result is taken from registers by a stage or store of another length.
bool shares_slots_across_lengths(const ExprPool& pool, const Group& group) {
  const auto crosses = [](const Exprs& roots, const Extents& own) {
    return std::ranges::any_of(post_order(roots), [&](const Expr* x) {
      const Node* scan = x->kind == ExprKind::held ? x->node->operands[0] : nullptr;
      return scan && scan->op == Op::scan && scan->shape[scan->axis] != own.length;
    });
  };
  return std::ranges::any_of(group.stages,
                             [&](const Stage& stage) { return crosses(stage.operands, stage.extents); }) ||
         std::ranges::any_of(group.stores, [&](const GroupStore& placed) {
           return crosses(roots_of(pool, placed.store), placed.extents);
         });
}

Layout row_layout(const Context& context, const Group& group, const Demand& demand) {
  const std::int64_t longest = longest_row(group);
  const std::int64_t winners = most_winners(group);
  Layout layout{.elements = demand.full_width(),
                .shrinks = winners > 0 && !shares_slots_across_lengths(context.pool, group)};
  std::int64_t multiple = 0;
  for (const Stage& stage : group.stages) {
    if (!layout.shrinks || range_of(stage.extents.length).high == longest)
      multiple = std::gcd(multiple, known_divisor(stage.extents.length));
  }
  // Without vectors, single elements coalesce best. A scan still wants runs, which save it shuffles.
  const bool scans = std::ranges::any_of(make_batches(group),
                                         [](const Batch& batch) { return batch.kind == BatchKind::scan; });
  if (multiple % layout.elements != 0)
    layout.elements = scans ? 4 : static_cast<int>(std::gcd(multiple, layout.elements));
  if (longest <= 4) layout.elements = static_cast<int>(longest);

  const std::int64_t vectors = divide_up(longest, layout.elements);
  const int most_runs = std::max(demand.slots_within(32, layout) / layout.elements, 2);
  // Eight lanes of vectors fill a cache line.
  layout.team = std::max(power_at_least(divide_up(vectors, most_runs)),
                         std::min(power_at_least(vectors), 32 / std::min(layout.elements, 4)));
  // A selection finds its bound fastest with two threads for each winner.
  layout.team = std::max(layout.team, power_at_least(std::min(2 * winners, vectors)));
  const std::int64_t rows = context.request.typical(group.extents.rows);
  while (layout.team < vectors && rows * layout.team < saturating_threads / 2 && layout.team < 512)
    layout.team *= 2;
  layout.team = std::min(layout.team, 512);
  // The warps of a selection meet at barriers whose number depends on their row.
  layout.threads = winners > 0 && layout.team > warp_size ? layout.team : std::max(layout.team, 128);
  while (row_buffer_bytes(group) * (layout.threads / layout.team) > max_row_buffer_bytes) {
    if (layout.threads > warp_size) {
      layout.threads /= 2;
    } else {
      layout.team *= 2;
    }
  }
  layout.runs = static_cast<int>(divide_up(vectors, layout.team));
  return layout;
}

bool stores_elements(const Group& group) {
  return std::ranges::any_of(group.stores, [](const GroupStore& store) { return !store.per_total_of; });
}

Layout wide_tile_layout(const Context& context, const Group& group, const Demand& demand) {
  const std::int64_t channels = context.request.typical(group.extents.channels);
  Layout layout{.threads = context.request.small_tiles ? 64 : 256, .channels = demand.channel_width()};
  if (layout.channels == 1) {
    layout.channels = 4;
    layout.channels_adjoin = false;
  }
  while (layout.channels > 1 &&
         (demand.slots_within(64, layout) < 4 || demand.all_state(layout) > max_wide_state_words))
    layout.channels /= 2;
  layout.channel_lanes = std::min(power_at_least(divide_up(channels, layout.channels)), 8);
  layout.team = layout.threads / layout.channel_lanes;
  layout.elements = context.request.small_tiles ? 2 : std::min(demand.slots_within(72, layout), 16);
  // A tile that only reduces keeps nothing, so it can be as long as its segment ids allow.
  const std::vector<Batch> batches = make_batches(group);
  layout.streams =
      batches.size() == 1 && batches[0].kind == BatchKind::walk && !stores_elements(group) && !group.key;
  if (layout.streams) {
    layout.elements = std::min(layout.elements, 4);
    const std::int64_t threads =
        context.request.typical(group.extents.rows * group.extents.length * group.extents.channels) /
        layout.channels / layout.elements;
    layout.runs = context.request.small_tiles
                      ? 2
                      : power_at_most(std::min<std::int64_t>({max_slots / layout.elements,
                                                              max_positions_with_ids / layout.positions(),
                                                              threads / saturating_threads}));
  }
  return layout;
}

Layout tile_layout(const Context& context, const Group& group, const Demand& demand) {
  if (context.request.small_tiles) return {.threads = 64, .team = 64, .elements = 4};
  Layout layout{.threads = 128, .team = 128, .elements = std::max(demand.full_width(), 4)};
  const Dim positions = group.extents.rows * group.extents.length;
  const std::int64_t typical = context.request.typical(positions);
  // Short segments keep a tile busy with their heads, which smaller tiles overlap better.
  const bool is_short =
      is_counted(group.form) && typical < 128 * context.request.typical(group.segment_count);
  int slots = demand.slots_within(is_short && !needs_segment_ids(context.pool, group) ? 40 : 64, layout);
  if (needs_segment_ids(context.pool, group))
    slots = std::min(slots, max_positions_with_ids / layout.threads);
  // Long runs save shuffles. Only stores need them short, since the cache makes up for scattered loads.
  if (!stores_elements(group) && is_counted(group.form)) layout.elements = 8;
  layout.elements = std::min(layout.elements, std::max(slots, 2));
  layout.runs = std::max(slots / layout.elements, 1);
  // One tile needs no carry at all. Failing that, a small job needs enough tiles to spread out.
  const std::int64_t most = range_of(positions).high;
  const bool is_one_tile = most <= layout.positions();
  while (layout.runs > 1 &&
         (is_one_tile ? 2 * most <= layout.positions()
                      : layout.runs > 2 && typical / layout.slots() < saturating_threads / 4)) {
    layout.runs /= 2;
  }
  return layout;
}

}  // namespace

Layout Layout::along(const Dim& length) const {
  if (!shrinks) return *this;
  const std::int64_t needed = divide_up(std::max<std::int64_t>(range_of(length).high, 1), team);
  Layout own = *this;
  own.elements = std::min(elements, power_at_least(needed));
  own.runs = static_cast<int>(divide_up(needed, own.elements));
  return own;
}

Layout choose_layout(const Context& context, const Group& group) {
  const Demand demand(context, group);
  if (group.family == Family::row)
    return group.is_wide() ? column_layout(group, demand) : row_layout(context, group, demand);
  return group.is_wide() ? wide_tile_layout(context, group, demand) : tile_layout(context, group, demand);
}

bool loads_for_stores_late(const Group& group) {
  return group.family == Family::tile && !group.is_wide() && !group.stages.empty();
}

std::vector<Batch> make_batches(const Group& group) {
  const bool is_one_row = group.form == SegmentForm::dense && group.extents.rows == 1;
  std::vector<Batch> batches;
  for (const Stage& stage : group.stages) {
    const Collective& mode = stage.node->collective;
    const bool is_total = group.family == Family::row || is_one_row || stage.is_whole;
    const Batch own{{&stage},
                    stage.node->op == Op::scan    ? BatchKind::scan
                    : stage.node->op == Op::least ? BatchKind::select
                    : is_total                    ? BatchKind::total
                                                  : BatchKind::walk};
    const auto same = std::ranges::find_if(batches, [&](const Batch& batch) {
      return own.kind != BatchKind::select && batch.phase() == own.phase() && batch.kind == own.kind &&
             batch.mode().exclusive == mode.exclusive && batch.mode().reverse == mode.reverse &&
             batch.stages[0]->extents.length == stage.extents.length;
    });
    (same == batches.end() ? batches.emplace_back(Batch{{}, own.kind}) : *same).stages.push_back(&stage);
  }
  std::ranges::stable_sort(batches, {}, &Batch::phase);
  return batches;
}

int channels_held(const Group& group, const Layout& layout, const Dim& channels) {
  return group.is_wide() ? layout.channels : std::max(static_cast<int>(offset_of(channels)), 1);
}

DType state_type(DType type) { return is_float(type) ? compute_type(type) : type == i64 ? i64 : i32; }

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

Tiling make_tiling(const Group& group, const Layout& layout) {
  const Dim positions = group.extents.rows * group.extents.length;
  const Dim tiles = ceil_div(positions, layout.positions());
  const Dim slices =
      group.is_wide() ? ceil_div(group.extents.channels, layout.channels * layout.channel_lanes) : 1;
  const bool carries = !group.stages.empty() && range_of(tiles).high > 1;
  // Each level of the tree has a node for each full group of the level below.
  Tiling tiling{positions, tiles, slices, carries, tiles + tiles / (layout.lanes() - 1), {}, carries ? 1 : 0};
  for (const Batch& batch : carries ? make_batches(group) : std::vector<Batch>()) {
    tiling.tree_offsets.push_back(tiling.carry_words);
    tiling.carry_words = tiling.carry_words + slices * tiling.nodes_per_slice * layout.channel_lanes *
                                                  state_words(group, layout, batch);
  }
  return tiling;
}

bool needs_segment_ids(const ExprPool& pool, const Group& group) {
  const auto is_id = [](const Expr* x) {
    return x->kind == ExprKind::held && x->node->op == Op::membership &&
           x->node->number == static_cast<int>(SegmentFact::id);
  };
  const auto is_per_segment = [](const GroupStore& store) {
    return store.per_total_of && store.per_total_of->is_ragged();
  };
  return std::ranges::any_of(group.stores, is_per_segment) ||
         std::ranges::any_of(post_order(roots_of(pool, group)), is_id);
}

}  // namespace kerf::codegen
