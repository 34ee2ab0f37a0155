// The row family: a team of threads keeps a whole row in registers through all of its stages.
// Where the axis is not the innermost, the team is one thread, and lanes lie across the channels.
#include <algorithm>
#include <map>

#include "codegen/emit/stages.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "codegen/families/select/selection.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Whether a selection's labels are just the positions of its keys.
bool is_placed(const Stage& stage) {
  const Expr* label = stage.operands[1];
  if (label->kind == ExprKind::function && label->function == Function::convert) label = label->operands[0];
  return label->kind == ExprKind::index && label->dims[0] == position_symbol(stage.extents.length);
}

class RowEmitter final : public StageEmitter {
 public:
  using StageEmitter::StageEmitter;

 private:
  int teams_per_block() const { return layout_.threads / layout_.team; }

  std::string team_in_block() const {
    return teams_per_block() == 1 ? "0" : fmt::format("quotient(thread_index(), {})", layout_.team);
  }

  Dim begin() override {
    const Dim columns = group_.is_wide() ? group_.extents.channels / layout_.channels : 1;
    const Dim blocks = ceil_div(group_.extents.rows * columns, teams_per_block());
    const Dim teams = blocks * teams_per_block();
    const Dim team = declare_variable(
        code_, 0, "team", teams,
        fmt::format("{}(block) * {} + {}", index_type(teams), teams_per_block(), team_in_block()));
    row_ = columns == 0 ? 0 : team / columns;
    column_ = columns == 0 ? 0 : team % columns;
    declare_first(layout_.runs);
    for (const Stage& stage : group_.stages) declare_first(loops_for(stage.extents).runs);
    for (const GroupStore& placed : group_.stores) declare_first(loops_for(placed.extents).runs);
    if (most_winners(group_) > 0) declare_candidates();
    return blocks;
  }

  /// The number of the thread's first vector in a row of which it holds this many runs.
  void declare_first(int runs) {
    if (first_.contains(runs)) return;
    const int number = static_cast<int>(first_.size()) + 1;
    first_.emplace(runs, declare_variable(
                             code_, number, number == 1 ? "first" : fmt::format("first_of_{}", runs),
                             (layout_.team - layout_.lanes()) * runs + layout_.lanes(),
                             fmt::format("Threads::warp() * {} + Threads::lane()", layout_.lanes() * runs)));
  }

  Placement place(const Extents& extents) override {
    const Loops loops = loops_for(extents);
    const Dim position =
        (first_.at(loops.runs) + loops.run() * layout_.lanes()) * loops.elements + loops.element();
    return {loops,
            row_,
            position,
            column_ * layout_.channels + loops.channel(),
            {group_.extents.rows - 1 - row_, extents.length - 1 - position}};
  }

  /// A forward scan meets the padding last, and a reverse one is cut off from it by a head.
  Guard padding_bounds(const Batch& batch, const Extents& extents) override {
    if (batch.kind == BatchKind::select) return place(extents).bounds;
    const bool needs_identity = batch.kind == BatchKind::total || (batch.mode().reverse && batch.commutes());
    return needs_identity ? Guard{place(extents).bounds.back()} : Guard{};
  }

  void combine(const Batch& batch, int number, const std::vector<Need>& operands) override {
    emit_items(batch, number, operands);
    const Extents& extents = batch.stages[0]->extents;
    const Loops loops = loops_for(extents);
    if (batch.kind == BatchKind::select) return select(*batch.stages[0], number);
    std::string heads;
    if (batch.mode().reverse && !batch.commutes() && !proves_nonnegative(place(extents).bounds.back())) {
      const std::string length = arguments_.size(extents.length);
      heads = fmt::format("Slots<Threads, {}, {}>::within({} - 1, {})", loops.runs, loops.elements, length,
                          length);
    }
    call_collective(batch, number, heads, "NoCarry{}");

    bool shares = false;
    for (const Stage* stage : batch.stages) {
      for (const Node* part : stage->buffered) share(*stage, part);
      shares |= !stage->buffered.empty();
    }
    if (shares) code_.add("sync_block();");
  }

  /// The team's own element of a member of `Shared`.
  std::string own(const std::string& member) const {
    return fmt::format("shared.{}[{}]", member, team_in_block());
  }

  std::string buffer_name(const Node* collective, std::int64_t part) const {
    const auto stage = std::ranges::find(group_.stages, collective, &Stage::node) - group_.stages.begin();
    return collective->op == Op::least ? fmt::format("winners{}", stage)
                                       : fmt::format("rows{}_{}", stage, part);
  }

  /// Gives the code for the team's row of the new buffer.
  std::string declare_buffer(const Node* collective, std::int64_t part, std::int64_t size) {
    const std::string name = buffer_name(collective, part);
    shared_members_.push_back(fmt::format("{} {}[{}][{}];",
                                          type_name(compute_type(collective->values()[part]->dtype)), name,
                                          teams_per_block(), size));
    return own(name);
  }

  void declare_candidates() {
    std::vector<std::string> members;
    for (std::size_t number = 0; number < batches_.size(); ++number) {
      const Node& node = *batches_[number].stages[0]->node;
      if (node.op != Op::least) continue;
      types_.line("using State{} = Entry<{}, {}>;", number, type_name(node.values()[0]->dtype),
                  type_name(node.values()[1]->dtype));
      members.push_back(
          fmt::format("Candidates<Threads, State{0}, {1}> of{0};", number, Selection(node).capacity));
    }
    shared_members_.push_back(
        fmt::format("union {{ {} }} candidates[{}];", join(members, " "), teams_per_block()));
  }

  void select(const Stage& stage, int number) {
    const Selection selection(*stage.node);
    const Loops loops = loops_for(stage.extents);
    // Twice as many minima as winners, of which few then hide another winner.
    const std::int64_t minima = range_of(stage.extents.length).high <= selection.capacity
                                    ? 0
                                    : std::min<std::int64_t>(divide_up(2 * selection.winners, layout_.team),
                                                             loops.runs * loops.elements);
    // Few labels cost less to hold than to work out.
    const bool placed =
        is_placed(stage) && (loops.runs * loops.elements > 16 || context_.request.small_tiles);
    const std::string k = arguments_.size(stage.node->shape.back());
    const std::string method = selection.is_many
                                   ? fmt::format("select_many</*Sorted*/ {}, /*Spare*/ {}>",
                                                 stage.node->sorted, stage.node->spare_bits)
                                   : fmt::format("select_few</*Minima*/ {}, /*Placed*/ {}>", minima, placed);
    code_.line("{}(items{}, {}, {},", method, number, k, arguments_.size(stage.node->dims[0]));
    code_.line("    {}.of{}, {});", own("candidates"), number,
               declare_buffer(stage.node, 1, selection.winners));
  }

  /// Copies a scan's results to shared memory, for the threads that read them at other positions.
  void share(const Stage& stage, const Node* part) {
    const Placement at = place(stage.extents);
    const std::string buffer = declare_buffer(stage.node, part->index, row_buffer_size(part));
    const auto runs = code_.open_loop("r", at.loops.runs);
    const auto elements = code_.open_loop("e", at.loops.elements);
    const auto channels = code_.open_loop("c", at.loops.channels);
    Printer print = body_.printer();
    Guard within;
    add_condition(within, coarsen(range_of(stage.extents.length).high - 1 - at.position));
    const auto guarded = code_.open_if(print.condition(within));
    code_.line("{}[{}] = {};", buffer, print.index(at.position * at.loops.channels + at.loops.channel()),
               fmt::format(fmt::runtime(held_text(part)), "c"));
  }

  Expr provide(Expr x, const Loops& /*loops*/) override {
    const Stage& stage = *std::ranges::find(group_.stages, x.node->operands[0], &Stage::node);
    x.dims = {x.dims[1] * loops_for(stage.extents).channels + x.dims[0]};
    x.text = own(buffer_name(stage.node, x.node->index)) + "[{}]";
    return x;
  }

  void store_totals() override {
    std::vector<BoundStore> stores;
    for (const GroupStore& total : group_.stores) {
      if (!total.per_total_of) continue;
      Placement at = place(total.extents);
      at = {{.channels = at.loops.channels}, at.row, 0, at.channel, {at.bounds[0], -first_.at(layout_.runs)}};
      stores.push_back(binder(at)(total.store));
    }
    body_.store(stores);
  }

  std::vector<std::string> headers() const override {
    if (most_winners(group_) > 0) return {"radix_select", "select", "slots", "team"};
    return {"slots", "team"};
  }

  std::string describe_layout() const override {
    if (group_.is_wide())
      return fmt::format("a thread holds {} of {}", counted(layout_.channels, "column"),
                         counted(layout_.elements, "element"));
    return fmt::format("{} to a row, each with {} of {}", counted(layout_.team, "thread"),
                       counted(layout_.runs, "run"), counted(layout_.elements, "element"));
  }

  Dim row_ = 0;
  Dim column_ = 0;
  std::map<int, Dim> first_;
};

}  // namespace

Routine emit_row(Arguments& arguments, const ScheduledGroup& scheduled) {
  return RowEmitter(arguments, scheduled).emit();
}

}  // namespace kerf::codegen
