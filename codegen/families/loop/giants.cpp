#include "codegen/families/loop/giants.hpp"

#include <algorithm>

#include "codegen/families/loop/loop_family.hpp"
#include "codegen/families/loop/loop_layout.hpp"
#include "codegen/families/loop/segment_emitter.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The sizes of the counters and of a piece in a `GiantList`, in words of 8 bytes.
constexpr std::int64_t counter_words = 2;
constexpr std::int64_t listed_words = 4;
/// As in `GiantFinder`: fewer blocks than this do not keep memory busy.
constexpr std::int64_t busy_owners = 128;

/// What a piece takes in the list, with its totals of these batches.
std::int64_t words_of_piece(const Group& group, const Layout& layout, std::span<const Batch> batches) {
  std::int64_t words = listed_words;
  for (const Batch& batch : batches)
    words += divide_up(state_words(group, layout, batch), 2) * layout.channel_lanes;
  return words;
}

/// The fewest positions of a piece, which keeps its words small beside its elements.
Dim shortest_piece(const Context& context, const Group& group, const Layout& layout) {
  const Dim listed = 8 * words_of_piece(group, layout, make_batches(group)) * channel_slices(group, layout);
  const std::int64_t of_slot =
      std::max<std::int64_t>(Demand(context, group).bytes_read(layout) / layout.channels, 1);
  const Dim read = group.is_wide() ? max(group.extents.channels, 1) * of_slot : of_slot;
  return max(context.request.policy().loop.piece_ratio * listed / read,
             std::min<std::int64_t>(layout.positions(), always_owned(context.request, group.extents)));
}

std::string giant_list(Arguments& arguments, const ScheduledGroup& scheduled) {
  return fmt::format("GiantList{{{}, reinterpret_cast<GiantList::Piece*>({}), {}}}",
                     carry_word(arguments, scheduled, 0), arguments.pointer(scheduled.giants->buffer),
                     arguments.size(scheduled.giants->capacity));
}

/// A block walks along one piece, starting from what the walks before have found in all pieces of its giant.
class GiantEmitter final : public SegmentEmitter {
 public:
  GiantEmitter(Arguments& arguments, const ScheduledGroup& scheduled)
      : SegmentEmitter(arguments, scheduled), giants_(*scheduled.giants) {
    passes_ = with_previews(batches_, passes_);
  }

 private:
  Dim begin() override {
    shared_members_.emplace_back("u32 ticket;");
    const Policy::Loop& policy = context_.request.policy().loop;
    return min(giants_.capacity, context_.request.target->multiprocessors * policy.giant_blocks);
  }

  void emit_work() override {
    for (int number = 0; number < std::ssize(batches_); ++number) emit_monoid(batches_[number], number);
    const bool stores_totals = group_.stores_totals();
    const auto each = code_.open(
        fmt::format("{}.for_each_piece(block, {}, shared.ticket, [&](int walk, Giant giant, int piece)",
                    giant_list(arguments_, scheduled_), passes_.size() + (stores_totals ? 1 : 0)),
        "});");
    const std::string last = fmt::format("walk == {}", passes_.size());
    if (stores_totals) code_.line("if ({} && piece > 0) return;", last);
    declare_piece();
    for (int number = 0; number < std::ssize(batches_); ++number) take_from_other_pieces(number);
    for (const Pass& pass : passes_) {
      const auto chosen = code_.open_if(fmt::format("walk == {}", &pass - passes_.data()));
      walk_along_piece(pass);
    }
    const auto at_last = code_.open_if(stores_totals ? last : "");
    store_totals();
  }

  void declare_piece() {
    declare_column("giant.slice");
    code_.line("const auto bounds = bounds_of<{}>({}, giant.segment, {});", index_, offsets_, positions_);
    declare_segment("giant.segment", "piece * giant.steps");
    stretch_.count = declare_variable(
        code_, first_free_variable, "count", group_.extents.length + 1,
        fmt::format("minimum<i64>({}, i64(giant.steps) * {})",
                    body_.printer().index(stretch_.end - stretch_.origin), layout_.positions()));
  }

  /// The code for this thread's part of a piece's total.
  std::string total_of_piece(int number, const std::string& piece) const {
    return fmt::format("of_pieces{}[(giant.first + {}) * Threads::stride + Threads::channel_lane()]", number,
                       piece);
  }

  std::string earlier_pieces(const Batch& scan) const {
    return scan.mode().reverse ? "giant.pieces - 1 - piece" : "piece";
  }

  std::string has_started(const Batch& scan) const override {
    return fmt::format("turn > 0 || {} > 0", earlier_pieces(scan));
  }

  /// Declares a batch's total. Once the pieces have theirs, it is that of all, or for a scan of those before.
  void take_from_other_pieces(int number) {
    const Batch& batch = batches_[number];
    if (batch.kind == BatchKind::subrow) return;
    code_.line("State{0}* const of_pieces{0} = reinterpret_cast<State{0}*>({1} + {2});", number,
               arguments_.pointer(giants_.buffer),
               arguments_.size(giants_.capacity *
                               words_of_piece(group_, layout_, std::span(batches_).first(number))));
    code_.line("State{0} total{0} = identity{0};", number);
    const auto finder =
        std::ranges::find_if(passes_, [&](const Pass& pass) { return finds_total(pass, number); });
    const bool is_scan = batch.kind == BatchKind::scan;
    const auto is_known = code_.open_if(fmt::format("walk > {}", finder - passes_.begin()));
    {
      const auto load = code_.open("const auto load = [&](int i)", "};");
      code_.line("State{0} total{0} = {1};", number,
                 total_of_piece(number, is_scan && batch.mode().reverse ? "giant.pieces - 1 - i" : "i"));
      rescale_sums(*finder, batch, [&](int maximum) { return total_of_piece(maximum, "i"); });
      code_.line("return total{};", number);
    }
    code_.line("total{0} = combine_pieces({1}, load, identity{0}, combine{0}, shared.exchange{0}[0]);",
               number, is_scan ? earlier_pieces(batch) : "giant.pieces");
  }

  void walk_along_piece(const Pass& pass) {
    // What it prepares is out of scope in the other walks.
    const KnownValues known = stretch_.known;
    prepare_segment_values(pass);
    emit_pass(pass);
    finish_totals(pass);
    stretch_.known = known;
    for (const int number : pass.batches) {
      if (finds_total(pass, number))
        code_.line("if (Threads::warp() == 0 && Threads::lane() == 0) {} = total{};",
                   total_of_piece(number, "piece"), number);
    }
  }

  std::vector<std::string> headers() const override { return {"giants"}; }

  const ScheduledGroup::Giants& giants_;
};

}  // namespace

/// Beyond a vector or two of them, channels make each position take longer.
std::int64_t always_owned(const Request& request, const Extents& extents) {
  return request.policy().loop.always_owned /
         std::clamp<std::int64_t>(request.typical(extents.channels) / 8, 1, 8);
}

bool may_have_giants(const Request& request, const Extents& extents) {
  return !proves_at_most(extents.length, always_owned(request, extents));
}

void reserve_for_giants(const Context& context, ScheduledGroup& scheduled) {
  const Request& request = context.request;
  const Group& group = *scheduled.group;
  const std::int64_t shares = request.policy().loop.giant_shares;
  const Dim slices = channel_slices(group, scheduled.layout);
  // So many slices keep the GPU busy with a single segment.
  if (!may_have_giants(request, group.extents) || proves_at_most(shares / 2, slices)) return;
  ScheduledGroup::Giants& giants = scheduled.giants.emplace();
  giants.layout = giant_layout(context, group, scheduled.layout);
  giants.shortest = shortest_piece(context, group, giants.layout);
  const Dim& length = group.extents.length;
  const Dim is_possible = min(length / (always_owned(request, group.extents) + 1), 1);
  giants.capacity = min(length / giants.shortest * slices, 4 * shares) * is_possible;
  giants.buffer = context.memory.add_workspace(
      "pieces of giant segments", i64,
      {giants.capacity * words_of_piece(group, giants.layout, make_batches(group))});
  scheduled.scratch.push_back({.part = nullptr, .buffer = giants.buffer, .is_rare = true});
  scheduled.carry_words = counter_words;
}

std::optional<double> seconds_of_giants(const Context& context, const ScheduledGroup& scheduled, double bytes,
                                        double read) {
  const Request& request = context.request;
  const Policy::Loop& policy = request.policy().loop;
  const Group& group = *scheduled.group;
  if (!scheduled.giants || usual_length(request, group) <= always_owned(request, group.extents) ||
      request.typical(group.segment_count * channel_slices(group, scheduled.layout)) >= busy_owners)
    return std::nullopt;
  const std::vector<Batch> batches = make_batches(group);
  const auto walks =
      static_cast<double>(with_previews(batches, make_passes(context.pool, group, batches)).size());
  // Before each walk, a block waits for its ticket, its giant, the bounds, the other pieces and their totals.
  return (bytes + (walks - 1) * std::min(read, bytes)) * policy.slowness / request.target->bandwidth +
         (walks + 1) * 5 * request.target->load_time;
}

std::string giant_finder(Arguments& arguments, const ScheduledGroup& scheduled) {
  const Context& context = arguments.context;
  const Group& group = *scheduled.group;
  const Layout& layout = scheduled.giants->layout;
  // The preview of a scan that does not commute costs as much as the scan.
  const bool scans_twice = std::ranges::any_of(make_batches(group), [](const Batch& batch) {
    return batch.kind == BatchKind::scan && !batch.commutes();
  });
  // Handing a segment over costs as long as a few steps of the block that found it.
  const Policy::Loop& policy = context.request.policy().loop;
  const std::int64_t owned = std::min(policy.always_owned_steps * scheduled.layout.positions(),
                                      always_owned(context.request, group.extents));
  const std::vector members{giant_list(arguments, scheduled),
                            arguments.column(context.memory.buffer_of(group.descriptor)),
                            arguments.size(group.extents.length),
                            arguments.size(channel_slices(group, layout)),
                            arguments.size(scheduled.giants->shortest),
                            std::to_string(owned),
                            std::to_string(scans_twice ? 4 : 1)};
  return fmt::format("GiantFinder<{}, {}, {}, {}, {}>{{{}}}", type_name(group.descriptor->dtype),
                     scheduled.layout.threads, policy.giant_shares, layout.positions(), layout.alignment(),
                     join(members, ", "));
}

Routine emit_giants(Arguments& arguments, const GiantWalks& job) {
  arguments.is_spare = true;
  ScheduledGroup in_pieces = job.scheduled;
  in_pieces.layout = job.scheduled.giants->layout;
  Routine routine = GiantEmitter(arguments, in_pieces).emit();
  routine.summary = {"giants", "ends at once, unless a segment is too long for one block", "", 0};
  return routine;
}

}  // namespace kerf::codegen
