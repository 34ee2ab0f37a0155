#include "codegen/lower/memory_order.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/families/row/row_limits.hpp"
#include "codegen/schedule/schedule.hpp"
#include "dsl/ops/monoid.hpp"
#include "dsl/symbolic/division.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// How a value runs through the largest tensor in memory that it is made from.
struct Walk {
  std::int64_t elements = 0;
  /// For each axis, the typical distance between neighbours. 0 if the axis has one element, or repeats it.
  std::vector<std::int64_t> steps;
  /// The view that took it out of order, or null if it is in order.
  const Node* crossing = nullptr;

  std::int64_t last_step() const {
    const auto last = std::find_if(steps.rbegin(), steps.rend(), [](std::int64_t step) { return step > 0; });
    return last == steps.rend() ? 0 : *last;
  }
};

class Walks {
 public:
  Walks(const GraphData& graph, const Request& request) : request_(request), walks_(graph.size()) {
    const Nodes nodes = graph.live_nodes();
    if (request.batch_invariant || std::ranges::none_of(nodes, &Node::is_collective)) return;
    for (const Node* node : nodes) walks_[node->id] = walk_of(*node);
  }

  /// Null unless the node is large, and out of order.
  const Walk* crossed(const Node& node) const {
    const Walk& walk = walks_[node.id];
    const std::int64_t least = request_.small_tiles ? 0 : request_.policy().large_job_elements / 16;
    return walk.crossing && walk.elements >= std::max(request_.typical(product(node.shape)) / 4, least)
               ? &walk
               : nullptr;
  }

  /// The same for the operands of a dense collective.
  const Walk* crossed_by(const Node& node) const {
    return node.is_collective() && !node.is_ragged() ? crossed(*largest(node.values())) : nullptr;
  }

 private:
  const Node* largest(std::span<const Node* const> nodes) const {
    return std::ranges::max(nodes, {}, [&](const Node* node) { return walks_[node->id].elements; });
  }

  Walk walk_of(const Node& node) const {
    if (node.op == Op::view) return through(node);
    if (node.op == Op::part && node.operands[0]->op == Op::scan)
      return walks_[largest(node.operands[0]->values())->id];
    if (node.op == Op::pointwise || node.op == Op::cat) {
      const Node* source = largest(node.operands);
      if (source->rank() == node.rank()) return walks_[source->id];
    }
    Walk walk{node.op == Op::iota ? 0 : request_.typical(product(node.shape)), {}};
    for (int axis = 0; axis < node.rank(); ++axis)
      walk.steps.push_back(
          node.shape[axis] == 1 ? 0 : request_.typical(product(std::span(node.shape).subspan(axis + 1))));
    return walk;
  }

  Walk through(const Node& view) const {
    const Walk& source = walks_[view.operands[0]->id];
    const auto offset_at = [&](int moved) {
      const Indices indices =
          substitute_all(view.dims, [&](const Atom& atom) { return Dim(atom.slot == moved ? 1 : 0); });
      double offset = 0;
      for (std::size_t axis = 0; axis < indices.size(); ++axis)
        offset +=
            static_cast<double>(request_.typical(indices[axis])) * static_cast<double>(source.steps[axis]);
      return offset;
    };
    Walk walk{source.elements, {}};
    const double start = offset_at(-1);
    for (int axis = 0; axis < view.rank(); ++axis)
      walk.steps.push_back(static_cast<std::int64_t>(std::min(std::abs(offset_at(axis) - start), 0x1p60)));
    const auto is_nearer = [&](std::int64_t step) { return step > 0 && step < walk.last_step(); };
    if (std::ranges::any_of(walk.steps, is_nearer)) walk.crossing = source.crossing ? source.crossing : &view;
    return walk;
  }

  const Request& request_;
  std::vector<Walk> walks_;
};

/// The axes from the widest step to the narrowest, and the permutation that undoes that.
std::pair<std::vector<int>, std::vector<int>> order_of(const Walk& walk) {
  std::vector<int> order(walk.steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int axis) { return walk.steps[axis] == 0 ? INT64_MAX : walk.steps[axis]; });
  std::vector<int> back(order.size());
  for (int place = 0; const int axis : order) back[axis] = place++;
  return {order, back};
}

/// Should it be stored between kernels, it then lies as its operands do.
Value pointwise_in_order(const GraphRef& graph, Node node, const Walk& walk) {
  const auto [order, back] = order_of(walk);
  for (const Node*& operand : node.operands) {
    if (operand->rank() > 0) operand = adopt(graph, permute(value_of(graph, operand), order));
  }
  for (int axis = 0; const Dim& size : Shape(node.shape)) node.shape[back[axis++]] = size;
  return permute(value_of(graph, graph->intern(std::move(node))), back);
}

Values results_in_order(const GraphRef& graph, const Node& node, const Walk& walk) {
  const auto [order, back] = order_of(walk);
  Values values = values_of(graph, node.values());
  for (Value& x : values) x = permute(x, order);
  const TracedMonoid monoid = monoid_of(graph, node);
  values = node.op == Op::scan ? scan_with(values, monoid, back[node.axis],
                                           {node.collective.exclusive, node.collective.reverse})
                               : reduce_with(values, monoid, back[node.axis], true);
  for (Value& x : values) x = permute(x, back);
  return values;
}

/// Whether the whole of each sector that is read gets used: by a thread's run down a column, or by a block's
/// neighbouring rows. If those rows are written too, they must have vectors or be short.
bool uses_whole_sectors(const GraphData& graph, const Node& collective, const Walk& walk) {
  const Extents extents = extents_of(collective);
  if (!is_narrow(extents.channels)) {
    return collective.op != Op::least && walk.steps[collective.axis] == 1 &&
           range_of(extents.length).high <= max_shared_column_length;
  }
  constexpr std::int64_t longest_without_vectors = 128;
  const auto is_as_large = [&](const NamedNode& output) {
    return product(output.node->shape) == extents.rows * extents.length;
  };
  if (known_divisor(extents.length) % 2 != 0 && range_of(extents.length).high > longest_without_vectors &&
      std::ranges::any_of(graph.outputs, is_as_large))
    return false;
  const Walk rows{0, {walk.steps.begin(), walk.steps.begin() + collective.axis}};
  return extents.channels == 1 && rows.last_step() == 1 &&
         range_of(extents.length).high <= max_crossed_length / (collective.op == Op::least ? 4 : 1);
}

}  // namespace

GraphRef follow_memory(const GraphRef& graph, const Request& request) {
  const Walks walks(*graph, request);
  const auto is_turned = [&](const Node* node) { return node->op != Op::least && walks.crossed_by(*node); };
  if (std::ranges::none_of(graph->live_nodes(), is_turned) ||
      std::ranges::any_of(graph->outputs,
                          [&](const NamedNode& output) { return walks.crossed(*output.node); }))
    return nullptr;
  std::unordered_map<const Node*, Values> results;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    if (is_turned(&old)) results[&old] = results_in_order(target, node, *walks.crossed_by(old));
    if (old.op == Op::pointwise && walks.crossed(old))
      return adopt(target, pointwise_in_order(target, node, *walks.crossed(old)));
    if (old.op == Op::part && results.contains(old.operands[0]))
      return adopt(target, relabel(results[old.operands[0]][old.index], old.shape));
    return target->intern(std::move(node));
  });
}

std::unordered_set<const Node*> views_to_transpose(const GraphData& graph, const Request& request) {
  const Walks walks(graph, request);
  std::unordered_set<const Node*> views;
  std::vector<bool> is_seen(graph.size());
  for (const Node* node : graph.live_nodes()) {
    if (!node->is_collective() || node->is_ragged()) continue;
    // Any operand may be out of order, and so may any that it is computed from.
    for (Nodes left(node->values().begin(), node->values().end()); !left.empty();) {
      const Node* operand = left.back();
      left.pop_back();
      if (is_seen[operand->id]) continue;
      const Walk* walk = walks.crossed(*operand);
      if (walk && walk->last_step() > max_narrow_channels && !uses_whole_sectors(graph, *node, *walk))
        views.insert(walk->crossing);
      if (operand->op != Op::pointwise) continue;
      is_seen[operand->id] = true;
      left.insert(left.end(), operand->operands.begin(), operand->operands.end());
    }
  }
  return views;
}

}  // namespace kerf::codegen
