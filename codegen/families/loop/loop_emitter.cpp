#include "codegen/families/loop/loop_emitter.hpp"

#include <algorithm>

#include "codegen/families/loop/loop_family.hpp"
#include "codegen/families/loop/running_maximum.hpp"
#include "codegen/fuse/locality.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The variables that every walk has. Those of subclasses follow.
enum WalkVariable : std::uint8_t {
  team_variable,
  column_variable,
  first_of_step,
  skew_variable,
  part_variable
};

/// Walks along one dense row.
class RowLoopEmitter final : public LoopEmitter {
 public:
  using LoopEmitter::LoopEmitter;

 private:
  Dim begin() override {
    const Extents& extents = group_.extents;
    const Dim blocks = declare_team(extents.rows);
    stretch_.row = stretch_.owner;
    stretch_.end = extents.length;
    stretch_.exists = stretch_.owns;
    if (layout_.peels) stretch_.origin = -declare_skew(skew_variable, stretch_.row);
    if (layout_.cluster > 1) share_row();
    return blocks * layout_.cluster;
  }

  /// Each block of the cluster takes as many whole steps, and the first stores the totals.
  void share_row() {
    code_.add("announce_to_cluster();");
    const Dim part = declare_variable(code_, part_variable, "part", layout_.cluster,
                                      fmt::format("block % {}", layout_.cluster));
    const Dim padded = group_.extents.length + (layout_.peels ? layout_.elements - 1 : 0);
    stretch_.count = ceil_div(padded, layout_.cluster * layout_.positions()) * layout_.positions();
    stretch_.origin = stretch_.origin + part * *stretch_.count;
    stretch_.owns.push_back(-part);
  }

  void emit_work() override { emit_passes(); }
};

}  // namespace

LoopEmitter::LoopEmitter(Arguments& arguments, const ScheduledGroup& scheduled)
    : StageEmitter(arguments, scheduled),
      scheduled_(scheduled),
      passes_(make_passes(context_.pool, group_, batches_)) {
  exchanges_ = 2;
  if (group_.descriptor) segment_values_ = segment_values(context_.pool, group_, batches_);
}

Dim LoopEmitter::declare_team(const Dim& owners) {
  const int per_block = layout_.threads / layout_.team_threads();
  const Dim slices = channel_slices(group_, layout_);
  const Dim blocks = ceil_div(owners * slices, per_block);
  const Dim team = declare_variable(
      code_, team_variable, "team", blocks * per_block,
      layout_.cluster > 1 ? fmt::format("block / {}", layout_.cluster)
      : per_block == 1    ? "block"
                          : fmt::format("{}(block) * {} + quotient(thread_index(), {})",
                                        index_type(blocks * per_block), per_block, layout_.team_threads()));
  declare_column(body_.printer().index(slices == 0 ? 0 : team % slices));
  stretch_.owner = slices == 0 ? 0 : team / slices;
  stretch_.owns = {owners - 1 - stretch_.owner};
  return blocks;
}

void LoopEmitter::declare_column(const std::string& slice) {
  if (!group_.is_wide()) return;
  slice_ = slice;
  column_ = declare_variable(
      code_, column_variable, "column", channel_slices(group_, layout_) * layout_.channel_lanes,
      fmt::format("({}) * {} + Threads::channel_lane()", slice, layout_.channel_lanes));
}

Placement LoopEmitter::place(const Extents& extents) {
  const Loops loops = loops_for(extents);
  // The number of the thread's first vector in this step. There may be one step more, for the peeled start.
  const Dim first =
      index_symbol(slot::first_variable + first_of_step, "first",
                   (group_.extents.length / layout_.positions() + 2) * (layout_.team * layout_.runs));
  const Dim position =
      stretch_.origin + (first + loops.run() * layout_.lanes()) * loops.elements + loops.element();
  Placement at{loops,           stretch_.row,  position, column_ * layout_.channels + loops.channel(),
               stretch_.exists, stretch_.known};
  at.bounds.push_back(stretch_.end - 1 - position);
  if (layout_.peels) at.bounds.push_back(position - stretch_.start);
  // Plain reads take whole runs, which keeps them vectors at a segment's ends.
  if (layout_.peels && group_.descriptor)
    at.plain_bounds = {stretch_.end - 1 - (position - loops.element()), group_.extents.length - 1 - position};
  if (group_.is_wide()) at.bounds.push_back(group_.extents.channels - 1 - at.channel);
  return at;
}

/// A scan that does not commute is cut off from its padding by a head instead.
Guard LoopEmitter::padding_bounds(const Batch& batch, const Extents& extents) {
  const Dim position = place(extents).position;
  const bool is_total = batch.kind == BatchKind::total;
  Guard inside;
  if (batch.kind == BatchKind::subrow) return inside;
  if (is_total || (batch.commutes() && batch.mode().reverse)) inside.push_back(stretch_.end - 1 - position);
  if (layout_.peels && (is_total || (batch.commutes() && !batch.mode().reverse)))
    inside.push_back(position - stretch_.start);
  return inside;
}

std::string LoopEmitter::heads_of(const Batch& batch) {
  const Dim padded = stretch_.end - stretch_.origin;
  const bool has_padding = batch.mode().reverse ? padded % layout_.positions() != 0 : layout_.peels;
  if (batch.commutes() || !has_padding) return "";
  const std::string head =
      fmt::format("i64({}) - i64(step) * {}",
                  body_.printer().index(batch.mode().reverse ? padded - 1 : stretch_.start - stretch_.origin),
                  layout_.positions());
  return fmt::format("Slots<Threads, {0}, {1}>::within({2}, {2} + 1)", layout_.runs, layout_.elements, head);
}

const Expr* LoopEmitter::running_maximum(const Pass& pass, const Stage& sum) const {
  const Expr* top = running_maximum_of(group_, batches_, sum);
  return top && std::ranges::count(pass.batches, batch_of(batches_, top->node)) > 0 ? top : nullptr;
}

bool LoopEmitter::has_running_maximum(const Pass& pass, int number) const {
  return std::ranges::any_of(group_.stages, [&](const Stage& sum) {
    const Expr* top = running_maximum(pass, sum);
    return top && batch_of(batches_, top->node) == number;
  });
}

void LoopEmitter::rescale_sums(const Pass& pass, const Batch& batch,
                               const std::function<std::string(int)>& earlier) {
  for (const Stage* sum : batch.stages) {
    const Expr* top = running_maximum(pass, *sum);
    if (!top) continue;
    const int maximum = batch_of(batches_, top->node);
    const std::string member = member_text(*stage_of(group_, top->node));
    const auto channels = code_.open_loop("c", loops_for(sum->extents).channels);
    code_.line("rescale(total{}.{}, {}.{}, total{}.{});", &batch - batches_.data(), member_text(*sum),
               earlier(maximum), member, maximum, member);
  }
}

/// The pass may meet the steps in either order.
void LoopEmitter::preview_in_order(const Batch& scan, int number) {
  code_.line("State{0} of_step{0} = identity{0};", number);
  call_collective(scan, number, heads_of(scan),
                  fmt::format("Running<State{0}>{{of_step{0}, false}}", number));
  std::vector sides{fmt::format("total{}", number), fmt::format("of_step{}", number)};
  if (scan.mode().reverse != pass_->reverse) std::ranges::reverse(sides);
  code_.line("total{0} = pick(turn == 0, of_step{0}, combine{0}({1}));", number, join(sides, ", "));
}

void LoopEmitter::combine(const Batch& batch, int number, const std::vector<Need>& operands) {
  emit_items(batch, number, operands);
  const bool is_preview = std::ranges::count(pass_->previews, number) > 0;
  if (is_preview && !batch.commutes()) {
    preview_in_order(batch, number);
  } else if (batch.kind == BatchKind::scan && !is_preview) {
    call_collective(batch, number, heads_of(batch),
                    fmt::format("Running<State{0}>{{total{0}, {1}}}", number, has_started(batch)));
  } else if (batch.kind == BatchKind::subrow) {
    code_.line("reduce_channels<{0}, {1}>(items{2}, combine{2});", batch.stages[0]->subrow, layout_.channels,
               number);
  } else if (batch.commutes()) {
    rescale_sums(*pass_, batch, [](int maximum) { return fmt::format("before{}", maximum); });
    if (has_running_maximum(*pass_, number)) code_.line("const State{0} before{0} = total{0};", number);
    code_.line("accumulate(total{0}, items{0}, combine{0});", number);
  } else {
    code_.line("const State{0} of_step{0} = {1};", number,
               reduction_call(batch, number, fmt::format("items{}", number), "NoCarry{}"));
    code_.line("total{0} = pick(turn == 0, of_step{0}, combine{0}(total{0}, of_step{0}));", number);
  }
}

bool LoopEmitter::is_in_registers(const Node* part) const {
  const auto spills = [&](const Pass& pass) { return std::ranges::count(pass.spilled, part) > 0; };
  return std::ranges::none_of(passes_, spills) ||
         (pass_ && std::ranges::count(pass_->batches, batch_of(batches_, part)) > 0);
}

const ScheduledGroup::Scratch& LoopEmitter::scratch_of(const Node* part) const {
  return *std::ranges::find(scheduled_.scratch, part, &ScheduledGroup::Scratch::part);
}

Expr LoopEmitter::provide(Expr x, const Placement& at) {
  const ScheduledGroup::Scratch& scratch = scratch_of(x.node);
  const int buffer = scratch.buffer;
  const Dim position = x.kind == ExprKind::buffered ? x.dims[1] : at.position;
  const Dim offset = substitute_indices(arguments_.addressing.offset(buffer, scratch.indices),
                                        replace_coordinates({at.loops, at.row, position, x.dims[0]}));
  return {
      .kind = ExprKind::read, .dtype = x.dtype, .sources = {{x.node, {offset}, 0, buffer}}, .guard = x.guard};
}

std::vector<BoundStore> LoopEmitter::bind_stores(const Pass& pass) {
  std::vector<BoundStore> stores;
  stores.reserve(pass.stores.size() + pass.spilled.size());
  for (const GroupStore* placed : pass.stores)
    stores.push_back(binder(place(placed->extents))(placed->store));
  for (const Node* part : pass.spilled) {
    const ScheduledGroup::Scratch& scratch = scratch_of(part);
    if (scratch.is_stored) continue;
    const Expr* value = context_.pool.intern({.kind = ExprKind::held,
                                              .dtype = compute_type(part->dtype),
                                              .dims = {scratch.indices[2]},
                                              .node = part});
    stores.push_back(
        binder(place(stage_of(group_, part)->extents))(Store{scratch.buffer, scratch.indices, value}));
  }
  return stores;
}

void LoopEmitter::emit_pass(const Pass& pass) {
  pass_ = &pass;
  const Work work = bind_work(pass.batches, bind_stores(pass));
  const bool shuffles = std::ranges::any_of(pass.batches, [&](int number) {
    return batches_[number].kind == BatchKind::subrow ||
           (layout_.team > 1 && (batches_[number].kind == BatchKind::scan || !batches_[number].commutes()));
  });
  const Dim count = stretch_.count.value_or(stretch_.end - stretch_.origin);
  const std::string steps = fmt::format("steps_for<{}, {}>({})", layout_.positions(), index_type(count),
                                        body_.printer().index(count));
  const Dim first = place(group_.extents).position - stretch_.origin;
  emit_walk(shuffles ? fmt::format("most_in_warp<Threads>({})", steps) : steps, work,
            [&](const std::string& turn) {
              code_.line("const int step = {};", pass.reverse ? fmt::format("turns - 1 - ({})", turn) : turn);
              code_.line("const {0} first = {0}(step) * {1} + (Threads::warp() * {2} + Threads::lane());",
                         index_type(first), layout_.team * layout_.runs, layout_.lanes() * layout_.runs);
            });
  pass_ = nullptr;
}

Placement LoopEmitter::place_of_totals(const Dim& channels, const Dim& row, const Guard& exists) const {
  const Loops loops{.channels = channels_held(group_, layout_, channels)};
  Placement at{loops, row, 0, column_ * layout_.channels + loops.channel(), exists};
  if (group_.is_wide()) at.bounds.push_back(group_.extents.channels - 1 - at.channel);
  return at;
}

void LoopEmitter::prepare_segment_values(const Pass& pass) {
  const Exprs needed = post_order(roots_of(context_.pool, batches_, pass));
  const auto is_pending = [&](const Expr* x) {
    return x->kind == ExprKind::held && stage_of(group_, x->node) &&
           std::ranges::count(pass.batches, batch_of(batches_, x->node)) > 0;
  };
  Body body(arguments_, code_);
  for (const SegmentValue& shared : segment_values_) {
    if (stretch_.known.contains(shared.value) || std::ranges::count(needed, shared.value) == 0 ||
        std::ranges::any_of(post_order({shared.value}), is_pending))
      continue;
    Placement at = place_of_totals(shared.channels, 0, {stretch_.end - stretch_.start - 1});
    at.known = stretch_.known;
    const Expr* value = binder(at)(shared.value);
    body.fetch({{{value}, at.loops}});
    const std::string name = code_.fresh("of_segment");
    const Dim channel = shared.channels == 1 ? 0 : at.loops.channel();
    code_.line("{} {}[{}];", memory_type_name(value->dtype), name, at.loops.channels);
    const auto channels = code_.open_loop("c", at.loops.channels);
    code_.line("{}[{}] = {};", name, to_string(at.loops.channel()), body.printer().value(value));
    stretch_.known[shared.value] = context_.pool.intern(
        {.kind = ExprKind::code, .dtype = value->dtype, .dims = {channel}, .text = name + "[{}]"});
  }
}

bool LoopEmitter::finds_total(const Pass& pass, int number) const {
  return std::ranges::count(batches_[number].kind == BatchKind::total ? pass.batches : pass.previews,
                            number) > 0;
}

void LoopEmitter::finish_totals(const Pass& pass) {
  for (const int number : pass.batches) {
    const Batch& batch = batches_[number];
    if (!finds_total(pass, number) || !batch.commutes()) continue;
    rescale_sums(pass, batch, [](int maximum) { return fmt::format("own{}[0][0]", maximum); });
    code_.line("State{0} own{0}[1][1] = {{{{total{0}}}}};", number);
    code_.line("total{} = {};", number,
               reduction_call(batch, number, fmt::format("own{}", number), "NoCarry{}", "0"));
    if (layout_.cluster > 1) total_over_cluster(number);
  }
}

void LoopEmitter::emit_passes() {
  for (const Pass& pass : passes_) {
    code_.add("");
    prepare_segment_values(pass);
    for (const int number : pass.batches) {
      emit_monoid(batches_[number], number);
      code_.line("State{0} total{0} = identity{0};", number);
    }
    emit_pass(pass);
    finish_totals(pass);
    if (!pass.spilled.empty()) code_.add("sync_team<Threads>();");
  }
  store_totals();
}

void LoopEmitter::store_totals() {
  std::vector<BoundStore> stores;
  for (const GroupStore& total : group_.stores) {
    if (!total.per_total_of) continue;
    stores.push_back(
        binder(place_of_totals(total.extents.channels, stretch_.owner, stretch_.owns))(total.store));
  }
  const auto leader = code_.open_if(stores.empty() ? "" : "Threads::warp() == 0 && Threads::lane() == 0");
  Body(arguments_, code_).store(stores);
}

std::string LoopEmitter::describe_layout() const {
  return fmt::format("{} to a {}{}; {} in steps of {}",
                     counted(layout_.team_threads() * layout_.cluster, "thread"),
                     group_.descriptor ? "segment" : "row",
                     group_.is_wide() ? " for each " + counted(layout_.slice_width(), "channel") : "",
                     counted(passes_.size(), "walk"), layout_.positions());
}

Routine emit_row_loop(Arguments& arguments, const ScheduledGroup& scheduled) {
  return RowLoopEmitter(arguments, scheduled).emit();
}

}  // namespace kerf::codegen
