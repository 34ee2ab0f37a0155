// The row family: a team of threads keeps a whole row in registers through all of its stages.
// Where the axis is not the innermost, the team is one thread, and lanes lie across the channels.
#include <algorithm>

#include "codegen/emit/stages.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

class RowEmitter final : public StageEmitter {
 public:
  using StageEmitter::StageEmitter;

 private:
  int teams_per_block() const { return layout_.threads / layout_.team; }

  Dim begin() override {
    const Dim columns = group_.is_wide() ? group_.extents.channels / layout_.channels : 1;
    const Dim blocks = ceil_div(group_.extents.rows * columns, teams_per_block());
    const Dim teams = blocks * teams_per_block();
    const Dim team = declare_variable(code_, 0, "team", teams,
                                      fmt::format("{}(block) * {} + thread_index() / {}", index_type(teams),
                                                  teams_per_block(), layout_.team));
    row_ = columns == 0 ? 0 : team / columns;
    column_ = columns == 0 ? 0 : team % columns;
    // The number of the thread's first vector in its row.
    first_ = declare_variable(
        code_, 1, "first", (layout_.team - layout_.lanes()) * layout_.runs + layout_.lanes(),
        fmt::format("Threads::warp() * {} + Threads::lane()", layout_.lanes() * layout_.runs));
    return blocks;
  }

  Placement place(const Extents& extents) override {
    const Loops loops = loops_for(extents);
    const Dim position = (first_ + loops.run() * layout_.lanes()) * layout_.elements + loops.element();
    return {loops,
            row_,
            position,
            column_ * layout_.channels + loops.channel(),
            {group_.extents.rows - 1 - row_, extents.length - 1 - position}};
  }

  /// A forward scan meets the padding last, and a reverse one is cut off from it by a head.
  Guard padding_bounds(const Batch& batch, const Extents& extents) override {
    const bool needs_identity =
        batch.kind == BatchKind::total || (batch.mode().reverse && all_commute(batch));
    return needs_identity ? Guard{place(extents).bounds.back()} : Guard{};
  }

  static bool all_commute(const Batch& batch) {
    return std::ranges::all_of(batch.stages,
                               [](const Stage* stage) { return commutes(stage->node->collective.kind); });
  }

  void combine(const Batch& batch, int number, const std::vector<Need>& operands) override {
    emit_items(batch, number, operands);
    const Extents& extents = batch.stages[0]->extents;
    std::string heads;
    if (batch.mode().reverse && !all_commute(batch) && !proves_nonnegative(place(extents).bounds.back())) {
      const std::string length = arguments_.size(extents.length);
      heads = fmt::format("Slots<Threads, {}, {}>::within({} - 1, {})", layout_.runs, layout_.elements,
                          length, length);
    }
    call_collective(batch, number, heads, "NoCarry{}");

    bool shares = false;
    for (const Stage* stage : batch.stages) {
      for (const Node* part : stage->buffered) share(*stage, part);
      shares |= !stage->buffered.empty();
    }
    if (shares) code_.add("sync_block();");
  }

  std::string buffer_of(const Node* part) const {
    return fmt::format("shared.rows{}[thread_index() / {}]",
                       std::ranges::find(buffered_, part) - buffered_.begin(), layout_.team);
  }

  /// Copies a scan's results to shared memory, for the threads that read them at other positions.
  void share(const Stage& stage, const Node* part) {
    const Placement at = place(stage.extents);
    shared_members_.push_back(fmt::format("{} rows{}[{}][{}];", type_name(compute_type(part->dtype)),
                                          buffers_declared_++, teams_per_block(),
                                          layout_.positions() * at.loops.channels));
    const auto runs = code_.open_loop("r", at.loops.runs);
    const auto elements = code_.open_loop("e", at.loops.elements);
    const auto channels = code_.open_loop("c", at.loops.channels);
    Printer print = body_.printer();
    code_.line("{}[{}] = {};", buffer_of(part),
               print.index(at.position * at.loops.channels + at.loops.channel()),
               fmt::format(fmt::runtime(held_text(part)), "c"));
  }

  Expr provide(Expr x, const Loops& /*loops*/) override {
    const Stage& stage = *std::ranges::find(group_.stages, x.node->operands[0], &Stage::node);
    x.dims = {x.dims[1] * loops_for(stage.extents).channels + x.dims[0]};
    x.text = buffer_of(x.node) + "[{}]";
    return x;
  }

  void store_totals() override {
    std::vector<BoundStore> stores;
    for (const GroupStore& total : group_.stores) {
      if (!total.per_total_of) continue;
      Placement at = place(total.extents);
      at = {{.channels = at.loops.channels}, at.row, 0, at.channel, {at.bounds[0], -first_}};
      stores.push_back(binder(at)(total.store));
    }
    body_.store(stores);
  }

  std::vector<std::string> headers() const override { return {"slots", "team"}; }

  std::string describe_layout() const override {
    if (group_.is_wide())
      return fmt::format("a thread holds {} of {}", counted(layout_.channels, "column"),
                         counted(layout_.elements, "element"));
    return fmt::format("{} to a row, each with {} of {}", counted(layout_.team, "thread"),
                       counted(layout_.runs, "run"), counted(layout_.elements, "element"));
  }

  /// In the order in which the batches share them.
  Nodes list_buffered() const {
    Nodes parts;
    for (const Batch& batch : batches_) {
      for (const Stage* stage : batch.stages)
        parts.insert(parts.end(), stage->buffered.begin(), stage->buffered.end());
    }
    return parts;
  }

  Dim row_ = 0;
  Dim column_ = 0;
  Dim first_ = 0;
  Nodes buffered_ = list_buffered();
  int buffers_declared_ = 0;
};

}  // namespace

Routine emit_row(Arguments& arguments, const ScheduledGroup& scheduled) {
  return RowEmitter(arguments, scheduled).emit();
}

}  // namespace kerf::codegen
