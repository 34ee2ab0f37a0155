#include "codegen/lower/specialise.hpp"

#include <algorithm>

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

  Dim operator()(const Dim& x) const {
    return substitute(x, [&](const Atom& atom) { return values_[atom.slot]; });
  }

  /// Solves `amount == 0` for one size, if the solution is nonnegative as a size must be.
  void unify(const Dim& amount) {
    const Dim x = (*this)(amount);
    for (const Term& term : terms_of(x)) {
      const Atom& size = *term.factors[0];
      if (term.factors.size() != 1 || size.kind != AtomKind::size || std::abs(term.coefficient) != 1)
        continue;
      const Dim value = (from_term(term) - x) * term.coefficient;
      if (uses_size(value, size.slot) || !proves_nonnegative(value)) continue;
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
    values_ = substitute_all(
        values_, [&](const Atom& atom) { return atom.slot == slot ? std::optional(value) : std::nullopt; });
  }

  std::vector<Dim> values_;
};

}  // namespace

GraphRef specialise(const GraphData& graph, const Request& request) {
  Unifier unified(graph, request);
  for (const Node* node : graph.live_nodes()) {
    if (node->op == Op::assume && node->number == 1) unified.unify(node->dims[0]);
  }
  return rewrite(graph, [&](const GraphRef& target, const Node&, Node node) {
    for (Dim& size : node.shape) size = unified(size);
    for (Dim& size : node.dims) size = unified(size);
    if (node.op == Op::assume) {
      if (proves_less(node.dims[0], 0) || (node.number == 1 && proves_less(0, node.dims[0]))) {
        throw ArgumentError("compile: no sizes within the profile can run, since " + node.text);
      }
      if (node.shape == node.operands[0]->shape) return node.operands[0];
    }
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
