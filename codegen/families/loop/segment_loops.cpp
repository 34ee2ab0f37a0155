// The three routines of a ragged loop group. Teams take the usual segments, whole blocks take those that are
// too long for a team, and a few more blocks make the stores for the elements in no segment.
#include "codegen/families/loop/segment_loops.hpp"

#include <algorithm>

#include "codegen/families/loop/giants.hpp"
#include "codegen/families/loop/loop_family.hpp"
#include "codegen/families/loop/loop_layout.hpp"
#include "codegen/families/loop/segment_emitter.hpp"
#include "codegen/fuse/locality.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// About as many blocks as a GPU holds at once.
constexpr std::int64_t most_searching_blocks = 1024;

class OwnedSegments : public SegmentEmitter {
 public:
  /// `longest` is the longest segment that a team takes, or 0 if there is no limit.
  OwnedSegments(Arguments& arguments, const ScheduledGroup& scheduled, std::int64_t longest)
      : SegmentEmitter(arguments, scheduled), longest_(longest) {}

 protected:
  /// Gives each slice of the channels `parts` blocks, and declares the block's `part`.
  Dim declare_part(const Dim& parts) {
    const Dim slices = channel_slices(group_, layout_);
    code_.line("const i64 parts = {};", arguments_.size(parts));
    code_.line("const i64 part = quotient<u32>(block, {});", arguments_.size(slices));
    declare_column(fmt::format("modulo<u32>(block, {})", arguments_.size(slices)));
    return parts * slices;
  }

  /// For a whole block that has the `bounds` of this segment.
  void leave_if_giant(const std::string& segment) {
    if (scheduled_.giants)
      code_.line("if ({}.hands_over({}, {}, bounds)) return;", giant_finder(arguments_, scheduled_), segment,
                 slice_);
  }

  std::vector<std::string> headers() const override { return {"giants"}; }

  std::int64_t longest_;
};

class UsualSegments final : public OwnedSegments {
 public:
  using OwnedSegments::OwnedSegments;

 private:
  enum : std::uint8_t { mine_variable = first_free_variable, dealt_variable };

  int teams_in_warp() const { return warp_size / layout_.team_threads(); }
  bool deals() const { return layout_.most_rounds > 1; }

  /// How many segments each team takes.
  Dim rounds() const {
    const std::int64_t fewest = context_.request.policy().loop.fewest_warps * teams_in_warp();
    return max(min(group_.segment_count / fewest, layout_.most_rounds), 1);
  }

  Dim begin() override {
    if (!deals()) return declare_team(group_.segment_count);
    declare_column("0");
    return ceil_div(group_.segment_count, rounds() * (layout_.threads / layout_.team_threads()));
  }

  void emit_work() override {
    if (!deals()) {
      code_.line("auto bounds = bounds_of<{}>({}, {}, {});", index_, offsets_,
                 body_.printer().index(stretch_.owner), positions_);
      return take_segment();
    }
    shared_members_.push_back(fmt::format("u8 order[{}];", layout_.threads));
    code_.line("const int rounds = {};", arguments_.size(rounds()));
    code_.line("const i64 lot = (i64(block) * {} + thread_index() / 32) * (rounds * {});",
               layout_.threads / warp_size, teams_in_warp());
    code_.line("const Dealer<Threads, {}, {}> dealer({}, lot, rounds, {}, {}, shared.order);", index_,
               layout_.positions(), offsets_, positions_,
               longest_ > 0 ? std::to_string(longest_) : positions_);
    const auto each = code_.open("KERF_ROLLED for (int round = 0; round < rounds; ++round)");
    code_.add("const int holder = dealer.holder(round);");
    code_.add("auto bounds = dealer.bounds(holder);");
    stretch_.owner = declare_variable(code_, dealt_variable, "dealt",
                                      group_.segment_count + layout_.threads * warp_size, "lot + holder");
    stretch_.owns = {group_.segment_count - 1 - stretch_.owner};
    take_segment();
  }

  void take_segment() {
    if (longest_ > 0) {
      const std::string is_short = fmt::format("bounds.end - bounds.start <= {}", longest_);
      stretch_.owns.push_back(declare_variable(code_, mine_variable, "is_mine", 2, is_short) - 1);
      code_.add("if (!is_mine) bounds = {0, 0};");
    } else {
      leave_if_giant(body_.printer().index(stretch_.owner));
    }
    // A team past the last segment has no elements, and makes no stores.
    declare_segment(body_.printer().index(stretch_.owner));
    emit_passes();
  }

  std::vector<std::string> headers() const override { return {"dealing", "giants"}; }
};

class LongSegments final : public OwnedSegments {
 public:
  using OwnedSegments::OwnedSegments;

 private:
  Dim begin() override {
    shared_members_.push_back(fmt::format("u32 found[{}];", layout_.threads / warp_size));
    return declare_part(
        min(min(group_.segment_count, group_.extents.length / longest_), most_searching_blocks));
  }

  void emit_work() override {
    const auto each = code_.open(
        fmt::format("for_each_long_segment<{}, {}>({}, {}, {}, part, parts, shared.found, [&](i64 found)",
                    layout_.threads, index_, offsets_, positions_, longest_),
        "});");
    code_.line("const auto bounds = bounds_of<{}>({}, found, {});", index_, offsets_, positions_);
    leave_if_giant("found");
    declare_segment("found");
    emit_passes();
  }
};

class Gaps final : public OwnedSegments {
 public:
  using OwnedSegments::OwnedSegments;

 private:
  Dim begin() override {
    constexpr std::int64_t least_steps = 4;
    return declare_part(min(ceil_div(group_.extents.length, least_steps * layout_.positions()),
                            ceil_div(most_searching_blocks, max(channel_slices(group_, layout_), 1))));
  }

  void emit_work() override {
    Pass pass;
    for (const GroupStore& placed : group_.stores) {
      if (!placed.per_total_of) pass.stores.push_back(&placed);
    }
    for (int number = 0; number < std::ssize(batches_); ++number) {
      if (batches_[number].kind != BatchKind::subrow) continue;
      emit_monoid(batches_[number], number);
      pass.batches.push_back(number);
    }
    const auto sides = code_.open("KERF_ROLLED for (int side = 0; side < 2; ++side)");
    code_.line("const auto bounds = part_of_gap<{}>({}, side, part, parts, {});", index_, offsets_,
               positions_);
    declare_stretch();
    for (const Expr* x : post_order(roots_of(context_.pool, group_))) {
      if (tests_both_offsets(*x)) stretch_.known[x] = context_.pool.literal({}, boolean);
    }
    emit_pass(pass);
  }

  bool tests_both_offsets(const Expr& x) const {
    return x.is(Function::bit_and) &&
           std::ranges::any_of(x.operands,
                               [&](const Expr* side) { return tests_first_offset(group_, *side); }) &&
           std::ranges::any_of(x.operands,
                               [&](const Expr* side) { return tests_last_offset(group_, *side); });
  }

  bool is_in_registers(const Node* part) const override { return stage_of(group_, part)->subrow > 0; }

  /// An element in a gap has the id -1, and every result along the segments is 0 there.
  Expr provide(Expr x, const Placement& /*at*/) override {
    const bool is_id = x.node->op == Op::membership && x.node->fact == SegmentFact::id;
    return *context_.pool.literal(Scalar::of_integer(is_id ? -1 : 0), x.dtype);
  }
};

Routine as_helper(Routine routine, const std::string& purpose) {
  routine.summary.ops = "the same for " + purpose;
  routine.summary.layout.clear();
  routine.summary.pieces = 0;
  return routine;
}

}  // namespace

std::vector<Routine> emit_segment_loops(Arguments& arguments, const ScheduledGroup& scheduled) {
  const Layout& layout = scheduled.layout;
  const std::int64_t longest =
      layout.team_threads() == layout.threads
          ? 0
          : arguments.context.request.policy().loop.most_team_steps * layout.positions();
  return with_long_segments_and_gaps(arguments, scheduled, longest,
                                     UsualSegments(arguments, scheduled, longest).emit());
}

std::vector<Routine> with_long_segments_and_gaps(Arguments& arguments, const ScheduledGroup& scheduled,
                                                 std::int64_t longest, Routine usual) {
  const Group& group = *scheduled.group;
  ScheduledGroup by_blocks = scheduled;
  by_blocks.layout = block_layout(arguments.context, group, scheduled.layout);

  // The blocks that take longest start first.
  std::vector<Routine> routines;
  if (longest > 0 && !proves_at_most(group.extents.length, longest))
    routines.push_back(as_helper(LongSegments(arguments, by_blocks, longest).emit(), "long segments"));
  routines.push_back(std::move(usual));
  if (group.stores_elements()) {
    by_blocks.layout.loads_ahead = false;
    routines.push_back(as_helper(Gaps(arguments, by_blocks, 0).emit(), "the elements in no segment"));
  }
  return routines;
}

}  // namespace kerf::codegen
