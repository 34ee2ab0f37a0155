#include "dsl/ops/monoid.hpp"

#include <algorithm>
#include <unordered_map>

#include "dsl/ops/membership.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::dsl {
namespace {

Values reshaped(Values values, const Shape& shape) {
  for (Value& x : values) x = reshape(x, shape);
  return values;
}

void check_is_pointwise(const Value& x, std::string_view role) {
  for (const Node* node : reachable_from(&node_of(x))) {
    const bool allowed = node->op == Op::pointwise || node->op == Op::literal || node->op == Op::scalar ||
                         node->op == Op::size || node->op == Op::parameter;
    if (!allowed) {
      fail("a monoid's {} must be pointwise and capture only literals and scalars, but it uses {} {}", role,
           describe(*node), to_string(node->shape));
    }
  }
}

Values make_collective(Op op, const Values& values, const TracedMonoid& monoid, const Axis& along,
                       const TupleScan& options) {
  const Value& first = values[0];
  const Shape shape = op == Op::scan ? first.shape() : reduced_shape(first.shape(), along);
  Values operands = values;
  operands.insert(operands.end(), monoid.identity.begin(), monoid.identity.end());
  operands.insert(operands.end(), monoid.combined.begin(), monoid.combined.end());
  const Node node{
      .op = op,
      .dtype = first.dtype(),
      .shape = shape,
      .axis = resolve_axis(along.index, first.rank()),
      .collective = {monoid.kind, static_cast<int>(values.size()), options.exclusive, options.reverse}};
  const Value tuple = make_along(node, operands, along, first.size(0));
  Values parts;
  for (const Value& x : values) {
    parts.push_back(
        make({.op = Op::part, .dtype = x.dtype(), .shape = shape, .index = static_cast<int>(parts.size())},
             {tuple}));
  }
  return parts;
}

/// Folds `init` into the first element, so that the scan itself needs none and the identity takes no part.
Values scan_from_init(const Values& values, const TracedMonoid& monoid, const Axis& along,
                      const TupleScan& options) {
  if (options.init.size() != values.size()) {
    fail("init has {} values, but there are {} operands", options.init.size(), values.size());
  }
  const Shape per_row = reduced_shape(values[0].shape(), along);
  const Value first = is_first(values[0], along, options.reverse);
  Values init;
  for (std::size_t i = 0; i < values.size(); ++i) {
    init.push_back(
        spread(broadcast_to(convert(options.init[i], values[i].dtype()), per_row), values[i], along));
  }
  Values started;
  for (std::size_t i = 0; i < values.size(); ++i) {
    started.push_back(where(first, instantiate(monoid.combined[i], init, values), values[i]));
  }
  Values results = make_collective(Op::scan, started, monoid, along, options);
  if (options.exclusive) {
    for (std::size_t i = 0; i < values.size(); ++i) results[i] = where(first, init[i], results[i]);
  }
  return results;
}

}  // namespace

TracedMonoid trace(const Monoid& monoid, const Values& operands, MonoidKind kind) {
  const std::size_t arity = operands.size();
  if (arity == 0) fail("it needs at least one operand");
  if (!monoid.combine) fail("the monoid has no combine");
  if (monoid.identity.size() != arity) {
    fail("the monoid's identity has {} values, but there are {} operands", monoid.identity.size(), arity);
  }
  Values sides[2];
  for (std::size_t i = 0; i < 2 * arity; ++i) {
    const Node parameter{
        .op = Op::parameter, .dtype = operands[i % arity].dtype(), .index = static_cast<int>(i)};
    sides[i / arity].push_back(with_tier(make(parameter), Tier::tensor));
  }
  TracedMonoid traced{kind, monoid.identity, monoid.combine(sides[0], sides[1])};
  if (traced.combined.size() != arity) {
    fail("the monoid's combine returns {} values, but there are {} operands", traced.combined.size(), arity);
  }
  for (std::size_t i = 0; i < arity; ++i) {
    const DType type = operands[i].dtype();
    if (promote({sides[0][i], traced.combined[i]}) != type) {
      fail("the monoid's combine turns operand {} from {} into {}", i, to_string(type),
           to_string(traced.combined[i].dtype()));
    }
    check_is_pointwise(traced.identity[i], "identity");
    check_is_pointwise(traced.combined[i], "combine");
    traced.identity[i] = convert(traced.identity[i], type);
    traced.combined[i] = convert(traced.combined[i], type);
  }
  return traced;
}

TracedMonoid builtin_monoid(MonoidKind kind, DType type) {
  const auto traced = [&](const Value& identity, Function function) {
    const auto combine = [&](const Values& a, const Values& b) {
      return Values{apply(function, {a[0], b[0]})};
    };
    return trace({{identity}, combine}, {literal({}, type)}, kind);
  };
  switch (kind) {
    case MonoidKind::sum: return traced(0, Function::add);
    case MonoidKind::product: return traced(1, Function::absorbing_multiply);
    case MonoidKind::maximum: return traced(literal(lowest(type), type), Function::maximum);
    default: return traced(literal(highest(type), type), Function::minimum);
  }
}

Value accumulated(const Value& x, MonoidKind kind) {
  if (is_float(x.dtype())) return to_float(x);
  if (kind == MonoidKind::maximum || kind == MonoidKind::minimum) return x;
  return convert(x, i64);
}

TracedMonoid monoid_of(const GraphRef& graph, const Node& node) {
  return {node.collective.kind, values_of(graph, node.identity()), values_of(graph, node.combined())};
}

Value instantiate(const Value& expression, const Values& earlier, const Values& later) {
  const Shape shape = later[0].shape();
  std::unordered_map<const Node*, Value> of_parameters;
  // What a monoid captures stays the node that it is, and so keeps its gradient.
  const auto value = [&](const Node* node) {
    return of_parameters.contains(node) ? of_parameters.at(node)
                                        : value_of(ValueAccess::graph(expression), node);
  };
  for (const Node* node : reachable_from(&node_of(expression))) {
    if (node->op == Op::parameter) {
      const auto index = static_cast<std::size_t>(node->index);
      of_parameters.emplace(
          node, broadcast_to(index < earlier.size() ? earlier[index] : later[index - earlier.size()], shape));
    } else if (std::ranges::any_of(node->operands,
                                   [&](const Node* x) { return of_parameters.contains(x); })) {
      Node copy = *node;
      copy.shape = shape;
      Values operands;
      std::ranges::transform(node->operands, std::back_inserter(operands), value);
      of_parameters.emplace(node, make(copy, operands));
    }
  }
  return value(&node_of(expression));
}

Values for_arithmetic(Values values) {
  for (Value& x : values) x = convert(x, arithmetic_type(x.dtype()));
  return values;
}

Values scan_with(const Values& values, const TracedMonoid& monoid, const Axis& along,
                 const TupleScan& options) {
  if (values[0].rank() == 0 && !along.segments)
    return reshaped(scan_with(reshaped(values, {1}), monoid, along, options), {});
  return options.init.empty() ? make_collective(Op::scan, values, monoid, along, options)
                              : scan_from_init(values, monoid, along, options);
}

namespace {

/// Gives every element the values at the last element of its segment.
Values spread_last(Values values, const Axis& along) {
  const Monoid keep_earliest{Values(values.size() + 1, false),
                             [](const Values& earlier, const Values& later) {
                               Values kept;
                               for (std::size_t i = 0; i < earlier.size(); ++i)
                                 kept.push_back(where(earlier.back(), earlier[i], later[i]));
                               return kept;
                             }};
  values.push_back(broadcast_to(true, values[0].shape()));
  values = scan_with(values, trace(keep_earliest, values), along, {.reverse = true});
  values.pop_back();
  return values;
}

}  // namespace

Values reduce_with(const Values& values, const TracedMonoid& monoid, const Axis& along, bool keep) {
  if (values[0].rank() == 0 && !along.segments)
    return reduce_with(reshaped(values, {1}), monoid, along, false);
  if (keep && along.segments && !along.segments->count())
    return spread_last(scan_with(values, monoid, along, {}), along);
  Values totals = make_collective(Op::reduce, values, monoid, along, {});
  if (keep) {
    for (Value& total : totals) total = spread(total, values[0], along);
  }
  return totals;
}

Value first_winner(const Value& x, const Value& labels, const Axis& along, bool largest, bool keep) {
  const auto pick = [&](const Values& a, const Values& b) {
    const Value b_beats = (largest ? b[0] > a[0] : b[0] < a[0]) | (isnan(b[0]) & !isnan(a[0]));
    const Value tie = (a[0] == b[0]) | (isnan(a[0]) & isnan(b[0]));
    const Value take_b = b_beats | (tie & (b[1] < a[1]));
    return Values{where(take_b, b[0], a[0]), where(take_b, b[1], a[1])};
  };
  const Values operands = broadcast_all({x, labels});
  const Monoid monoid{{literal(largest ? lowest(x.dtype()) : highest(x.dtype()), x.dtype()),
                       literal(highest(labels.dtype()), labels.dtype())},
                      pick};
  return reduce_with(operands, trace(monoid, operands, MonoidKind::arg_extremum), along, keep)[1];
}

}  // namespace kerf::dsl
