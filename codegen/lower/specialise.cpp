#include "codegen/lower/specialise.hpp"

#include <algorithm>
#include <map>

#include "codegen/ir/symbols.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// What each named size is replaced by.
class Unifier {
 public:
  Unifier(const GraphData& graph, const Request& request) {
    for (int slot = 0; slot < std::ssize(request.sizes); ++slot) {
      const SizeBounds& size = request.sizes[slot];
      values_.push_back(bounded(slot, graph.declarations.size_names[slot], size.range) / size.multiple *
                        size.multiple);
    }
  }

  Dim operator()(const Dim& x) { return substitution_(x); }

  /// Solves `amount == 0` for one size, if the solution is nonnegative as a size must be.
  void unify(const Dim& amount) {
    const Dim x = (*this)(amount);
    for (const Term& term : terms_of(x)) {
      const Atom& size = *term.factors[0];
      if (term.factors.size() != 1 || size.kind != AtomKind::size || std::abs(term.coefficient) != 1)
        continue;
      const Dim value = (from_term(term) - x) * term.coefficient;
      if (uses_size(value, size.slot) || !proves_nonnegative(value)) continue;
      // What lies outside the size's own range is left to show as a condition that cannot hold.
      if (range_of(value).high < size.range.low || range_of(value).low > size.range.high) return;
      replace(size.slot, value);
      if (const Atom* other = as_atom(value); other && other->kind == AtomKind::size) {
        const Interval both{std::max(size.range.low, other->range.low),
                            std::min(size.range.high, other->range.high)};
        if (both.low <= both.high) replace(other->slot, bounded(other->slot, other->name, both));
      }
      return;
    }
  }

 private:
  static Dim bounded(int slot, const std::string& name, Interval range) {
    return range.low == range.high ? Dim(range.low) : size_symbol(slot, name, range);
  }

  void replace(int slot, const Dim& value) {
    Substitution one(
        [&](const Atom& atom) { return atom.slot == slot ? std::optional(value) : std::nullopt; });
    for (Dim& old : values_) old = one(old);
    substitution_ = by_values();
  }

  Substitution by_values() {
    return Substitution([this](const Atom& atom) { return values_[atom.slot]; });
  }

  std::vector<Dim> values_;
  Substitution substitution_ = by_values();
};

/// Whether some size within its range meets a condition, as far as can be told quickly.
bool may_hold(Condition condition, const Dim& amount) {
  if (proves_less(amount, 0) || (condition == Condition::zero && proves_less(0, amount))) return false;
  // What a range cannot show, such as that nothing in 5..7 is a multiple of 4, trying each value does.
  constexpr std::int64_t most_tried = 256;
  std::map<int, Interval> ranges;
  for_each_symbol(amount, [&](const Atom& size) { ranges[size.slot] = size.range; });
  if (ranges.size() != 1) return true;
  const auto [slot, range] = *ranges.begin();
  if (range.high - range.low >= most_tried) return true;
  std::vector<std::int64_t> sizes(slot + 1);
  for (sizes[slot] = range.low; sizes[slot] <= range.high; ++sizes[slot]) {
    const std::int64_t value = evaluate(amount, sizes);
    if (condition == Condition::zero ? value == 0 : value >= 0) return true;
  }
  return false;
}

Nodes conditions_of(const GraphData& graph) {
  Nodes nodes = graph.live_nodes();
  std::erase_if(nodes, [](const Node* node) { return node->op != Op::assume; });
  return nodes;
}

void unify_all(const Nodes& conditions, Unifier& unified) {
  for (const Node* node : conditions) {
    if (node->condition == Condition::zero) unified.unify(node->dims[0]);
  }
}

}  // namespace

const Node* find_unmet_condition(const GraphData& graph, const Request& request) {
  const Nodes conditions = conditions_of(graph);
  Unifier unified(graph, request);
  unify_all(conditions, unified);
  const auto unmet = std::ranges::find_if_not(
      conditions, [&](const Node* node) { return may_hold(node->condition, unified(node->dims[0])); });
  return unmet == conditions.end() ? nullptr : *unmet;
}

GraphRef specialise(const GraphData& graph, const Request& request) {
  Unifier unified(graph, request);
  unify_all(conditions_of(graph), unified);
  return rewrite(graph, [&](const GraphRef& target, const Node&, Node node) {
    for (Dim& size : node.shape) size = unified(size);
    for (Dim& size : node.dims) size = unified(size);
    if (node.op == Op::assume && node.shape == node.operands[0]->shape) return node.operands[0];
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
