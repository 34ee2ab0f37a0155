// What the ops are written with: making nodes, agreeing on types and shapes, and run-time conditions.
#pragma once
#include "dsl/ir/call.hpp"
#include "dsl/ir/graph_data.hpp"
#include "dsl/ir/scalar.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/graph.hpp"
#include "kerf/segments.hpp"

namespace kerf::dsl {

/// How much say a value has in type promotion. A lower tier decides only the kind: boolean,
/// integer or float. The host knows the values of the lowest two.
enum class Tier : std::uint8_t { literal, scalar, rank_zero, tensor };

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
inline bool is_host_number(const Value& x) { return ValueAccess::tier(x) <= Tier::scalar; }
inline const Node& node_of(const Value& x) { return *ValueAccess::node(x); }

/// A handle to a node of `graph`.
Value value_of(const GraphRef& graph, const Node*);
Values values_of(const GraphRef& graph, std::span<const Node* const>);
Value with_tier(const Value&, Tier);

/// Adds `node` over `operands` to the graph that they belong to.
Value make(Node node, const Values& operands = {});
/// The same value as a node of `graph`.
const Node* adopt(const GraphRef& graph, const Value&);

/// A new node with the value of `x`, which so has a gradient of its own.
Value alias_of(const Value& x);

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
/// An implicit conversion. Unlike `cast`, it leaves a value unrounded in a 16-bit float type. A number that
/// the host knows must fit: a literal now, and any other at each run.
Value convert(const Value&, DType);
/// The value of a literal or of a constant size.
std::optional<Scalar> known_value(const Value&);
Values convert_all(Values, DType);
/// Integers, booleans and 8-bit floats become f32.
Value to_float(const Value&);

/// The operands of a function, converted to the dtype in which it works.
Values promoted_operands(Function, const Values&);
/// A 16-bit number as it is compared with data of its dtype: rounded, unless that gives 0 or an infinity.
Value rounded_for_comparison(const Value&);

// ---- shapes (conditions.cpp) ----

/// `x` on the condition that `amount` is zero, or nonnegative. What is false now is an error now, and
/// what cannot be proved is checked at each run.
Value require_zero(const Value& x, const Dim& amount, const std::string& condition);
Value require_nonnegative(const Value& x, const Dim& amount, const std::string& condition);
Value require_valid_shape(Value x);
/// `x` with `size` on `axis`, on the condition that it is equal to the size there.
/// `cure` is advice for the run that breaks it.
Value conform(const Value& x, int axis, const Dim& size, std::string_view cure = {});
inline constexpr std::string_view cure_for_ranks =
    "shapes line up at their last axes, so an operand of lower rank may need unsqueeze, or a reduction "
    "{.keep = true}";
/// The shape to which all of `values` broadcast.
Shape broadcast_shape(const Values& values);
Values broadcast_all(Values);
/// Calls `op` on `x` as a vector if it has rank 0, which PyTorch treats as having one axis.
Value with_an_axis(const Value& x, const std::function<Value(const Value&)>& op);

// ---- primitives with no public form ----

/// A pointwise op by its row of the function table.
Value apply(Function, const Values& operands);
/// a * b, but 0 times infinity is 0.
Value absorbing_product(const Value& a, const Value& b);
/// `pad`, for amounts that are known not to be negative.
Value extend(const Value&, int axis, const Dim& before, const Dim& after, const Value& fill);
/// A slice known to be in range.
Value narrow(const Value&, int axis, const Dim& start, const Dim& length, std::int64_t step = 1);

}  // namespace kerf::dsl
