// The source of a tile group.
#include <algorithm>
#include <array>

#include "codegen/emit/stages.hpp"
#include "codegen/families/tile/carry.hpp"
#include "codegen/families/tile/prefetch.hpp"
#include "codegen/families/tile/tile_family.hpp"
#include "codegen/families/tile/tile_layout.hpp"
#include "codegen/families/tile/tiling.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

class TileEmitter final : public StageEmitter {
 public:
  TileEmitter(Arguments& kernel, const ScheduledGroup& scheduled)
      : StageEmitter(kernel, scheduled),
        scheduled_(scheduled),
        tiling_(make_tiling(group_, layout_)),
        reverse_(group_.reverse.value_or(false)),
        with_ids_(needs_segment_ids(context_.pool, group_)) {}

 private:
  bool is_one_row() const { return group_.form == SegmentForm::dense && group_.extents.rows == 1; }
  bool has_bitmap() const { return !group_.key && !is_one_row(); }
  std::string size(const Dim& x) { return arguments_.size(x); }
  std::string packed_info() { return packed_rows(arguments_, context_.memory.buffer_of(group_.descriptor)); }
  std::string carry(const Batch& batch, int number) {
    return carry_of(arguments_, scheduled_, tiling_, batch, number);
  }

  Dim begin() override {
    types_.line("using Mine = Slots<Threads, {}, {}, /*Adjoin*/ {}>;", layout_.runs, layout_.elements,
                layout_.streams);
    if (regroups()) {
      types_.line("using Long = Slots<Threads, {}, long_run>;", layout_.slots() / long_run);
      shared_members_.emplace_back("Staging<Threads> staging;");
    }
    body_.predicates = only_counts(group_) || group_.stages.empty();
    if (has_bitmap()) {
      shared_members_.push_back(
          fmt::format("Boundaries<Mine, {}, {}> boundaries;", index_type(group_.segment_count), with_ids_));
      code_.add("shared.boundaries.clear();");
    }
    if (group_.form == SegmentForm::offsets) {
      code_.line("const OffsetSearch<Mine, {}> search{{{}}};", type_name(group_.descriptor->dtype),
                 arguments_.column(context_.memory.buffer_of(group_.descriptor)));
    }
    if (group_.has_gaps()) skip_spare_capacity();
    if (tiling_.carries) {
      shared_members_.emplace_back("u32 ticket;");
      code_.line("block = take_ticket({}, shared.ticket);", ticket_counter(arguments_, scheduled_));
    } else if (has_bitmap()) {
      code_.add("sync_block();");
    }
    if (group_.is_wide()) {
      code_.line("const u32 slice = modulo<u32>(block, {});", size(tiling_.slices));
      column_ =
          declare_variable(code_, 0, "column", tiling_.slices * layout_.slice_columns(),
                           fmt::format("slice * {} + Threads::channel_lane()", layout_.slice_columns()));
    }
    code_.line("const u32 step = {};",
               group_.is_wide() ? fmt::format("quotient<u32>(block, {})", size(tiling_.slices)) : "block");
    code_.line("const i64 base = i64({}) * {};", reverse_ ? size(tiling_.tiles) + " - 1 - step" : "step",
               layout_.positions());
    code_.line("const i64 left = {} - base;", size(tiling_.positions));
    code_.line("const bool whole = left >= {};", layout_.positions());
    const int run_step = layout_.streams ? 1 : layout_.lanes();
    // The number of the thread's first vector among those of all tiles.
    first_ = declare_variable(code_, 1, "first",
                              tiling_.tiles * (layout_.team * layout_.runs) - (layout_.runs - 1) * run_step,
                              fmt::format("u64(base + Mine::local(0)) / {}", layout_.elements));
    const Loops loops = loops_for(group_.extents);
    flat_ = (first_ + loops.run() * run_step) * layout_.elements + loops.element();
    body_.edge = tiling_.positions - 1 - flat_;
    if (skips_inner_gaps()) mark_boundaries();
    return tiling_.tiles * tiling_.slices;
  }

  /// Declares `used`, past which no segment reaches. Where the tiles behind it have nothing to store, as many
  /// blocks end before they take a ticket. No tile that has work waits for a later one.
  void skip_spare_capacity() {
    code_.line("const i64 used = {};",
               group_.form == SegmentForm::offsets
                   ? "search.end"
                   : fmt::format("used_end({}, {}.blocks(), {})", arguments_.pointer(group_.summary),
                                 packed_info(), size(group_.extents.length)));
    if (reverse_ || group_.stores_elements() || !group_.stages_skip_gaps()) return;
    code_.line("if (i64(quotient<u32>(block, {})) * {} >= used) return;", size(tiling_.slices),
               layout_.positions());
  }

  /// Such gaps can lie anywhere, so a tile must find them before it loads.
  bool skips_inner_gaps() const { return group_.form == SegmentForm::packed_info; }

  Placement place(const Extents& extents) override {
    Placement at{loops_for(extents), 0, flat_};
    if (group_.extents.rows != 1 && group_.extents.length != 0) {
      at.row = flat_ / group_.extents.length;
      at.position = flat_ % group_.extents.length;
    }
    at.channel = layout_.channels_adjoin ? column_ * layout_.channels + at.loops.channel()
                                         : column_ + at.loops.channel() * layout_.channel_lanes;
    if (group_.is_wide()) at.bounds = {group_.extents.channels - 1 - at.channel};
    return at;
  }

  bool has_batch(BatchKind kind) const { return std::ranges::count(batches_, kind, &Batch::kind) > 0; }
  /// Keys give their heads for short runs only, and larger blocks may lack the shared memory.
  bool regroups() const {
    const bool has_long_runs =
        layout_.slots() % long_run == 0 && layout_.elements % 4 == 0 && layout_.elements < long_run;
    return has_long_runs && has_batch(BatchKind::scan) && !group_.is_wide() && !group_.key &&
           layout_.threads <= 128;
  }
  bool needs_heads(bool reverse) const {
    return has_batch(BatchKind::scan) && reverse_ == reverse && !regroups();
  }
  /// A walk needs the slots at which it leaves a segment.
  bool walks(bool reverse) const { return has_batch(BatchKind::walk) && reverse_ == reverse; }
  bool needs_firsts() const {
    return (needs_heads(false) && !is_one_row()) || walks(true) ||
           uses_fact(context_.pool, group_, SegmentFact::first);
  }
  bool needs_lasts() const {
    return needs_heads(true) || walks(false) || uses_fact(context_.pool, group_, SegmentFact::last);
  }

  std::vector<const GroupStore*> totals_of(BatchKind kind) const {
    std::vector<const GroupStore*> totals;
    for (const Batch& batch : batches_) {
      for (const GroupStore& store : group_.stores) {
        const auto makes_it = [&](const Stage* stage) { return stage->node == store.per_total_of; };
        if (batch.kind == kind && std::ranges::any_of(batch.stages, makes_it)) totals.push_back(&store);
      }
    }
    return totals;
  }

  /// The keys of a thread's slots, then those just before and just after each of its runs.
  std::vector<Need> early_needs() override {
    if (!group_.key) return {};
    const Dim start = at_first_steps(flat_, run_loop);
    const auto need = [&](bool wanted, const Loops& loops, const Dim& position, const Guard& inside) {
      Binder bind = binder({loops, 0, position, 0, inside});
      return Need{wanted ? Exprs{bind(group_.key)} : Exprs{}, loops};
    };
    const Dim after = start + layout_.elements;
    keys_ = {need(true, {layout_.runs, layout_.elements}, flat_, {}),
             need(needs_firsts(), {layout_.runs}, max(start - 1, 0), {}),
             need(needs_lasts(), {layout_.runs}, after, {tiling_.positions - 1 - after})};
    return keys_;
  }

  void compare_keys() {
    body_.fetch(keys_);
    const std::string_view type = type_name(group_.key->dtype);
    code_.line("{} keys[{}][{}], before[{}], after[{}];", type, layout_.runs, layout_.elements, layout_.runs,
               layout_.runs);
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const auto& [roots, loops] = keys_[i];
      if (roots.empty()) continue;
      const auto runs = code_.open_loop("r", loops.runs);
      const auto elements = code_.open_loop("e", loops.elements);
      const std::string target =
          i == 0 ? "keys" + loops.subscript()
                 : fmt::format("{}[{}]", i == 1 ? "before" : "after", to_string(loops.run()));
      code_.line("{} = {};", target, body_.printer().value(roots[0]));
    }
    code_.line("const auto starts = []({0} previous, {0} key) {{ return {1}; }};", type,
               group_.form == SegmentForm::ids ? "key != previous" : "key");
    if (needs_firsts())
      code_.add(
          "const u64 firsts = Mine::compare<false>(keys, before, starts) | Mine::within(-base, 1 - base);");
    if (needs_lasts())
      code_.add("const u64 lasts = Mine::compare<true>(keys, after, starts) | Mine::within(left - 1, left);");
  }

  void mark_boundaries() {
    const std::string start = fmt::format("shared.boundaries, base, {}", size(group_.extents.length));
    if (group_.form == SegmentForm::dense) {
      code_.line("mark_rows({});", start);
      code_.add("const u64 inside = Mine::within(0, left);");
    } else if (group_.form == SegmentForm::offsets) {
      code_.line("const u64 inside = mark_offsets({}, search);", start);
    } else {
      code_.line("const u64 inside = mark_packed({}, {}, {});", start, packed_info(),
                 arguments_.pointer(group_.summary));
    }
    if (needs_firsts()) code_.add("const u64 firsts = Mine::read(shared.boundaries.cuts);");
    if (needs_lasts()) code_.add("const u64 lasts = Mine::read</*Next*/ true>(shared.boundaries.cuts);");
  }

  void after_first_loads(const std::vector<Need>& all) override {
    Exprs loaded;
    Exprs pending;
    for (const Need& need : all) {
      for (const Expr* x : post_order(need.roots)) (body_.has_loaded(x) ? loaded : pending).push_back(x);
    }
    const TilePlace own{first_, flat_, place(group_.extents).channel};
    if (tiling_.carries) {
      // A later tile is likely to be as full as this one.
      const auto is_full = code_.open_if(skips_inner_gaps() ? "inside == Mine::all" : "");
      prefetch_for_later_tile(arguments_, code_, body_, scheduled_, loaded, own);
    }
    if (group_.key) {
      compare_keys();
    } else if (has_bitmap()) {
      if (!skips_inner_gaps()) mark_boundaries();
    } else if (needs_lasts()) {
      code_.add("const u64 lasts = Mine::within(left - 1, left);");
    }
    if (tiling_.carries)
      prefetch_for_own_tile(arguments_, code_, body_, scheduled_, pending, own, has_elements());
  }

  std::string has_elements() const override {
    return skips_inner_gaps() ? "inside != 0" : group_.has_gaps() ? "base < used" : "";
  }

  /// Heads keep the padding out of scans. A total has none.
  Guard padding_bounds(const Batch& batch, const Extents& /*extents*/) override {
    return batch.kind == BatchKind::total ? Guard{tiling_.positions - 1 - flat_} : Guard{};
  }

  /// The slots at which a scan starts afresh. Empty if there are none.
  std::string heads() const {
    if (is_one_row()) return !reverse_ ? "" : regroups() ? "Long::within(left - 1, left)" : "lasts";
    if (regroups()) return fmt::format("Long::read</*Next*/ {}>(shared.boundaries.cuts)", reverse_);
    return reverse_ ? "lasts" : "firsts";
  }

  void combine(const Batch& batch, int number, const std::vector<Need>& operands) override {
    code_.line("static_assert(sizeof(State{}) == {});", number, 4 * state_words(group_, layout_, batch));
    if (batch.kind == BatchKind::walk) return walk(batch, number, operands);
    if (repeats_count(batch)) return code_.line("const State{0} total{0}{{counted.v0}};", number);
    emit_items(batch, number, operands);
    if (batch.kind == BatchKind::scan && only_counts(group_)) return count(batch, number);
    call_collective(batch, number, heads(), carry(batch, number), regroups());
    if (is_counted(group_.form) && batch.kind == BatchKind::scan)
      code_.line("Mine::keep(items{}, inside);", number);
  }

  void count(const Batch& batch, int number) {
    code_.line("const State{0} counted = count_team<Threads, /*Exclusive*/ {1}>(", number,
               batch.mode().exclusive);
    code_.line("    items{0}, Mine::within(0, left), combine{0}, shared.exchange{0}, {1});", number,
               carry(batch, number));
    counter_ = batch.stages[0];
  }

  /// Whether it is the total of what has been counted already.
  bool repeats_count(const Batch& batch) const {
    const Stage& stage = *batch.stages[0];
    return counter_ && batch.kind == BatchKind::total && batch.stages.size() == 1 &&
           stage.node->collective.kind == MonoidKind::sum && stage.operands == counter_->operands &&
           stage.extents.length == counter_->extents.length;
  }

  std::string has(std::string_view mask) const {
    const Loops loops = loops_for(group_.extents);
    return fmt::format("Mine::has({}, {}, {})", mask, to_string(loops.run()), to_string(loops.element()));
  }

  std::string local_place() const {
    const Loops loops = loops_for(group_.extents);
    return fmt::format("Mine::local({}) + {}", to_string(loops.run()), to_string(loops.element()));
  }

  std::string segment_id(const std::string& place) {
    return fmt::format("shared.boundaries.id_at({}, {})", place, size(group_.segment_count));
  }

  Expr provide(Expr x, const Placement& /*at*/) override {
    const SegmentFact fact = x.node->fact;
    const std::string in_segment = is_counted(group_.form) ? " & inside" : "";
    const auto for_slot = [](DType type, const std::string& text) {
      return Expr{.kind = ExprKind::code, .dtype = type, .number = run_loop | element_loop, .text = text};
    };
    if (fact != SegmentFact::id) {
      return for_slot(x.dtype, has(fact == SegmentFact::first  ? "firsts" + in_segment
                                   : fact == SegmentFact::last ? "lasts" + in_segment
                                                               : "inside"));
    }
    const Expr* id = context_.pool.intern(
        for_slot(index_type(group_.segment_count) == "i32" ? i32 : i64,
                 fmt::format("({} ? {} : -1)", has("inside"), segment_id(local_place()))));
    body_.kept.insert(id);
    return *context_.pool.convert(id, x.dtype);
  }

  /// The stores of the totals of one kind of batch, for the row or segment `row`.
  void store_for(BatchKind kind, const Dim& row) {
    std::vector<BoundStore> stores;
    for (const GroupStore* total : totals_of(kind)) {
      const Placement at = place(total->extents);
      stores.push_back(
          binder({{.channels = at.loops.channels}, row, 0, at.channel, at.bounds})(total->store));
    }
    Body(arguments_, code_).store(stores);
  }

  void store_totals() override {
    if (totals_of(BatchKind::total).empty()) return;
    const auto last = code_.open_if(
        fmt::format("step == {} && Threads::warp() == 0 && Threads::lane() == 0", size(tiling_.tiles - 1)));
    store_for(BatchKind::total, 0);
  }

  void walk(const Batch& batch, int number, const std::vector<Need>& operands) {
    {
      const auto function =
          code_.open(fmt::format("const auto store_total = [&](State{0} total{0}, int place)", number), "};");
      const bool is_dense = group_.form == SegmentForm::dense;
      const std::string id = is_dense
                                 ? fmt::format("quotient<i64>(base + place, {})", size(group_.extents.length))
                                 : segment_id("place");
      store_for(BatchKind::walk, declare_variable(code_, 2, "segment",
                                                  is_dense ? group_.extents.rows : group_.segment_count, id));
    }
    const int count = layout_.streams ? 1 : layout_.runs;
    const std::string monoid = fmt::format("identity{0}, combine{0}", number);
    code_.line("Walk<State{}> walks[{}];", number, count);
    code_.line("KERF_FOR(i, {}) walks[i].start(identity{});", count, number);
    if (!layout_.streams) body_.fetch(operands);
    {
      const auto runs =
          layout_.streams ? code_.open(fmt::format("KERF_ROLLED for (int r = 0; r < {}; ++r)", layout_.runs))
                          : code_.open_loop("r", layout_.runs);
      if (layout_.streams) body_.fetch_run(operands);
      const auto elements = code_.open_loop(reverse_ ? "back" : "e", layout_.elements);
      if (reverse_ && layout_.elements > 1) code_.line("const int e = {} - back;", layout_.elements - 1);
      code_.line("State{} item = {{}};", number);
      assign_item(body_, batch, "item", operands);
      code_.line("walks[{}].step(item, {}, {}, {}, {}, store_total);", count > 1 ? "r" : "0",
                 has(reverse_ ? "firsts" : "lasts"), has("inside"), local_place(), monoid);
    }
    code_.line("finish_walks<Threads, /*Reverse*/ {}>(walks, {}, shared.exchange{}, {}, store_total);",
               reverse_, monoid, number, carry(batch, number));
  }

  std::vector<std::string> headers() const override {
    std::vector<std::string> names{group_.form == SegmentForm::packed_info ? "packed" : "segments",
                                   regroups() ? "regroup" : "team"};
    if (only_counts(group_)) names.emplace_back("counts");
    if (has_batch(BatchKind::walk)) names.emplace_back("walk");
    return names;
  }

  std::string describe_layout() const override {
    constexpr std::array forms{"dense rows", "offsets", "", "packed_info", "", "indices", "flags"};
    return fmt::format("over {}; tiles of {}{}, a thread with {} of {}",
                       forms.at(static_cast<std::size_t>(group_.form)), layout_.positions(),
                       group_.is_wide() ? " by " + counted(layout_.slice_width(), "channel") : "",
                       counted(layout_.runs, "run"), counted(layout_.elements, "element"));
  }

  const ScheduledGroup& scheduled_;
  Tiling tiling_;
  bool reverse_;
  bool with_ids_;
  /// The current element's place among all rows laid end to end, and the thread's place across the channels.
  Dim flat_ = 0;
  Dim column_ = 0;
  Dim first_ = 0;
  std::vector<Need> keys_;
  const Stage* counter_ = nullptr;
};

}  // namespace

Routine emit_tile(Arguments& arguments, const ScheduledGroup& scheduled) {
  return TileEmitter(arguments, scheduled).emit();
}

}  // namespace kerf::codegen
