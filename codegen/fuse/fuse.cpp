#include "codegen/fuse/fuse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "codegen/families/family.hpp"
#include "codegen/families/loop/giants.hpp"
#include "codegen/fuse/attach_store.hpp"
#include "codegen/fuse/column_sums.hpp"
#include "codegen/fuse/in_place.hpp"
#include "codegen/fuse/join_group.hpp"
#include "codegen/fuse/locality.hpp"
#include "codegen/fuse/precision.hpp"
#include "codegen/fuse/pull.hpp"
#include "codegen/fuse/seams.hpp"
#include "codegen/schedule/own_reads.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::size_t max_siblings_tried = 8;

/// The earliest level at which something may run, and why it is no earlier.
struct Earliest {
  int level = 0;
  std::string reason;
  void raise(int to, const std::string& why) {
    if (to > level) *this = {to, why};
  }
};

class Fuser {
 public:
  Fuser(const Context& context, FamilyChoices& choices)
      : context_(context),
        choices_(choices),
        request_(context.request),
        pool_(context.pool),
        memory_(context.memory),
        materialised_(choose_materialised(context.graph, request_)),
        puller_(pool_, materialised_, find_rough_nodes(context.graph)) {}

  Fusion run(const GraphData& graph) {
    std::multimap<const Node*, int> outputs;
    for (std::size_t i = 0; i < graph.outputs.size(); ++i)
      outputs.emplace(graph.outputs[i].node, memory_.output(i));
    for (const Node* node : with_column_sums_last(graph)) {
      if (node->is_collective()) place_stage(pull_stage(node));
      if (node->op == Op::radix_sort) place_sort(node);
      if (node->op == Op::check) place_final(puller_.pieces(node, memory_.faults(), false));
      auto [output, end] = outputs.equal_range(node);
      // An output is also the place from which later kernels read its value.
      const bool needs_home =
          materialised_.contains(node) || node->op == Op::part || node->op == Op::membership;
      if (needs_home && !memory_.holds(node) && output != end && stored_type(*node) == node->dtype &&
          !is_in_place(*node))
        store_at_home(node, (output++)->second);
      if (materialised_.contains(node)) bring_to_memory(node);
      for (; output != end; ++output) place_final(pieces_of(node, output->second, false));
    }
    for (const Update& update : graph.updates) fusion_.next_values.push_back(place_update(update));
    std::erase_if(fusion_.pieces,
                  [&](const MapPiece& placed) { return placed.is_final && join_readers(placed); });
    return std::move(fusion_);
  }

 private:
  // ---- values in memory ----

  void store_at_home(const Node* node, int buffer) {
    int level = is_in_place(*node)      ? place_in_place(node, buffer)
                : ranks_segments(*node) ? place_ranking(node, buffer)
                : node->op == Op::place ? place_pieces(puller_.pushing_pieces(node, buffer), {})
                                        : place_pieces(pieces_of(node, buffer, true), {}, true);
    if (node->op == Op::overwrite && !is_in_place(*node)) {
      level = place_pieces({puller_.scatter_piece(node, buffer)},
                           {level + 1, "a scatter changes a base that must be written first"});
    }
    memory_.assign(node, buffer);
    written_at_[node] = level;
  }

  int place_in_place(const Node* scatter, int buffer) {
    Nodes first = staged_operands(*scatter);
    Piece piece = puller_.scatter_piece(scatter, buffer);
    if (!first.empty()) piece.purpose = "operands that are staged, since they read the updated input";
    first.push_back(changed_by(*scatter));
    return place_pieces({piece}, wait_for_all(first, nullptr));
  }

  /// Gives the buffer that holds an input's next value.
  int place_update(const Update& update) {
    const Node* next = update.next;
    if (is_in_place(*next) && next->index == update.input) return memory_.buffer_of(next);
    const int buffer = memory_.add_workspace("staged", next->dtype, next->shape);
    place_final(puller_.pieces(next, buffer, false));
    return buffer;
  }

  void bring_to_memory(const Node* node) {
    if (!memory_.holds(node))
      store_at_home(node, memory_.add_workspace(describe(*node), stored_type(*node), node->shape));
  }

  void place_sort(const Node* node) {
    std::ranges::copy(plan_radix_sort(*node, wait_for_all(node->operands, nullptr).level, request_, memory_),
                      std::back_inserter(fusion_.sort_steps));
    written_at_[node] = fusion_.sort_steps.back().level;
  }

  int place_ranking(const Node* node, int buffer) {
    for (const Node* operand : node->operands) bring_to_memory(operand);
    const auto plan = node->op == Op::merge_sort ? plan_merge_sort : plan_segment_selection;
    std::ranges::copy(plan(*node, buffer, wait_for_all(node->operands, nullptr).level, request_, memory_),
                      std::back_inserter(fusion_.sort_steps));
    return fusion_.sort_steps.back().level;
  }

  Group* owner_of(const Node* node) const {
    return node->op == Op::part ? owners_.at(node->operands[0]) : nullptr;
  }

  /// The first level that can read `node` from memory. A part gets there only once that is certain.
  void wait_for(const Node* node, Earliest& earliest) {
    if (const Group* owner = owner_of(node)) {
      earliest.raise(
          owner->level + 1,
          fmt::format("it needs a result of {} that another thread or block computes", users_op(*node)));
      return;
    }
    bring_to_memory(node);
    if (const auto found = written_at_.find(node); found != written_at_.end()) {
      earliest.raise(found->second + 1, fmt::format("it reads {} elements that {} must first write to memory",
                                                    to_string(node->shape), users_op(*node)));
    }
  }

  /// The same for all of `reads` that `group` does not provide itself.
  Earliest wait_for_all(const Nodes& reads, const Group* group, Earliest earliest = {}) {
    for (const Node* node : reads) {
      if (!group || !is_provided_by(*group, node)) wait_for(node, earliest);
    }
    return earliest;
  }

  void bring_reads_to_memory(const Exprs& roots) {
    for (const Node* node : nodes_read(roots)) bring_to_memory(node);
  }

  /// The latest group that these reads come from. Of several, one that nothing depends on yet.
  Group* latest_owner(const Nodes& reads) const {
    const auto rank = [](const Group* group) { return std::pair(group->level, group->stores.empty()); };
    Group* latest = nullptr;
    for (const Node* node : reads) {
      Group* owner = owner_of(node);
      if (owner && (!latest || rank(owner) > rank(latest))) latest = owner;
    }
    return latest;
  }

  /// Calls `add` for a consumer that needs `group` in place and all else from memory by then. A group
  /// that has stored nothing can wait for that: one pass after the other costs less than both and a third.
  bool add_when_ready(Group& group, const Earliest& ready, const std::function<bool()>& add) {
    if (ready.level <= group.level) return add();
    if (!group.stores.empty()) return false;
    const int before = std::exchange(group.level, ready.level);
    if (!add()) {
      group.level = before;
      return false;
    }
    group.reason = ready.reason;
    std::erase(by_level_[before], &group);
    by_level_[group.level].push_back(&group);
    return true;
  }

  // ---- groups ----

  /// A group with no stages yet for what `node` runs along, at the first level that its layout allows.
  Group new_group(const Node& node, const Extents& extents) {
    const Family* family = choices_.choose(request_, node, extents);
    Group group{.family = family, .level = 0, .extents = extents, .form = node.form};
    Earliest earliest;
    if (!family->owns_rows)
      earliest.raise(1, "its tiles pass running totals through memory, which must be cleared first");
    if (node.is_ragged()) group.descriptor = node.descriptor();
    if (is_counted(node.form)) {
      group.segment_count = node.dims[0];
      bring_to_memory(group.descriptor);
      wait_for(group.descriptor, earliest);
      if (family->owns_rows && may_have_giants(request_, extents))
        earliest.raise(1, "its list of giant segments must be cleared first");
      if (node.form == SegmentForm::packed_info) {
        const Summary summary = summary_of(group.descriptor);
        group.summary = summary.buffer;
        earliest.raise(summary.level + 1, "it searches a summary of packed_info");
      }
    } else if (node.is_ragged()) {
      group.key = puller_.pull(group.descriptor, {position_symbol(extents.length)});
      bring_reads_to_memory({group.key});
      earliest = wait_for_all(nodes_read({group.key}), nullptr, earliest);
    }
    group.level = earliest.level;
    group.reason = earliest.reason;
    return group;
  }

  /// Moves a new group to the first level from `earliest` on at which these reads are ready.
  void delay_for(Group& group, const Nodes& reads, Earliest earliest) {
    earliest.raise(group.level, group.reason);
    earliest = wait_for_all(reads, &group, earliest);
    group.level = earliest.level;
    group.reason = earliest.reason;
  }

  Summary summary_of(const Node* descriptor) {
    const auto found = std::ranges::find(fusion_.summaries, descriptor, &Summary::descriptor);
    if (found != fusion_.summaries.end()) return *found;
    const Dim blocks = ceil_div(descriptor->shape[0], summary_fan_out * summary_fan_out);
    // A block has two words, and each of its chunks half of one.
    const int buffer = memory_.add_workspace("summary", i64, {blocks * (2 + summary_fan_out / 2)});
    return fusion_.summaries.emplace_back(
        Summary{descriptor, buffer, wait_for_all({descriptor}, nullptr).level});
  }

  /// The latest groups that run along the same axis as `wanted`, at its level.
  std::vector<Group*> siblings_of(const Group& wanted) {
    std::vector<Group*> siblings;
    const auto& all = by_level_[wanted.level];
    for (auto group = all.rbegin();
         group != all.rend() && std::cmp_less(group - all.rbegin(), max_siblings_tried); ++group) {
      if (has_same_axis(**group, wanted)) siblings.push_back(*group);
    }
    return siblings;
  }

  Group& add_group(Group group) {
    Group& added = fusion_.groups.emplace_back(std::move(group));
    by_level_[added.level].push_back(&added);
    return added;
  }

  // ---- stages ----

  std::optional<std::string> join(Group& group, const Stage& stage, const Group& alone) {
    std::optional<std::string> refusal = join_group(pool_, group, stage, alone);
    if (!refusal) settle(group);
    return refusal;
  }

  void settle(Group& group) {
    const Stage& stage = group.stages.back();
    if (!group.family->owns_rows && !group.reverse) group.reverse = direction_of(*stage.node);
    owners_[stage.node] = &group;
    bring_reads_to_memory(Exprs(stage.operands));
  }

  Stage pull_stage(const Node* node) const {
    const Shape& shape = node->values()[0]->shape;
    Stage stage{node, extents_around(shape, node->axis), {}};
    const std::span<const Dim> axes(shape);
    Indices indices = unflatten(row_symbol(stage.extents.rows), axes.first(node->axis));
    indices.push_back(position_symbol(stage.extents.length));
    for (const Dim& index : unflatten(channel_symbol(stage.extents.channels), axes.subspan(node->axis + 1)))
      indices.push_back(index);
    for (const Node* value : node->values()) {
      stage.operands.push_back(pool_.convert(puller_.pull(value, indices), compute_type(value->dtype)));
    }
    return stage;
  }

  /// Has a group that reads the stage's operands by rows make its partial sums. Gives the stage that remains.
  std::optional<Stage> sum_within_rows(const Stage& stage) {
    const Nodes reads = nodes_read(stage.operands);
    for (Group& group : fusion_.groups | std::views::reverse | std::views::take(max_siblings_tried)) {
      const auto is_ready = [&](const Node* node) {
        return is_provided_by(group, node) ||
               (memory_.holds(node) && !owner_of(node) && wait_for_all({node}, nullptr).level <= group.level);
      };
      if (!group.family->sums_columns || !std::ranges::all_of(reads, is_ready)) continue;
      if (auto rest = try_add_column_sum(context_, group, stage, fusion_.nodes)) {
        settle(group);
        return rest;
      }
    }
    return std::nullopt;
  }

  /// Gives a dense total that asks about the segments of a `packed_info` to tiles that find those themselves.
  bool total_over_packed_info(const Stage& stage, const Group& alone, const Nodes& reads,
                              const Earliest& earliest) {
    const auto fact = std::ranges::find_if(reads, [&](const Node* node) {
      return node->op == Op::membership && node->form == SegmentForm::packed_info && !memory_.holds(node);
    });
    if (fact == reads.end() || stage.node->is_ragged()) return false;
    Group group = new_group(**fact, {1, (*fact)->shape[0], stage.extents.channels});
    if (join_group(pool_, group, stage, alone)) return false;
    delay_for(group, reads, earliest);
    const auto joins = [&](Group* sibling) { return !join(*sibling, stage, alone); };
    if (std::ranges::none_of(siblings_of(group), joins)) settle(add_group(std::move(group)));
    return true;
  }

  void place_stage(const Stage& stage) {
    if (const auto rest = sum_within_rows(stage)) return place_stage(*rest);
    const Node* node = stage.node;
    const Nodes reads = nodes_read(stage.operands);
    Group alone = new_group(*node, stage.extents);
    Earliest earliest{alone.level, alone.reason};
    if (Group* latest = latest_owner(reads); latest && latest->level >= alone.level) {
      std::optional<std::string> refusal = "needs the results of more than one group";
      if (add_when_ready(*latest, wait_for_all(reads, latest),
                         [&] { return !(refusal = join(*latest, stage, alone)); }))
        return;
      earliest.raise(latest->level + 1, users_op(*node) + " " + refusal.value_or(""));
    }
    if (total_over_packed_info(stage, alone, reads, earliest)) return;
    // Facts about its own segments are free, unless the stage reads them at other positions.
    Group trial = alone;
    const bool facts_are_local = try_add_stage(pool_, trial, stage);
    earliest = wait_for_all(reads, facts_are_local ? &alone : nullptr, earliest);
    alone.level = earliest.level;
    alone.reason = earliest.reason;
    for (Group* sibling : siblings_of(alone)) {
      if (!join(*sibling, stage, alone)) return;
    }
    alone.stages = {facts_are_local ? trial.stages[0] : stage};
    settle(add_group(std::move(alone)));
  }

  // ---- stores ----

  std::vector<Piece> pieces_of(const Node* node, int buffer, bool compute) const {
    std::vector<Piece> pieces = puller_.pieces(node, buffer, compute);
    if (pieces.size() < 2 || pieces.size() > max_joined_pieces) return pieces;
    Piece whole = puller_.whole_piece(node, buffer, compute);
    const Group* owner = latest_owner(nodes_read(roots_of(pool_, whole.stores)));
    const bool is_better =
        owner ? chooses_as_group(pool_, *owner, whole)
              : has_bad_seams(context_, *node, pieces) && is_cheap_as_whole(pool_, pieces, whole);
    return is_better ? std::vector{std::move(whole)} : pieces;
  }

  void place_final(std::vector<Piece> pieces) {
    for (Piece& piece : pieces) {
      const std::size_t before = fusion_.pieces.size();
      place_piece(std::move(piece), {}, false);
      if (fusion_.pieces.size() > before && fusion_.pieces.back().piece.purpose.empty())
        fusion_.pieces.back().is_final = true;
    }
  }

  /// Hands a piece to a group that loads the same elements, which are then read once.
  bool join_readers(const MapPiece& placed) {
    const int next = placed.piece.stores[0].buffer;
    const auto update = std::ranges::find(fusion_.next_values, next) - fusion_.next_values.begin();
    const auto needs_staging = [&](const Group& group) {
      const GraphData& graph = context_.graph;
      return update < std::ssize(graph.updates) &&
             !reads_only_own(context_, group,
                             {memory_.buffer_of(graph.inputs[graph.updates[update].input].node), next}, true);
    };
    return std::ranges::any_of(fusion_.groups, [&](Group& group) {
      if (group.level < placed.level || group.stores.empty() || !has_room_for(pool_, group, placed.piece) ||
          !try_add_store_beside(context_, group, placed.piece))
        return false;
      if (!needs_staging(group)) return true;
      group.stores.pop_back();
      return false;
    });
  }

  /// Gives the last level that writes any of them.
  int place_pieces(std::vector<Piece> pieces, const Earliest& earliest, bool is_home = false) {
    int level = -1;
    for (Piece& piece : pieces) level = std::max(level, place_piece(std::move(piece), earliest, is_home));
    return level;
  }

  bool attach(Group& group, const Piece& piece, bool must) {
    if (!must && !has_room_for(pool_, group, piece)) return false;
    Group trial = group;
    if (!try_add_store(pool_, trial, piece) ||
        (!must && scatters_elements(context_, trial, trial.stores.back())))
      return false;
    group = std::move(trial);
    const auto identity = [&](const Node* part) {
      return pull_monoid(pool_, part->operands[0]->identity()[part->index]);
    };
    if (auto empty = empty_totals_piece(pool_, group, piece, identity))
      fusion_.pieces.push_back({*std::move(empty), group.level, group.reason});
    bring_reads_to_memory(roots_of(pool_, group.stores.back().store));
    return true;
  }

  /// Whether any of these reads is a fact about segments that are not known until after `group`.
  bool needs_later_segments(const Nodes& reads, const Group& group) const {
    return std::ranges::any_of(reads, [&](const Node* node) {
      if (node->op != Op::membership || memory_.holds(node) || is_provided_by(group, node)) return false;
      const auto written = written_at_.find(node->descriptor());
      return owner_of(node->descriptor()) == &group ||
             (written != written_at_.end() && written->second >= group.level);
    });
  }

  int place_piece(Piece piece, Earliest earliest, bool is_home) {
    const Nodes reads = nodes_read(roots_of(pool_, piece.stores));
    // The store that brings a part or fact itself to memory has nowhere else to go.
    const Expr* value = piece.stores[0].value;
    const bool must = is_home && value->kind == ExprKind::read && !memory_.holds(reads.back()) &&
                      reads.back()->shape == piece.extents &&
                      value->sources[0].indices == axis_symbols(piece.extents);
    Group* latest = latest_owner(reads);
    if (latest && !needs_later_segments(reads, *latest) &&
        add_when_ready(*latest, wait_for_all(reads, latest, earliest),
                       [&] { return attach(*latest, piece, must); })) {
      return latest->level;
    }
    for (const Node* node : reads) {
      if (node->op != Op::membership) continue;
      if (const auto level = attach_to_segments(*node, piece, reads, earliest, must)) return *level;
    }
    ensure(!must, "a group cannot store its own result");
    earliest = wait_for_all(reads, nullptr, earliest);
    bring_reads_to_memory(roots_of(pool_, piece.stores));
    fusion_.pieces.push_back({std::move(piece), earliest.level, earliest.reason});
    return earliest.level;
  }

  /// Puts a piece that needs facts about segments into a tile group over them, with no stage if need be.
  std::optional<int> attach_to_segments(const Node& fact, const Piece& piece, const Nodes& reads,
                                        const Earliest& earliest, bool must) {
    Dim channels = 1;
    for (const Expr* x : post_order(roots_of(pool_, piece.stores))) {
      if (x->kind != ExprKind::read || x->sources[0].node != &fact) continue;
      channels = 1;
      for (int axis = 0; axis < std::ssize(piece.extents); ++axis) {
        if (!uses_index(x->sources[0].indices[0], axis)) channels = channels * piece.extents[axis];
      }
    }
    Group alone = new_group(fact, {1, fact.shape[0], channels});
    delay_for(alone, reads, earliest);
    for (Group* sibling : siblings_of(alone)) {
      if (attach(*sibling, piece, false)) return sibling->level;
    }
    if (!attach(alone, piece, must)) return std::nullopt;
    return add_group(std::move(alone)).level;
  }

  const Context& context_;
  FamilyChoices& choices_;
  const Request& request_;
  ExprPool& pool_;
  Memory& memory_;
  NodeSet materialised_;
  Puller puller_;
  Fusion fusion_;
  std::unordered_map<const Node*, Group*> owners_;
  std::unordered_map<const Node*, int> written_at_;
  std::map<int, std::vector<Group*>> by_level_;
};

}  // namespace

Fusion fuse(const Context& context, FamilyChoices& choices) {
  return Fuser(context, choices).run(context.graph);
}

}  // namespace kerf::codegen
