#include "dsl/grad/backward.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "dsl/symbolic/bounds.hpp"
#include "kerf/grad.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf {
namespace dsl {
namespace {

/// The cotangent of a range of one axis.
struct Patch {
  int axis;
  Dim start;
  Value cotangent;
  Dim end() const { return start + cotangent.size(axis); }
};

/// Gathers what flows back to one node. Ranges are kept apart until the end, so that the gradient
/// of a split is one cat and not a sum of padded tensors.
class Inflow {
 public:
  void add(const Value& cotangent) { whole_ = whole_ ? *whole_ + cotangent : cotangent; }
  void add(Patch patch) { patches_.push_back(std::move(patch)); }

  std::optional<Value> total(const Node& node) {
    // Any value of the named sizes gives a guess at the order, which `join_disjoint` then proves.
    std::ranges::stable_sort(patches_, {}, [](const Patch& patch) {
      return std::pair(patch.axis,
                       offset_of(substitute(patch.start, [](const Atom&) { return Dim(1 << 12); })));
    });
    while (!patches_.empty()) add(join_disjoint(node));
    return whole_;
  }

 private:
  Value join_disjoint(const Node& node) {
    const int axis = patches_[0].axis;
    Values parts;
    Dim done = 0;
    const auto zeros_until = [&](const Dim& end) {
      Shape shape = node.shape;
      shape[axis] = end - done;
      if (end != done)
        parts.push_back(
            make({.op = Op::broadcast, .dtype = node.dtype, .shape = shape}, {literal({}, node.dtype)}));
    };
    std::vector<Patch> left;
    for (Patch& patch : patches_) {
      if (!parts.empty() && (patch.axis != axis || !proves_at_most(done, patch.start))) {
        left.push_back(std::move(patch));
        continue;
      }
      zeros_until(patch.start);
      parts.push_back(patch.cotangent);
      done = patch.end();
    }
    zeros_until(node.shape[axis]);
    patches_ = std::move(left);
    return cat(parts, axis);
  }

  std::optional<Value> whole_;
  std::vector<Patch> patches_;
};

/// Puts `step - 1` zeros between neighbours.
Value interleave_zeros(const Value& g, int axis, std::int64_t step) {
  Shape shape = g.shape();
  shape[axis] = shape[axis] * step;
  const Value spaced = reshape(pad(unsqueeze(g, axis + 1), axis + 1, 0, step - 1), shape);
  return narrow(spaced, axis, 0, max(shape[axis] - step + 1, 0));
}

std::optional<Patch> patch_for(const Node& node, const Value& g) {
  if (node.op == Op::select) return Patch{node.axis, node.dims[0], unsqueeze(g, node.axis)};
  if (node.op != Op::slice || node.number < 0) return std::nullopt;
  // An empty slice may start past the end.
  const Dim length = node.operands[0]->shape[node.axis];
  const Dim start = node.dims[0] + node.shape[node.axis] == length ? node.dims[0] : min(node.dims[0], length);
  return Patch{node.axis, start, node.number == 1 ? g : interleave_zeros(g, node.axis, node.number)};
}

class Sweep {
 public:
  Sweep(GraphRef graph, const Nodes& outputs, const Nodes& wrt)
      : graph_(std::move(graph)), order_(reachable_from(outputs)) {
    active_.insert(wrt.begin(), wrt.end());
    for (const Node* node : order_) {
      const bool carries = is_float(node->dtype) || node->is_collective();
      if (carries && std::ranges::any_of(node->operands, [&](const Node* x) { return active_.contains(x); }))
        active_.insert(node);
    }
  }

  void add(const Node* node, const Value& cotangent) {
    if (active_.contains(node)) inflows_[node].add(cotangent);
  }

  void run() {
    for (const Node* node : std::views::reverse(order_)) {
      if (const auto parts = part_cotangents_.find(node); parts != part_cotangents_.end()) {
        for (const auto& [operand, g] : collective_cotangents(graph_, *node, parts->second)) add(operand, g);
      } else if (const auto g = total(node)) {
        propagate(*node, *g);
      }
    }
  }

  std::optional<Value> total(const Node* node) {
    const auto found = inflows_.find(node);
    return found == inflows_.end() ? std::nullopt : found->second.total(*node);
  }

 private:
  void propagate(const Node& node, const Value& g) {
    Dim start = 0;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const Node* operand = node.operands[i];
      if (node.op == Op::cat) {
        add(operand, narrow(g, node.axis, start, operand->shape[node.axis]));
        start = start + operand->shape[node.axis];
      } else if (!active_.contains(operand)) {
        continue;
      } else if (node.op == Op::part) {
        part_cotangents_.try_emplace(operand, operand->collective.arity).first->second[node.number] = g;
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
};

Nodes adopt_all(const GraphRef& graph, const Values& values) {
  Nodes nodes;
  for (const Value& x : values) nodes.push_back(adopt(graph, x));
  return nodes;
}

void check_floats(const Values& values, std::string_view role) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_float(values[i].dtype()))
      fail("{} {} is {}, but only floats have gradients", role, i, to_string(values[i].dtype()));
  }
}

}  // namespace

Cotangents backward(const GraphRef& graph, const Values& outputs, const Values& cotangents,
                    const Values& wrt) {
  const Nodes roots = adopt_all(graph, outputs);
  const Nodes targets = adopt_all(graph, wrt);
  Sweep sweep(graph, roots, targets);
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const Value g = broadcast_to(convert(cotangents[i], roots[i]->dtype), roots[i]->shape);
    sweep.add(roots[i], value_of(graph, adopt(graph, g)));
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
    gradients.push_back(g ? *g : zeros_like(wrt[gradients.size()]));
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
