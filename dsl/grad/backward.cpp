#include "dsl/grad/backward.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "dsl/grad/custom.hpp"
#include "dsl/grad/inflow.hpp"
#include "dsl/ir/dtype_table.hpp"
#include "kerf/grad.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf {
namespace dsl {
namespace {

class Sweep {
 public:
  Sweep(GraphRef graph, const Nodes& outputs, const Nodes& wrt, Variables variables)
      : graph_(std::move(graph)), order_(reachable_from(outputs)), active_(wrt.begin(), wrt.end()) {
    if (variables == Variables::independent)
      std::erase_if(order_, [&](const Node* node) { return active_.contains(node); });
    for (const Node* node : order_) {
      if (std::ranges::none_of(sources_of(*node), [&](const Node* x) { return active_.contains(x); }))
        continue;
      active_.insert(node);
      if (node->op == Op::custom_gradient) ++rules_[node->operands].outputs_left;
    }
  }

  void add(const Node* node, const Cotangent& cotangent) {
    if (active_.contains(node)) inflows_[node].add(cotangent);
  }

  void run() {
    for (const Node* node : std::views::reverse(order_)) {
      if (!active_.contains(node)) continue;
      const OriginScope scope(gradient_of(node->origin));
      if (const auto parts = part_cotangents_.find(node); parts != part_cotangents_.end()) {
        for (const auto& [operand, g] : collective_cotangents(graph_, *node, parts->second)) add(operand, g);
      } else if (node->op == Op::custom_gradient) {
        reach_rule(*node);
      } else if (const auto g = total(node)) {
        propagate(*node, *g);
      }
    }
  }

  std::optional<Cotangent> total(const Node* node) {
    const auto found = inflows_.find(node);
    return found == inflows_.end() ? std::nullopt : found->second.total(*node);
  }

 private:
  /// A user's rule needs the cotangents of all its outputs.
  struct PendingRule {
    int outputs_left = 0;
    Cotangents cotangents;
  };

  /// The operands that a node's cotangent can flow to.
  static std::span<const Node* const> sources_of(const Node& node) {
    if (node.op == Op::custom_gradient) return GradientRule(node).inputs;
    const bool carries = (is_float(node.dtype) || node.is_collective()) && node.op != Op::cotangent;
    return std::span(node.operands).first(carries ? node.operands.size() : 0);
  }

  void reach_rule(const Node& output) {
    const GradientRule rule(output);
    const auto pending = rules_.find(output.operands);
    if (pending == rules_.end()) return;  // The output is itself a variable, and none lies behind it.
    auto& [outputs_left, cotangents] = pending->second;
    cotangents.resize(rule.placeholders.size());
    cotangents[output.index] = total(&output);
    if (--outputs_left > 0 || std::ranges::none_of(cotangents, &std::optional<Cotangent>::has_value)) return;
    for (const auto& [input, g] : rule.apply(graph_, cotangents)) add(input, g);
  }

  /// The nodes of a derivative keep the line of the op that they differentiate.
  OriginRef gradient_of(const OriginRef& forward) {
    if (!forward) return OriginScope::current();
    OriginRef& own = origins_[forward.get()];
    if (!own)
      own =
          std::make_shared<const Origin>(Origin{"gradient of " + forward->op, forward->file, forward->line});
    return own;
  }

  void propagate(const Node& node, const Cotangent& g) {
    Dim start = 0;
    for (std::size_t i = 0; i < sources_of(node).size(); ++i) {
      const Node* operand = node.operands[i];
      if (node.op == Op::cat) {
        const auto part = [&](const Value& x) {
          return narrow(x, node.axis, start, operand->shape[node.axis]);
        };
        add(operand,
            {part(g.value), !g.live || if_constant_along(g.live, node.axis) ? g.live : part(*g.live)});
        start = start + operand->shape[node.axis];
      } else if (!active_.contains(operand)) {
        continue;
      } else if (node.op == Op::part) {
        part_cotangents_.try_emplace(operand, operand->collective.arity).first->second[node.index] = g;
      } else if (auto patch = patch_for(node, g)) {
        inflows_[operand].add(*std::move(patch));
      } else if (const auto cotangent = operand_cotangent(graph_, node, i, g)) {
        add(operand, *cotangent);
      }
    }
  }

  GraphRef graph_;
  Nodes order_;
  std::unordered_set<const Node*> active_;
  std::unordered_map<const Node*, Inflow> inflows_;
  std::unordered_map<const Node*, Cotangents> part_cotangents_;
  /// By the operands that their outputs share.
  std::map<Nodes, PendingRule> rules_;
  std::unordered_map<const Origin*, OriginRef> origins_;
};

Nodes adopt_all(const GraphRef& graph, const Values& values) {
  Nodes nodes;
  for (const Value& x : values) nodes.push_back(adopt(graph, x));
  return nodes;
}

}  // namespace

void check_floats(const Values& values, std::string_view role) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_float(values[i].dtype()))
      fail("{} {} is {}, but only floats have gradients", role, i, to_string(values[i].dtype()));
  }
}

Cotangents backward(const GraphRef& graph, const Values& outputs, const Values& cotangents, const Values& wrt,
                    Variables variables) {
  const Nodes roots = adopt_all(graph, outputs);
  const Nodes targets = adopt_all(graph, wrt);
  Sweep sweep(graph, roots, targets, variables);
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const Value g = broadcast_to(convert(cotangents[i], arithmetic_type(roots[i]->dtype)), roots[i]->shape);
    sweep.add(roots[i], {value_of(graph, adopt(graph, g))});
  }
  sweep.run();
  Cotangents results;
  for (const Node* target : targets) results.push_back(sweep.total(target));
  return results;
}

}  // namespace dsl

using namespace dsl;

Values vjp(const Values& outputs, const Values& cotangents, const Values& wrt, Where where) {
  const Call call("vjp", where);
  if (outputs.size() != cotangents.size())
    fail("there are {} outputs, but {} cotangents", outputs.size(), cotangents.size());
  check_floats(outputs, "output");
  check_floats(wrt, "variable");
  for (const Value& x : wrt) {
    if (ValueAccess::graph(x)->is_free) fail("a literal has no gradient; make it a scalar of the graph");
  }
  if (wrt.empty()) return {};
  Values gradients;
  for (const auto& g : backward(ValueAccess::graph(wrt[0]), outputs, cotangents, wrt)) {
    // Each gradient is a variable of its own, though two may be equal.
    const OriginScope own(std::make_shared<const Origin>(*OriginScope::current()));
    const Value& variable = wrt[gradients.size()];
    const GraphRef& graph = ValueAccess::graph(variable);
    gradients.push_back(
        alias_of(value_of(graph, adopt(graph, g ? g->value : zeros_like(to_float(variable))))));
  }
  return gradients;
}

Values grad(const Value& scalar_loss, const Values& wrt, Where where) {
  const Call call("grad", where);
  if (product(scalar_loss.shape()) != 1) {
    fail("the loss has shape {}, but must be a scalar; sum it, or use vjp", to_string(scalar_loss.shape()));
  }
  return vjp({scalar_loss}, {Value(1)}, wrt);
}

Values grad(const Value& scalar_loss, std::initializer_list<Value> wrt, Where where) {
  return grad(scalar_loss, Values(wrt), where);
}

Value grad(const Value& scalar_loss, const Value& wrt, Where where) {
  return grad(scalar_loss, {wrt}, where)[0];
}

}  // namespace kerf
