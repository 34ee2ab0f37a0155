#include "codegen/families/loop/passes.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "codegen/families/loop/running_maximum.hpp"
#include "codegen/ir/kept_values.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A result of a batch that a batch or a store reads.
struct Dependence {
  int batch;
  const Node* part;
  /// Whether the same step can give it: it is a running maximum, or no total and read at the reader's own
  /// position.
  bool is_at_hand;
};

/// A batch, or a store.
struct Task {
  std::vector<Dependence> needs;
  /// Empty if either way will do.
  std::optional<bool> reverse = {};
  int pass = -1;
};

std::vector<Dependence> needs_of(const std::vector<Batch>& batches, const Exprs& roots) {
  std::vector<Dependence> needs;
  for (const Expr* x : post_order(roots)) {
    if ((x->kind != ExprKind::held && x->kind != ExprKind::buffered) || x->node->op != Op::part) continue;
    const int batch = batch_of(batches, x->node);
    needs.push_back({batch, x->node, batches[batch].kind != BatchKind::total && x->kind == ExprKind::held});
  }
  return needs;
}

/// What a batch reads of those of this pass.
std::vector<Dependence> needs_within(const Pass& pass, const std::vector<Batch>& batches, int number) {
  Exprs operands;
  for (const Stage* stage : batches[number].stages)
    std::ranges::copy(stage->operands, std::back_inserter(operands));
  std::vector<Dependence> needs = needs_of(batches, operands);
  std::erase_if(needs,
                [&](const Dependence& need) { return std::ranges::count(pass.batches, need.batch) == 0; });
  return needs;
}

/// The batches of its pass that must run in the same step before this one, directly or not.
std::set<int> sources_of(const Pass& pass, const std::vector<Batch>& batches, int number) {
  std::set<int> sources;
  for (const Dependence& need : needs_within(pass, batches, number)) {
    if (sources.insert(need.batch).second) sources.merge(sources_of(pass, batches, need.batch));
  }
  return sources;
}

class PassPlanner {
 public:
  PassPlanner(const ExprPool& pool, const Group& group, const std::vector<Batch>& batches)
      : batches_(batches) {
    for (const Batch& batch : batches) {
      Task& task = tasks_.emplace_back();
      for (const Stage* stage : batch.stages) {
        const Expr* running = running_maximum_of(group, batches, *stage);
        for (Dependence& need : needs_of(batches, stage->operands)) {
          need.is_at_hand |= running && need.part == running->node;
          task.needs.push_back(need);
        }
      }
      if (batch.kind == BatchKind::scan || !batch.commutes())
        task.reverse = batch.kind == BatchKind::scan && batch.mode().reverse;
    }
    for (const GroupStore& placed : group.stores) {
      std::vector<Dependence> needs = needs_of(batches, roots_of(pool, placed.store));
      if (placed.per_total_of) {
        std::ranges::copy(needs, std::back_inserter(needs_of_totals_));
      } else {
        tasks_.push_back({std::move(needs)});
        stores_.push_back(&placed);
      }
    }
  }

  std::vector<Pass> run() {
    // A scan that must go through memory anyway takes the earliest pass, before one that runs the other way.
    for (int task = 0; task < batch_count(); ++task) {
      if (tasks_[task].reverse && !is_only_read_at_hand(task)) place(task);
    }
    for (int task = 0; task < std::ssize(tasks_); ++task) place(task);
    for (const int task : std::views::iota(0, batch_count()) | std::views::reverse) move_to_readers(task);
    return passes();
  }

 private:
  int batch_count() const { return static_cast<int>(batches_.size()); }

  bool is_only_read_at_hand(int batch) const {
    return std::ranges::none_of(tasks_, [&](const Task& reader) {
      return std::ranges::any_of(
          reader.needs, [&](const Dependence& need) { return need.batch == batch && !need.is_at_hand; });
    });
  }

  bool can_take(int pass, const Task& task) const {
    return !task.reverse || std::ranges::none_of(tasks_, [&](const Task& other) {
      return other.pass == pass && other.reverse && other.reverse != task.reverse;
    });
  }

  void place(int number) {
    if (tasks_[number].pass >= 0) return;
    int pass = 0;
    for (const Dependence& need : tasks_[number].needs) {
      place(need.batch);
      pass = std::max(pass, tasks_[need.batch].pass + (need.is_at_hand ? 0 : 1));
    }
    while (!can_take(pass, tasks_[number])) ++pass;
    tasks_[number].pass = pass;
  }

  /// A scan that only later passes read need not be kept for the first of them, if it can run there.
  void move_to_readers(int batch) {
    if (!is_only_read_at_hand(batch)) return;
    int earliest = INT32_MAX;
    for (const Task& reader : tasks_) {
      if (std::ranges::count(reader.needs, batch, &Dependence::batch) > 0)
        earliest = std::min(earliest, reader.pass);
    }
    if (earliest != INT32_MAX && can_take(earliest, tasks_[batch])) tasks_[batch].pass = earliest;
  }

  std::vector<Pass> passes() const {
    std::vector<Pass> all(std::ranges::max(tasks_, {}, &Task::pass).pass + 1);
    const auto keep_for = [&](const Pass* reader, const Dependence& need) {
      Pass& maker = all[tasks_[need.batch].pass];
      if (batches_[need.batch].kind != BatchKind::total && &maker != reader &&
          std::ranges::count(maker.spilled, need.part) == 0)
        maker.spilled.push_back(need.part);
    };
    for (int number = 0; number < std::ssize(tasks_); ++number) {
      const Task& task = tasks_[number];
      if (number < batch_count()) {
        all[task.pass].batches.push_back(number);
      } else {
        all[task.pass].stores.push_back(stores_[number - batch_count()]);
      }
      for (const Dependence& need : task.needs) keep_for(&all[task.pass], need);
    }
    for (const Dependence& need : needs_of_totals_) keep_for(nullptr, need);
    std::erase_if(all, [](const Pass& pass) { return pass.batches.empty() && pass.stores.empty(); });
    // A pass that is free to do so starts where the one before ended, which the cache still holds.
    for (bool reverse = false; Pass& pass : all) {
      for (const int batch : pass.batches) reverse = tasks_[batch].reverse.value_or(reverse);
      pass.reverse = std::exchange(reverse, !reverse);
    }
    return all;
  }

  const std::vector<Batch>& batches_;
  std::vector<const GroupStore*> stores_;
  /// Of the stores that are made once for a row, after all passes.
  std::vector<Dependence> needs_of_totals_;
  /// The batches, and then the stores.
  std::vector<Task> tasks_;
};

}  // namespace

std::vector<Pass> make_passes(const ExprPool& pool, const Group& group, const std::vector<Batch>& batches) {
  return PassPlanner(pool, group, batches).run();
}

std::vector<Pass> with_previews(const std::vector<Batch>& batches, const std::vector<Pass>& passes) {
  std::vector<Pass> all;
  const auto is_scan = [&](int number) { return batches[number].kind == BatchKind::scan; };
  for (const Pass& pass : passes) {
    std::set<int> pending;
    for (const int scan : pass.batches | std::views::filter(is_scan)) {
      // A preview comes along with the pass before, if that has what it needs.
      if (all.empty() || !needs_within(pass, batches, scan).empty() ||
          !std::ranges::all_of(needs_within(all.back(), batches, scan), &Dependence::is_at_hand)) {
        pending.insert(scan);
        continue;
      }
      all.back().batches.push_back(scan);
      all.back().previews.push_back(scan);
    }
    // A scan of another's results must wait until that one can run.
    while (!pending.empty()) {
      Pass& preview = all.emplace_back();
      std::set<int> needed;
      for (const int scan : pending) {
        std::set<int> sources = sources_of(pass, batches, scan);
        if (std::ranges::any_of(sources, [&](int source) { return pending.contains(source); })) continue;
        preview.previews.push_back(scan);
        needed.insert(scan);
        needed.merge(sources);
      }
      for (const int scan : preview.previews) pending.erase(scan);
      preview.batches.assign(needed.begin(), needed.end());
      // If it is free to, it ends where the pass starts, which the cache then holds.
      const bool is_free = needed.size() == preview.previews.size();
      preview.reverse = pass.reverse != is_free;
    }
    all.push_back(pass);
  }
  return all;
}

Exprs roots_of(const ExprPool& pool, const std::vector<Batch>& batches, const Pass& pass) {
  Exprs roots;
  for (const int number : pass.batches) {
    for (const Stage* stage : batches[number].stages)
      std::ranges::copy(stage->operands, std::back_inserter(roots));
  }
  for (const GroupStore* placed : pass.stores)
    std::ranges::copy(roots_of(pool, placed->store), std::back_inserter(roots));
  return roots;
}

std::int64_t instructions_of_passes(const ExprPool& pool, const Group& group) {
  const std::vector<Batch> batches = make_batches(group);
  std::int64_t instructions = 0;
  for (const Pass& pass : make_passes(pool, group, batches)) {
    for (const Expr* x : post_order(roots_of(pool, batches, pass)))
      instructions += x->kind == ExprKind::literal ? 0 : instructions_of(x);
  }
  return instructions;
}

}  // namespace kerf::codegen
