// The source for the segments that fit a window. A team takes a lot of neighbouring segments, a window at a
// time.
#include <algorithm>

#include "codegen/emit/stages.hpp"
#include "codegen/families/loop/segment_emitter.hpp"
#include "codegen/families/loop/segment_values.hpp"
#include "codegen/families/window/window_family.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

class WindowEmitter final : public StageEmitter {
 public:
  WindowEmitter(Arguments& arguments, const ScheduledGroup& scheduled)
      : StageEmitter(arguments, scheduled),
        values_(segment_values(context_.pool, group_, batches_)),
        segment_body_(arguments, code_) {}

 private:
  enum Variable : std::uint8_t { segment_number, has_segment, first_run, low_element, high_element };

  int teams_per_block() const { return layout_.threads / layout_.team; }

  /// The most windows that a team should fill.
  Dim turns() const {
    const Policy::Window& policy = context_.request.policy().window;
    return max(min(group_.extents.length / (policy.fewest_threads * layout_.elements), policy.most_turns), 1);
  }

  Dim begin() override {
    types_.line("using Held = Window<Threads, {}, {}>;", layout_.elements,
                index_type(group_.extents.length + 1));
    shared_members_.push_back(fmt::format("Held::Shared windows[{}];", teams_per_block()));
    code_.line("const int team = quotient(thread_index(), {});", layout_.team);
    // A team's segments fill their last window by three quarters, so that few spill into another.
    const Dim room = (4 * turns() - 1) * (layout_.positions() / 4);
    const Dim most = turns() * layout_.team;
    const Dim least = max(min(room * group_.segment_count / max(group_.extents.length, 1), most), 1);
    code_.line("const int lot = segments_to_fill({}, {}, {}, {});", offsets(), arguments_.size(room),
               arguments_.size(least), arguments_.size(most));
    code_.line("i64 next = (i64(block) * {} + team) * lot;", teams_per_block());
    code_.line("const i64 stop = minimum<i64>(next + lot, {});", arguments_.size(group_.segment_count));
    return ceil_div(group_.segment_count, least * teams_per_block());
  }

  std::string offsets() const { return arguments_.column(context_.memory.buffer_of(group_.descriptor)); }

  void emit_work() override {
    const auto each = code_.open("KERF_ROLLED while (next < stop)");
    code_.line("Held window({}, next, stop, {}, shared.windows[team]);", offsets(),
               arguments_.size(group_.extents.length));
    segment_ =
        declare_variable(code_, segment_number, "segment", group_.segment_count, "next + Held::rank()");
    code_.add("next += maximum(window.taken, 1);");
    const bool stores_totals = group_.stores_totals();
    code_.line("if ({}) continue;",
               stores_totals ? "window.taken == 0" : "window.all.start == window.all.end");
    owns_ = {declare_variable(code_, has_segment, "has_segment", 2, "Held::rank() < window.taken") - 1};
    const int run = layout_.elements;
    first_ = declare_variable(code_, first_run, "first", group_.extents.length / run + layout_.team,
                              fmt::format("window.origin() / {} + Held::rank()", run));
    low_ = declare_variable(code_, low_element, "low", run + 1, "window.before(window.all.start)");
    high_ = declare_variable(code_, high_element, "high", run + 1, "window.before(window.all.end)");
    StageEmitter::emit_work();
  }

  /// Plain reads take whole runs, which keeps them vectors at the window's ends.
  Placement place(const Extents& extents) override {
    const Loops loops = loops_for(extents);
    const Dim position = first_ * loops.elements + loops.element();
    Placement at{loops, 0, position, loops.channel(), {high_ - 1 - loops.element(), loops.element() - low_}};
    at.plain_bounds = {high_ - 1, group_.extents.length - 1 - position};
    at.known = known_in_segments(context_.pool, group_);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Expr* value = values_[i].value;
      at.known[value] = context_.pool.intern({.kind = ExprKind::code,
                                              .dtype = value->dtype,
                                              .number = element_loop,
                                              .dims = {values_[i].channels != 1 ? loops.channel() : 0},
                                              .text = fmt::format("spread{}[{{}}][e]", i)});
    }
    return at;
  }

  Placement place_of_segment(int channels, const Dim& row) const {
    const Loops loops{.channels = channels};
    return {loops, row, 0, loops.channel(), owns_};
  }

  Expr provide(Expr x, const Placement& /*at*/) override {
    ExprPool& pool = context_.pool;
    const SegmentFact fact = x.node->fact;
    if (fact == SegmentFact::id) return *pool.convert(pool.index(segment_), x.dtype);
    if (fact == SegmentFact::inside) return *pool.literal(Scalar::of_integer(1), boolean);
    return {.kind = ExprKind::code,
            .dtype = boolean,
            .number = element_loop,
            .text = fmt::format("has_bit(window.{}, e)", fact == SegmentFact::first ? "firsts" : "lasts")};
  }

  /// Hands the elements those values of their segments that this batch has completed.
  void spread_after(int batch) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (values_[i].last_batch != batch) continue;
      const Placement at = place_of_segment(channels_held(group_, layout_, values_[i].channels), 0);
      const Expr* value = binder(at)(values_[i].value);
      segment_body_.fetch({{{value}, at.loops}});
      const std::string_view type = memory_type_name(value->dtype);
      code_.line("{} spread{}[{}][{}];", type, i, at.loops.channels, layout_.elements);
      const auto channels = code_.open_loop("c", at.loops.channels);
      code_.line("window.spread<{}>(spread{}[{}], {});", type, i, to_string(at.channel),
                 segment_body_.printer().value(value));
    }
  }

  void after_first_loads(const std::vector<Need>& /*all*/) override {
    code_.add("window.find_cuts();");
    spread_after(-1);
  }

  /// The cuts at its two ends keep the rest of a window out.
  Guard padding_bounds(const Batch& /*batch*/, const Extents& /*extents*/) override { return {}; }

  void combine(const Batch& batch, int number, const std::vector<Need>& operands) override {
    emit_items(batch, number, operands);
    call_scan(batch, number, batch.mode().reverse ? "window.lasts" : "window.firsts", "NoCarry{}");
    if (batch.kind != BatchKind::total) return;
    code_.line("const State{0} total{0} = window.collect(items{0}[0], identity{0});", number);
    spread_after(number);
  }

  void store_totals() override {
    std::vector<BoundStore> stores;
    for (const GroupStore& total : group_.stores) {
      if (total.per_total_of)
        stores.push_back(binder(place_of_segment(loops_for(total.extents).channels, segment_))(total.store));
    }
    segment_body_.store(stores);
  }

  std::vector<std::string> headers() const override { return {"window"}; }

  std::string describe_layout() const override {
    return fmt::format("{} hold whole segments, each with {}", counted(layout_.team, "thread"),
                       counted(layout_.elements, "element"));
  }

  std::vector<SegmentValue> values_;
  /// For what a thread does for its segment.
  Body segment_body_;
  Dim segment_ = 0;
  Guard owns_;
  /// The number of the thread's run among all, and the range of its elements that the window holds.
  Dim first_ = 0;
  Dim low_ = 0;
  Dim high_ = 0;
};

}  // namespace

Routine emit_windows(Arguments& arguments, const ScheduledGroup& scheduled) {
  return WindowEmitter(arguments, scheduled).emit();
}

}  // namespace kerf::codegen
