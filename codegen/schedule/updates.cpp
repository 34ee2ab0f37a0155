#include "codegen/schedule/updates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "codegen/fuse/in_place.hpp"
#include "codegen/schedule/launches.hpp"
#include "codegen/schedule/own_reads.hpp"
#include "support/text.hpp"

namespace kerf::codegen {

using namespace dsl;

namespace {

constexpr std::size_t max_joined_stores = 16;

Traffic traffic_of_stores(const Context& context, const std::vector<Store>& stores) {
  return traffic_of(context, {Band{1, {Stripe{1, stores}}}});
}

/// Makes one piece of each piece that overwrites an input and those that read the same elements, so that
/// they need no order. An optimiser's step is then one pass.
void join_with_readers(const Context& context, Fusion& fusion) {
  std::vector<MapPiece>& pieces = fusion.pieces;
  std::map<int, int> old_buffers;
  for (std::size_t i = 0; const Update& update : context.graph.updates)
    old_buffers[fusion.next_values[i++]] = context.memory.buffer_of(context.graph.inputs[update.input].node);
  const auto is_update = [&](const Store& store) {
    return store.mode == StoreMode::assign && old_buffers.contains(store.buffer);
  };
  std::vector<std::set<int>> reads;
  reads.reserve(pieces.size());
  for (const MapPiece& placed : pieces)
    reads.push_back(traffic_of_stores(context, placed.piece.stores).reads);

  const auto try_to_join = [&](const MapPiece& writer, std::size_t other) {
    MapPiece& reader = pieces[other];
    const std::vector<Store>& stores = writer.piece.stores;
    const auto is_read = [&](const Store& s) {
      return is_update(s) && reads[other].contains(old_buffers[s.buffer]);
    };
    // Nothing waits for an update, so it may move to a later level.
    const bool is_in_time = reader.level == writer.level ||
                            (reader.level > writer.level && std::ranges::all_of(stores, is_update));
    if (&reader == &writer || reader.piece.stores.empty() || std::ranges::none_of(stores, is_read) ||
        !is_in_time || reader.piece.extents != writer.piece.extents ||
        reader.piece.needed != writer.piece.needed)
      return false;
    std::vector<Store> both = reader.piece.stores;
    both.insert(both.end(), stores.begin(), stores.end());
    const auto is_safe = [&](const Store& s) {
      return s.mode == StoreMode::assign &&
             (!is_update(s) || reads_only_own(context, both, {old_buffers[s.buffer], s.buffer}));
    };
    if (both.size() > max_joined_stores || !std::ranges::all_of(both, is_safe)) return false;
    reader.piece.stores = std::move(both);
    reader.piece.whole_axes = std::min(reader.piece.whole_axes, writer.piece.whole_axes);
    reads[other] = traffic_of_stores(context, reader.piece.stores).reads;
    return true;
  };
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    for (std::size_t at = i, other = 0; other < pieces.size(); ++other) {
      if (try_to_join(pieces[at], other)) pieces[std::exchange(at, other)].piece.stores.clear();
    }
  }
  std::erase_if(pieces, [](const MapPiece& placed) { return placed.piece.stores.empty(); });
}

/// What runs at one level, as a whole.
struct UpdateTask {
  int* level;
  Traffic traffic;
  Group* group = nullptr;
  MapPiece* piece = nullptr;
  /// What must have ended before it starts.
  std::set<UpdateTask*> after = {};
  /// For `explain`, should it be delayed.
  std::string reason = "it reads what had to wait for an update";
  bool is_settled = false;
};

using Tasks = std::vector<UpdateTask*>;

class UpdateOrder {
 public:
  UpdateOrder(const Context& context, Fusion& fusion) : context_(context), fusion_(fusion) {
    // Naming every member keeps a new kind of work from being left out.
    auto& [groups, pieces, summaries, nodes, sort_steps, next_values] = fusion;
    for (Group& group : groups) {
      if (!group.stores.empty())
        add({&group.level, traffic_of(context, {ScheduledGroup{&group, {}}}), &group});
    }
    for (MapPiece& placed : pieces) add(placed);
    for (Summary& summary : summaries) add({&summary.level, traffic_of(context, {summary})});
    for (SortStep& step : sort_steps) add({&step.level, traffic_of(context, {step})});
    for (UpdateTask& task : all_) {
      for (const int buffer : task.traffic.reads) {
        for (UpdateTask* writer : writers_[buffer]) {
          if (*writer->level < *task.level) task.after.insert(writer);
        }
      }
    }
  }

  void run() {
    const Nodes nodes = context_.graph.live_nodes();
    for (const Node* scatter : nodes) {
      if (is_in_place(*scatter)) follow_base(*scatter);
    }
    for (std::size_t i = 0; const Update& update : context_.graph.updates)
      place(update, nodes, fusion_.next_values[i++]);
    for (UpdateTask& task : all_) settle(task);
    std::ranges::move(copies_, std::back_inserter(fusion_.pieces));
    for (const auto& [buffer, into] : moved_) context_.memory.move_values(buffer, into);
    for (Group& group : fusion_.groups) {
      for (GroupStore& placed : group.stores) placed.store.buffer = home_of(placed.store.buffer);
    }
    for (MapPiece& placed : fusion_.pieces) {
      for (Store& store : placed.piece.stores) store.buffer = home_of(store.buffer);
      std::erase_if(placed.piece.stores, [&](const Store& store) { return changes_nothing(store); });
    }
    std::erase_if(fusion_.pieces, [](const MapPiece& placed) { return placed.piece.stores.empty(); });
  }

 private:
  UpdateTask& add(UpdateTask task) {
    UpdateTask& added = all_.emplace_back(std::move(task));
    for (const int buffer : added.traffic.reads) readers_[buffer].push_back(&added);
    for (const int buffer : added.traffic.writes) writers_[buffer].push_back(&added);
    return added;
  }

  UpdateTask& add(MapPiece& placed) {
    return add({&placed.level, traffic_of_stores(context_, placed.piece.stores), nullptr, &placed});
  }

  /// A scatter in place does not read what it changes, but comes after whatever writes that.
  void follow_base(const Node& scatter) {
    const Tasks earlier = writers_[context_.memory.buffer_of(changed_by(scatter))];
    for (UpdateTask* writer : writers_[context_.memory.buffer_of(&scatter)])
      writer->after.insert(earlier.begin(), earlier.end());
  }

  int home_of(int buffer) const { return moved_.contains(buffer) ? moved_.at(buffer) : buffer; }

  bool changes_nothing(const Store& store) const {
    const std::vector<Source>& sources = store.value->sources;
    return store.mode == StoreMode::assign && sources.size() == 1 && store.value->guard.empty() &&
           context_.memory.buffer_of(sources[0].node) == store.buffer && sources[0].indices == store.indices;
  }

  void place(const Update& update, const Nodes& nodes, int next) {
    const auto& [name, input] = context_.graph.inputs[update.input];
    const int argument = context_.memory.buffer_of(input);
    name_ = quote(name);
    // The buffer of the last value that lies in the argument.
    int held = argument;
    for (const Node* scatter : nodes) {
      if (!is_in_place(*scatter) || scatter->index != update.input) continue;
      const Replacing buffers{context_.memory.buffer_of(changed_by(*scatter)),
                              context_.memory.buffer_of(scatter)};
      const Tasks writers = writers_[buffers.next];
      if (const auto obstacle = try_to_replace(buffers)) {
        UpdateTask& copy = add_copy(buffers.old, buffers.next, *obstacle);
        for (UpdateTask* writer : writers) writer->after.insert(&copy);
      } else if (held == buffers.old) {
        held = buffers.next;
      }
    }
    if (held == next) return;
    const bool is_scattered = is_in_place(*update.next) && update.next->index == update.input;
    if (const auto obstacle = is_scattered ? "its scatters went to a copy" : try_to_replace({held, next})) {
      const Tasks users = users_of(held);
      UpdateTask& copy = add_copy(next, argument, *obstacle);
      copy.after.insert(users.begin(), users.end());
    }
  }

  Tasks users_of(int buffer) {
    Tasks users = readers_[buffer];
    users.insert(users.end(), writers_[buffer].begin(), writers_[buffer].end());
    return users;
  }

  /// Lets the new value take the place of the old one, or says why it cannot.
  std::optional<std::string> try_to_replace(Replacing buffers) {
    const Tasks& writers = writers_[buffers.next];
    Tasks earlier = users_of(buffers.old);
    for (UpdateTask* writer : writers) {
      if (std::erase(earlier, writer) == 0) continue;
      const bool is_safe = writer->group
                               ? reads_only_own(context_, *writer->group, buffers, writers.size() == 1)
                               : reads_only_own(context_, writer->piece->piece.stores, buffers);
      if (!is_safe) return "its kernel may read elements that other threads write";
    }
    if (waits_for_any(earlier, writers)) return "something needs its old value after a new one is made";
    for (UpdateTask* writer : writers) {
      writer->after.insert(earlier.begin(), earlier.end());
      writer->reason = fmt::format("it overwrites {}, which must be read first", name_);
    }
    moved_[buffers.next] = home_of(buffers.old);
    return std::nullopt;
  }

  static bool waits_for_any(Tasks pending, const Tasks& sought) {
    std::set<UpdateTask*> seen(pending.begin(), pending.end());
    while (!pending.empty()) {
      const UpdateTask* task = pending.back();
      pending.pop_back();
      std::ranges::copy_if(task->after, std::back_inserter(pending),
                           [&](UpdateTask* x) { return seen.insert(x).second; });
    }
    return std::ranges::any_of(sought, [&](UpdateTask* x) { return seen.contains(x); });
  }

  UpdateTask& add_copy(int from, int to, const std::string& obstacle) {
    const Node* source = context_.memory.stand_in(from);
    const Indices axes = axis_symbols(source->shape);
    const Expr* value =
        context_.pool.intern({.kind = ExprKind::read, .dtype = source->dtype, .sources = {{source, axes}}});
    const Piece piece{.extents = source->shape,
                      .starts = Indices(axes.size(), 0),
                      .stores = {{to, axes, value}},
                      .whole_axes = std::max(source->rank() - 1, 0),
                      .purpose = fmt::format("the update of {} is staged, since {}", name_, obstacle)};
    UpdateTask& copy = add(copies_.emplace_back(MapPiece{piece, 0, ""}));
    copy.after.insert(writers_[from].begin(), writers_[from].end());
    copy.reason = fmt::format("it copies a staged value of {}", name_);
    return copy;
  }

  static void settle(UpdateTask& task) {
    if (std::exchange(task.is_settled, true)) return;
    for (UpdateTask* earlier : task.after) {
      settle(*earlier);
      if (*earlier->level < *task.level) continue;
      *task.level = *earlier->level + 1;
      if (task.group) task.group->reason = task.reason;
      if (task.piece) task.piece->reason = task.reason;
    }
  }

  const Context& context_;
  Fusion& fusion_;
  std::deque<UpdateTask> all_;
  std::deque<MapPiece> copies_;
  std::map<int, Tasks> readers_;
  std::map<int, Tasks> writers_;
  /// Where the values of buffers go instead.
  std::map<int, int> moved_;
  /// Of the input that is being placed.
  std::string name_;
};

}  // namespace

void order_updates(const Context& context, Fusion& fusion) {
  if (context.graph.updates.empty()) return;
  join_with_readers(context, fusion);
  UpdateOrder(context, fusion).run();
}

}  // namespace kerf::codegen
