// The source of a group whose rows stay in registers.
#include <algorithm>
#include <map>

#include "codegen/emit/stages.hpp"
#include "codegen/families/row/row_family.hpp"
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
  /// The first few variables. Those for the threads' first vectors follow.
  enum Variable : std::uint8_t { team_variable, row_variable, skew_variable, first_variable };

  /// Each channel lane counts as a team of its own.
  int teams_per_block() const { return layout_.threads / layout_.team; }
  std::string team_in_block() const {
    if (teams_per_block() == 1) return "0";
    const std::string team = fmt::format("quotient(thread_index(), {})", layout_.team_threads());
    return layout_.channel_lanes == 1
               ? team
               : fmt::format("{} * {} + Threads::channel_lane()", team, layout_.channel_lanes);
  }

  Dim begin() override {
    const Dim columns = group_.is_wide() ? group_.extents.channels / layout_.channels : 1;
    const Dim blocks = ceil_div(group_.teams.value_or(group_.extents.rows) * columns, teams_per_block());
    const Dim teams = blocks * teams_per_block();
    team_ = declare_variable(code_, team_variable, "team", teams,
                             layout_.cluster > 1 ? fmt::format("block / {}", layout_.cluster)
                                                 : fmt::format("{}(block) * {} + {}", index_type(teams),
                                                               teams_per_block(), team_in_block()));
    row_ = columns == 0 ? 0 : team_ / columns;
    column_ = columns == 0 ? 0 : team_ % columns;
    if (layout_.peels) skew_ = declare_skew(skew_variable, row_);
    if (layout_.cluster > 1) code_.add("announce_to_cluster();");
    declare_first(layout_.runs);
    for (const Stage& stage : group_.stages) declare_first(loops_for(stage.extents).runs);
    for (const GroupStore& placed : group_.stores) declare_first(loops_for(placed.extents).runs);
    if (most_winners(group_) > 0) declare_candidates();
    return blocks * layout_.cluster;
  }

  void emit_work() override { group_.teams ? take_rows_in_turn(*group_.teams) : StageEmitter::emit_work(); }

  /// The sums down the columns stay in registers from row to row, and are stored after the last.
  void take_rows_in_turn(const Dim& teams) {
    for (int number = 0; number < std::ssize(batches_); ++number) {
      emit_monoid(batches_[number], number);
      if (batches_[number].kind != BatchKind::column) continue;
      const Loops loops = loops_for(batches_[number].stages[0]->extents);
      code_.line("State{0} items{0}[{1}][{2}];", number, loops.runs, loops.elements);
      const auto runs = code_.open_loop("r", loops.runs);
      const auto elements = code_.open_loop("e", loops.elements);
      code_.line("items{0}{1} = identity{0};", number, loops.subscript());
    }
    const Dim& rows = group_.extents.rows;
    row_ = index_symbol(slot::first_variable + row_variable, "row", rows + teams + teams_per_block());
    const auto stand = [&](const std::string& turn) {
      // A spare team in the last block has no rows.
      code_.line("const {0} row = team < {1} ? team + {0}({2}) * {1} : {3};", index_type(row_),
                 arguments_.size(teams), turn, arguments_.size(rows));
    };
    const Work work = bind_all_work();
    const auto has_row = [](const Dim& x) { return uses_index(x, slot::first_variable + row_variable); };
    // Every read has one condition on the row: that it exists.
    const auto is_same_for_all_rows = [&](const Expr* x) {
      return x->inputs.empty() && std::ranges::count(x->guard, rows - 1 - row_) == 1 &&
             std::ranges::count_if(all_dims(*x), has_row) == 1;
    };
    // Within a turn, such a load would wait for those that are made for the next.
    stand("0");
    body_.fetch(work.all, is_same_for_all_rows);
    emit_walk(arguments_.size(ceil_div(rows, max(teams, 1))), work, stand, [&] {
      store_totals();
      // With two batches, the barrier of each keeps the next turn from overwriting the other's exchange.
      if (layout_.team > warp_size && std::ranges::count(batches_, BatchKind::total, &Batch::kind) < 2)
        code_.add("sync_block();");
    });
    row_ = team_;
    std::vector<BoundStore> stores;
    for (const GroupStore& placed : group_.stores) {
      Placement at = place(placed.extents);
      at.bounds[0] = teams - 1 - team_;
      if (placed.is_per_team) stores.push_back(binder(at)(placed.store));
    }
    body_.store(stores);
  }

  /// Where the order of the elements is free, each run of all threads together covers one stretch of the row.
  /// Then only the last can pass its end, and the compiler drops the tests of the others.
  bool interleaves_warps() const {
    const auto is_free = [](const Batch& batch) {
      return (batch.kind == BatchKind::total || batch.kind == BatchKind::column) && batch.commutes();
    };
    return std::ranges::all_of(batches_, is_free);
  }

  /// How many vectors lie between the starts of a thread's runs.
  int run_step() const { return interleaves_warps() ? layout_.team * layout_.cluster : layout_.lanes(); }

  /// The number of the thread's first vector in a row of which it holds this many runs.
  void declare_first(int runs) {
    if (first_.contains(runs)) return;
    const int together = interleaves_warps() ? 1 : runs;
    std::string value = fmt::format("Threads::warp() * {} + Threads::lane()", layout_.lanes() * together);
    if (layout_.cluster > 1)
      value += fmt::format(" + block % {} * {}", layout_.cluster, layout_.team * together);
    first_.emplace(runs,
                   declare_variable(code_, first_variable + static_cast<int>(first_.size()),
                                    first_.empty() ? "first" : fmt::format("first_of_{}", runs),
                                    layout_.team * layout_.cluster * runs - run_step() * (runs - 1), value));
  }

  Placement place(const Extents& extents) override {
    const Loops loops = loops_for(extents);
    const Dim position =
        (first_.at(loops.runs) + loops.run() * run_step()) * loops.elements + loops.element() - skew_;
    Placement at{loops,
                 row_,
                 position,
                 column_ * layout_.channels + loops.channel(),
                 {group_.extents.rows - 1 - row_, extents.length - 1 - position}};
    if (layout_.peels) at.bounds.push_back(position);
    return at;
  }

  /// Whether the row ends between runs, so that one choice for each run's total keeps the padding out.
  bool pads_whole_runs(const Batch& batch) {
    const Placement at = place(batch.stages[0]->extents);
    return batch.kind == BatchKind::total && batch.commutes() && !layout_.peels && at.loops.elements > 1 &&
           !proves_nonnegative(coarsen(at.bounds[1])) && !uses_index(coarsen(at.bounds[1]), slot::element);
  }

  void total_of_runs(const Batch& batch, int number) {
    const Placement at = place(batch.stages[0]->extents);
    code_.line("State{0} runs{0}[{1}][1];", number, at.loops.runs);
    {
      const auto runs = code_.open_loop("r", at.loops.runs);
      code_.line("runs{0}[{1}][0] = pick({2}, total_of_run(items{0}[{1}], combine{0}), identity{0});", number,
                 to_string(at.loops.run()), body_.printer().condition({coarsen(at.bounds[1])}));
    }
    code_.line("State{0} total{0} = {1};", number,
               reduction_call(batch, number, fmt::format("runs{}", number), "NoCarry{}"));
  }

  /// A forward scan meets the padding last, and a reverse one is cut off from it by a head.
  Guard padding_bounds(const Batch& batch, const Extents& extents) override {
    Guard bounds = place(extents).bounds;
    if (batch.kind == BatchKind::select) return bounds;
    if (batch.kind == BatchKind::column || pads_whole_runs(batch)) return {};
    const bool needs_identity = batch.kind == BatchKind::total || (batch.mode().reverse && batch.commutes());
    return needs_identity ? Guard(bounds.begin() + 1, bounds.end()) : Guard{};
  }

  void add_to_columns(const Batch& batch, int number, const std::vector<Need>& operands) {
    body_.fetch(operands);
    const Placement at = place(batch.stages[0]->extents);
    const auto exists = code_.open_if(body_.printer().condition({at.bounds[0]}));
    const auto runs = code_.open_loop("r", at.loops.runs);
    const auto elements = code_.open_loop("e", at.loops.elements);
    code_.line("State{} item{} = {{}};", number, number);
    assign_item(body_, batch, fmt::format("item{}", number), operands);
    code_.line("items{0}{1} = combine{0}(items{0}{1}, item{0});", number, at.loops.subscript());
  }

  void combine(const Batch& batch, int number, const std::vector<Need>& operands) override {
    if (batch.kind == BatchKind::column) return add_to_columns(batch, number, operands);
    emit_items(batch, number, operands);
    const Extents& extents = batch.stages[0]->extents;
    const Loops loops = loops_for(extents);
    if (batch.kind == BatchKind::select) return select(*batch.stages[0], number);
    if (batch.kind == BatchKind::subrow)
      return code_.line("reduce_subrows<{0}>(items{1}, combine{1});", batch.stages[0]->subrow, number);
    std::string heads;
    if (batch.mode().reverse && !batch.commutes() && !proves_nonnegative(place(extents).bounds.back())) {
      std::string end = arguments_.size(extents.length);
      if (layout_.cluster > 1)
        end += fmt::format(" - i64(block % {}) * {}", layout_.cluster, layout_.positions());
      heads = fmt::format("Slots<Threads, {}, {}>::within({} - 1, {})", loops.runs, loops.elements, end, end);
    }
    const bool carries = layout_.cluster > 1 && batch.kind == BatchKind::scan;
    pads_whole_runs(batch)
        ? total_of_runs(batch, number)
        : call_collective(batch, number, heads, carries ? carry_over_cluster(number) : "NoCarry{}");
    if (layout_.cluster > 1 && !carries) total_over_cluster(number);
    // Left alone, the compiler would keep 16-bit elements widened, in twice the registers.
    if (batch.kind == BatchKind::total &&
        loops.runs * loops.elements * loops.channels > context_.request.policy().row.most_unpacked_slots)
      body_.keep_packed();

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

  Expr provide(Expr x, const Placement& /*at*/) override {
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
    if (layout_.cluster > 1) return {"cluster", "slots"};
    return {"slots", "team"};
  }

  std::string describe_layout() const override {
    if (group_.is_wide() && layout_.team == 1)
      return fmt::format("a thread holds {} of {}", counted(layout_.channels, "column"),
                         counted(layout_.elements, "element"));
    return fmt::format("{} to a row, each with {} of {}", counted(layout_.team * layout_.cluster, "thread"),
                       counted(layout_.runs, "run"), counted(layout_.elements, "element"));
  }

  Dim team_ = 0;
  Dim skew_ = 0;
  Dim row_ = 0;
  Dim column_ = 0;
  std::map<int, Dim> first_;
};

}  // namespace

Routine emit_row(Arguments& arguments, const ScheduledGroup& scheduled) {
  return RowEmitter(arguments, scheduled).emit();
}

}  // namespace kerf::codegen
