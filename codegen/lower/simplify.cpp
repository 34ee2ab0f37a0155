#include "codegen/lower/simplify.hpp"

#include <algorithm>
#include <unordered_map>

#include "codegen/lower/cuts.hpp"
#include "codegen/lower/merge_strips.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

// Past these a view stays as it is, which keeps planning near linear in the graph.
constexpr std::int64_t max_index_weight = 48;
constexpr int max_depth = 32;
constexpr std::int64_t max_strips_from_cuts = 1 << 18;

bool is_empty(const Shape& shape) { return std::ranges::count(shape, Dim(0)) > 0; }

/// Axes that both shapes start or end with pass straight through, whatever lies between.
Indices reshape_map(const Shape& from, const Shape& to) {
  const Indices axes = axis_symbols(to);
  const auto head = std::ranges::mismatch(from, to).in1 - from.begin();
  const auto tail =
      std::mismatch(from.rbegin(), from.rend() - head, to.rbegin(), to.rend() - head).first - from.rbegin();
  const auto middle = [&](const std::vector<Dim>& all) {
    return std::span(all).subspan(head, all.size() - head - tail);
  };
  Indices map = unflatten(flatten(middle(axes), middle(to)), middle(from));
  map.insert(map.begin(), axes.begin(), axes.begin() + head);
  map.insert(map.end(), axes.end() - tail, axes.end());
  return map;
}

Indices index_map(const Node& node) {
  const Shape& from = node.operands[0]->shape;
  Indices map = axis_symbols(node.shape);
  switch (node.op) {
    case Op::view: return node.dims;
    case Op::reshape: return reshape_map(from, node.shape);
    case Op::slice: map[node.axis] = node.dims[0] + map[node.axis] * node.step; break;
    case Op::select: map.insert(map.begin() + node.axis, node.dims[0]); break;
    case Op::permute:
      for (std::size_t axis = 0; const Dim& symbol : Indices(map)) map[offset_of(node.dims[axis++])] = symbol;
      break;
    case Op::broadcast:
      map.erase(map.begin(), map.end() - std::ssize(from));
      for (std::size_t axis = 0; axis < from.size(); ++axis) map[axis] = from[axis] == 1 ? 0 : map[axis];
      break;
    default: break;
  }
  return map;
}

/// The one index of a gather, if the host knows it and it is within its axis.
std::optional<Dim> known_index(const Node& node) {
  if (node.op != Op::gather) return std::nullopt;
  const Node* index = node.operands[1]->op == Op::view ? node.operands[1]->operands[0] : node.operands[1];
  if (index->op != Op::size && index->op != Op::literal) return std::nullopt;
  const Dim value = index->op == Op::size ? index->dims[0] : Dim(index->value.integer());
  return proves_within(value, node.operands[0]->shape[node.axis]) ? std::optional(value) : std::nullopt;
}

/// The value of a function of constants. The compiler would leave one such as `log2` to be computed for each
/// element.
std::optional<Scalar> constant_result(const Node& node) {
  if (node.op != Op::pointwise || node.rank() != 0 || node.must_fit || node.function == Function::order_key ||
      is_narrow_float(node.dtype))
    return std::nullopt;
  std::vector<Scalar> values;
  for (const Node* operand : node.operands) {
    const bool is_size = operand->op == Op::size && operand->dims[0].constant();
    if ((operand->op != Op::literal && !is_size) || is_narrow_float(operand->dtype)) return std::nullopt;
    values.push_back(is_size ? Scalar::of_integer(offset_of(operand->dims[0])) : operand->value);
  }
  return convert(evaluate(node.function, node.dtype, node.operands[0]->dtype, values),
                 node.dtype == f32 ? f64 : node.dtype, node.dtype);
}

class Normaliser {
 public:
  Normaliser(const GraphData& graph, NormaliserCounts& counts)
      : counts_(counts), outside_uses_(graph.size()), uses_(graph.size()) {
    for (const Node* node : graph.live_nodes()) {
      for (const Node* operand : node->operands) {
        ++uses_[operand->id];
        if (node->op != Op::cat || node->axis != operand->axis) ++outside_uses_[operand->id];
      }
    }
    for (const NamedNode& output : graph.outputs) ++outside_uses_[output.node->id];
    for (const Update& update : graph.updates) ++outside_uses_[update.next->id];
  }

  const Node* visit(GraphData& target, const Node& old, Node node) {
    target_ = &target;
    if (node.op == Op::check) return target.intern(std::move(node));
    if (!node.is(OpClass::leaf) && !node.is_collective() && is_empty(node.shape)) return nothing(node);
    if (node.is(OpClass::view) || node.op == Op::cat) ++counts_.ops_normalised;
    if (node.is(OpClass::view)) {
      return view({node.operands[0], node.shape, index_map(node), node.op}, 0);
    }
    // A cat that only feeds another on its axis waits for that one, so that a long chain is flattened once.
    if (node.op == Op::cat && (uses_[old.id] != 1 || outside_uses_[old.id] != 0))
      return cat(node.operands, node.axis, node.shape);
    if (node.op == Op::pointwise && node.function == Function::stop_gradient) return node.operands[0];
    if (const std::optional<Scalar> value = constant_result(node))
      return target.intern({.op = Op::literal, .dtype = node.dtype, .value = *value});
    if (node.op == Op::gather && is_empty(node.operands[0]->shape)) return nothing(node);
    if (const std::optional<Dim> index = known_index(node)) {
      Indices map = axis_symbols(node.shape);
      map[node.axis] = *index;
      return view({node.operands[0], node.shape, map, Op::select}, 0);
    }
    if (node.op == Op::part && node.operands[0]->op != Op::least) {
      if (const Node* trivial = trivial_part(node)) return trivial;
    }
    return target.intern(std::move(node));
  }

 private:
  const Node* filled(const Node* value, const Shape& shape) { return view({value, shape, {}, Op::cat}, 0); }
  const Node* nothing(const Node& like) {
    return filled(target_->intern({.op = Op::literal, .dtype = like.dtype}), like.shape);
  }

  const Node* trivial_part(const Node& part) {
    const Node& collective = *part.operands[0];
    const Node* value = collective.values()[part.index];
    const Dim& length = value->shape[collective.axis];
    if (collective.is_ragged() || (length != 0 && length != 1)) return nullptr;
    if (length == 0 || collective.collective.exclusive)
      return filled(collective.identity()[part.index], part.shape);
    return view({value, part.shape, reshape_map(value->shape, part.shape), Op::reshape}, 0);
  }

  const Node* view(Strip strip, int depth) {
    if (strip.source->op == Op::view) {
      Indices composed = substitute_all(strip.source->dims, replace_axes(strip.map));
      if (std::ranges::all_of(composed, [](const Dim& index) { return weight(index) <= max_index_weight; })) {
        strip.map = std::move(composed);
        strip.source = strip.source->operands[0];
      }
    }
    if (strip.shape == strip.source->shape && strip.map == axis_symbols(strip.shape)) return strip.source;
    if (strip.source->op == Op::cat && depth < max_depth) {
      if (const Node* pieces = view_of_cat(strip, depth + 1)) return pieces;
    }
    const Node* result = target_->intern({.op = Op::view,
                                          .dtype = strip.source->dtype,
                                          .shape = strip.shape,
                                          .operands = {strip.source},
                                          .dims = strip.map});
    origins_[result] = strip.origin;
    return result;
  }

  const Node* view_of_cat(const Strip& strip, int depth) {
    const Node& joined = *strip.source;
    const auto [first, last] = locate(joined, strip.map[joined.axis]);
    const auto cuts = first == last || strips_from_cuts_ > max_strips_from_cuts
                          ? std::nullopt
                          : find_cuts(joined, strip.map[joined.axis], strip.shape);
    if (first != last && !cuts) return nullptr;
    const bool is_split = strip.origin == Op::slice || strip.origin == Op::select;
    if (depth == 1) ++(is_split ? counts_.pairs_cancelled : counts_.views_moved);
    if (!cuts) {
      Strip inner = strip;
      inner.source = joined.operands[first];
      inner.map[joined.axis] = strip.map[joined.axis] - joined.dims[first];
      return view(std::move(inner), depth);
    }
    Nodes parts;
    for (std::size_t i = 0; i + 1 < cuts->points.size(); ++i, ++strips_from_cuts_) {
      Strip part = strip;
      part.shape[cuts->axis] = cuts->points[i + 1] - cuts->points[i];
      Indices shifted = axis_symbols(part.shape);
      shifted[cuts->axis] = shifted[cuts->axis] + cuts->points[i];
      part.map = substitute_all(strip.map, replace_axes(shifted));
      parts.push_back(view(std::move(part), depth));
    }
    return cat(parts, cuts->axis, strip.shape);
  }

  std::vector<Strip> strips_of(const Nodes& operands, int axis, const Shape& shape) {
    std::vector<Strip> strips;
    for (Nodes pending(operands.rbegin(), operands.rend()); !pending.empty();) {
      const Node* operand = pending.back();
      pending.pop_back();
      if (operand->shape[axis] == 0) continue;
      if (operand->op == Op::cat && operand->axis == axis) {
        pending.insert(pending.end(), operand->operands.rbegin(), operand->operands.rend());
        continue;
      }
      Shape own = shape;
      own[axis] = operand->shape[axis];
      strips.push_back(operand->op == Op::view
                           ? Strip{operand->operands[0], own, operand->dims, origins_[operand]}
                           : Strip{operand, own, axis_symbols(own), Op::cat});
    }
    return strips;
  }

  const Node* cat(const Nodes& operands, int axis, const Shape& shape) {
    Node node{.op = Op::cat, .dtype = operands[0]->dtype, .shape = shape, .axis = axis, .dims = {0}};
    for (Strip& strip : merge_strips(strips_of(operands, axis, shape), axis, counts_)) {
      node.dims.push_back(node.dims.back() + strip.shape[axis]);
      node.operands.push_back(view(std::move(strip), max_depth));
    }
    if (node.operands.size() > 1) return target_->intern(std::move(node));
    return node.operands.empty() ? nothing(node)
                                 : view({node.operands[0], shape, axis_symbols(shape), Op::cat}, max_depth);
  }

  NormaliserCounts& counts_;
  GraphData* target_ = nullptr;
  std::vector<int> outside_uses_;
  std::vector<int> uses_;
  std::unordered_map<const Node*, Op> origins_;
  std::int64_t strips_from_cuts_ = 0;
};

}  // namespace

GraphRef simplify(const GraphData& graph, NormaliserCounts& counts) {
  Normaliser normaliser(graph, counts);
  return rewrite(graph, [&](const GraphRef& target, const Node& old, Node copy) {
    return normaliser.visit(*target, old, std::move(copy));
  });
}

}  // namespace kerf::codegen
