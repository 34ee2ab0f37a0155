#include "codegen/ir/kept_values.hpp"

#include <algorithm>
#include <ranges>

namespace kerf::codegen {
using namespace dsl;
namespace {

bool is_computed_float(const Expr* x) {
  return x->kind == ExprKind::function && (x->dtype == f32 || x->dtype == f64);
}

bool is_slow_function(const Expr* x) {
  return x->kind == ExprKind::function && (x->function == Function::divide || x->function == Function::pow ||
                                           (x->function >= Function::exp && x->function != Function::excess &&
                                            x->function != Function::order_key));
}

/// Who needs a value: the steps, and the kept values, each of which is computed in its own first step.
struct Uses {
  int first = INT32_MAX;
  int last = -1;
  /// One of them, by its number among the steps or else the expressions.
  std::int64_t user = -1;
  bool are_several = false;

  void add(const Uses& more) {
    are_several |= more.are_several || (user >= 0 && user != more.user);
    *this = {std::min(first, more.first), std::max(last, more.last), more.user, are_several};
  }
};

}  // namespace

std::int64_t instructions_of(const Expr* x) { return is_slow_function(x) ? 8 : 1; }

KeptValues values_to_keep(const std::vector<Exprs>& steps, std::int64_t least_cost,
                          const std::function<bool(const Expr*)>& varies) {
  Exprs roots;
  std::unordered_map<const Expr*, Uses> uses;
  for (int step = 0; step < std::ssize(steps); ++step) {
    for (const Expr* root : steps[step]) uses[roots.emplace_back(root)].add({step, step, step});
  }
  const Exprs all = post_order(roots);
  std::unordered_map<const Expr*, std::int64_t> costs;
  for (const Expr* x : all) {
    std::int64_t cost = instructions_of(x);
    for (const Expr* operand : x->operands) cost += costs[operand];
    costs[x] = x->kind == ExprKind::function && varies(x) ? std::min(cost, least_cost) : 0;
  }

  KeptValues kept;
  std::vector<std::int64_t> live(steps.size());
  for (const Expr* x : std::views::reverse(all)) {
    Uses own = uses[x];
    if (own.are_several && is_computed_float(x) && costs[x] >= least_cost) {
      kept.values.insert(x);
      for (int step = own.first; step < own.last; ++step)
        kept.most_live = std::max(kept.most_live, ++live[step]);
      own = {own.first, own.first, std::ssize(steps) + x->id};
    }
    for (const Expr* input : x->inputs) uses[input].add(own);
  }
  return kept;
}

ExprSet values_to_hoist(const Exprs& roots) {
  ExprSet hoisted;
  ExprSet slow;
  ExprSet searched;
  ExprSet used;
  for (const Expr* x : post_order(roots)) {
    if (is_slow_function(x)) slow.insert(x);
    if (x->kind == ExprKind::buffered && !x->inputs.empty()) searched.insert(x);
    for (const Expr* input : x->inputs) {
      if (slow.contains(input)) slow.insert(x);
      // One for each element takes too many registers, unless it saves much.
      const bool is_worth_it = (input->loops & element_loop) == 0 || slow.contains(input);
      if (is_computed_float(input) && input->loops != x->loops && is_worth_it) hoisted.insert(input);
      if (!searched.contains(input)) continue;
      searched.insert(x);
      if (!used.insert(input).second && input->kind == ExprKind::function && input->dtype == i32)
        hoisted.insert(input);
    }
  }
  return hoisted;
}

}  // namespace kerf::codegen
