#include "dsl/ops/build.hpp"

#include <unordered_map>

#include "dsl/symbolic/polynomial.hpp"
#include "kerf/views.hpp"
#include "support/text.hpp"

namespace kerf {
namespace dsl {
namespace {

GraphRef common_graph(const Values& operands) {
  GraphRef common;
  for (const Value& operand : operands) {
    const GraphRef& graph = ValueAccess::graph(operand);
    if (graph->is_free) continue;
    if (common && common != graph) fail("the operands belong to different graphs");
    common = graph;
  }
  if (common) return common;
  common = std::make_shared<GraphData>(Merging::within_calls);
  common->is_free = true;
  return common;
}

void check_sizes_belong(const GraphData& graph, const std::vector<Dim>& sizes) {
  const auto& names = graph.declarations.size_names;
  for (const Dim& size : sizes) {
    for_each_symbol(size, [&](const Atom& atom) {
      if (atom.slot >= std::ssize(names) || names[atom.slot] != atom.name) {
        fail("the named size {} belongs to another graph", quote(atom.name));
      }
    });
  }
}

const Node* add_node(GraphData& graph, Node node) {
  if (node.rank() > max_rank) fail("a shape has rank {}, and the limit is {}", node.rank(), max_rank);
  if (!graph.is_free) {
    check_sizes_belong(graph, node.shape);
    check_sizes_belong(graph, node.dims);
  }
  return graph.intern(std::move(node));
}

}  // namespace

Value value_of(const GraphRef& graph, const Node* node) {
  return ValueAccess::value(graph, node, node->shape.empty() ? Tier::rank_zero : Tier::tensor);
}

Values values_of(const GraphRef& graph, std::span<const Node* const> nodes) {
  Values values;
  for (const Node* node : nodes) values.push_back(value_of(graph, node));
  return values;
}

Value with_tier(const Value& x, Tier tier) {
  return ValueAccess::value(ValueAccess::graph(x), &node_of(x), tier);
}

const Node* adopt(const GraphRef& graph, const Value& x) {
  const Node* root = &node_of(x);
  if (ValueAccess::graph(x) == graph) return root;
  if (!ValueAccess::graph(x)->is_free) fail("the value belongs to another graph");
  std::unordered_map<const Node*, const Node*> copies;
  for (const Node* node : reachable_from(root)) {
    Node copy = *node;
    for (const Node*& operand : copy.operands) operand = copies.at(operand);
    copies[node] = add_node(*graph, std::move(copy));
  }
  return copies.at(root);
}

Value make(Node node, const Values& operands) {
  const GraphRef graph = common_graph(operands);
  node.origin = OriginScope::current();
  node.operands.clear();
  for (const Value& operand : operands) node.operands.push_back(adopt(graph, operand));
  return value_of(graph, add_node(*graph, std::move(node)));
}

Value alias_of(const Value& x) {
  const Node alias{
      .op = Op::pointwise, .dtype = x.dtype(), .shape = x.shape(), .function = Function::convert};
  return with_tier(make(alias, {x}), ValueAccess::tier(x));
}

Value Call::result(const Value& x) const {
  const Node& node = node_of(x);
  const bool is_new = node.origin == OriginScope::current() && !node.operands.empty();
  return scope_ && !is_new && is_float(node.dtype) && !ValueAccess::graph(x)->is_free ? alias_of(x) : x;
}

Value literal(Scalar value, DType type) { return make({.op = Op::literal, .dtype = type, .value = value}); }

Value zeros_like(const Value& x) { return broadcast_to(literal({}, x.dtype()), x.shape()); }

Value relabel(const Value& x, const Shape& shape) {
  return x.shape() == shape ? x : make({.op = Op::reshape, .dtype = x.dtype(), .shape = shape}, {x});
}

Value index_along(const Shape& shape, int axis) {
  return pad_rank(make({.op = Op::iota, .dtype = i64, .shape = {shape[axis]}}),
                  static_cast<int>(shape.size()) - axis);
}

Value pad_rank(const Value& x, int rank) {
  if (x.rank() >= rank) return x;
  Shape shape = x.shape();
  shape.resize(rank, 1);
  return make({.op = Op::reshape, .dtype = x.dtype(), .shape = shape}, {x});
}

}  // namespace dsl

Value::Value(std::shared_ptr<dsl::GraphData> graph, const dsl::Node* node, dsl::Tier tier)
    : graph_(std::move(graph)), node_(node), tier_(tier) {}

Value::Value(detail::AnyNumber number)
    : Value(dsl::with_tier(
          dsl::literal(dsl::Scalar::of(number), dsl::is_integer(number.dtype) ? i64 : number.dtype),
          dsl::Tier::literal)) {
  if (number.is_too_large)
    dsl::fail("the literal {:.0f} does not fit i64; cast it to the type that you mean", number.real);
}

DType Value::dtype() const { return node_->dtype; }
Shape Value::shape() const { return node_->shape; }
int Value::rank() const { return node_->rank(); }

Dim Value::size(int axis, Where where) const {
  const dsl::Call call("size", where);
  return node_->shape[dsl::resolve_axis(axis, rank())];
}

Value as_value(const Dim& size) {
  return dsl::with_tier(dsl::make({.op = dsl::Op::size, .dtype = i64, .dims = {size}}), dsl::Tier::scalar);
}

}  // namespace kerf
