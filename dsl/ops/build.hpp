// What the ops are written with: making nodes, agreeing on types and shapes, and run-time conditions.
#pragma once
#include "dsl/ir/call.hpp"
#include "dsl/ir/graph_data.hpp"
#include "dsl/ir/scalar.hpp"
#include "kerf/graph.hpp"
#include "kerf/segments.hpp"

namespace kerf::dsl {

/// How much say a value has in type promotion. A lower tier decides only the kind: boolean,
/// integer or float.
enum class Tier : std::uint8_t { literal, scalar, rank_zero, tensor };

inline constexpr int max_rank = 16;

struct ValueAccess {
  static const Node* node(const Value& x) { return x.node_; }
  static const GraphRef& graph(const Value& x) { return x.graph_; }
  static const GraphRef& graph(const Graph& g) { return g.data_; }
  static GraphRef& graph(Graph& g) { return g.data_; }
  static Tier tier(const Value& x) { return x.tier_; }
  static Value value(GraphRef graph, const Node* node, Tier tier) { return {std::move(graph), node, tier}; }
  static SegmentForm form(const Segments& s) { return s.form_; }
  static const Value& descriptor(const Segments& s) { return s.descriptor_; }
  static Segments segments(SegmentForm form, Value descriptor, std::optional<Dim> count) {
    return {form, std::move(descriptor), std::move(count)};
  }
};
inline const Node& node_of(const Value& x) { return *ValueAccess::node(x); }

/// A handle to a node of `graph`.
Value value_of(const GraphRef& graph, const Node*);
Values values_of(const GraphRef& graph, std::span<const Node* const>);
Value with_tier(const Value&, Tier);

/// Adds `node` over `operands` to the graph that they belong to.
Value make(Node node, const Values& operands = {});
/// The same value as a node of `graph`.
const Node* adopt(const GraphRef& graph, const Value&);

Value literal(Scalar, DType);
/// Zeros with the type and shape of `x`.
Value zeros_like(const Value& x);
/// `x` under a shape that is known to hold as many elements.
Value relabel(const Value& x, const Shape&);
/// Each element's index along `axis` of `shape`, as i64, with size 1 on the later axes.
Value index_along(const Shape& shape, int axis);
/// Appends axes of size 1, so that a value per element broadcasts over channels.
Value pad_rank(const Value&, int rank);

// ---- types (promotion.cpp) ----

/// The dtype in which PyTorch would combine these values.
DType promote(const Values&);
/// An implicit conversion. Unlike `cast`, it leaves a value unrounded in a 16-bit float type.
Value convert(const Value&, DType);
Values convert_all(Values, DType);
/// Integers and booleans become f32.
Value to_float(const Value&);

// ---- shapes (conditions.cpp) ----

/// `x` on the condition that `amount` is zero, or nonnegative. What is false now is an error now, and
/// what cannot be proved is checked at each run.
Value require_zero(const Value& x, const Dim& amount, const std::string& condition);
Value require_nonnegative(const Value& x, const Dim& amount, const std::string& condition);
Value require_valid_shape(Value x);
/// Whether two sizes could be equal in some run.
bool may_equal(const Dim&, const Dim&);
/// `x` with `size` on `axis`, on the condition that it is equal to the size there.
Value conform(const Value& x, int axis, const Dim& size);
/// The shape to which all of `values` broadcast.
Shape broadcast_shape(const Values& values);
Values broadcast_all(Values);

// ---- primitives with no public form ----

/// A pointwise op by its row of the function table.
Value apply(Function, const Values& operands);
/// a * b, but 0 times infinity is 0.
Value absorbing_product(const Value& a, const Value& b);
/// A slice known to be in range.
Value narrow(const Value&, int axis, const Dim& start, const Dim& length, std::int64_t step = 1);

}  // namespace kerf::dsl
