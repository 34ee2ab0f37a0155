#include "dsl/ir/verify.hpp"

#include <algorithm>

#include "dsl/ir/print.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "kerf/indexing.hpp"
#include "support/check.hpp"

namespace kerf::dsl {
namespace {

using Check = const NodeCheck&;

Shape with_size(Shape shape, int axis, const Dim& size) {
  shape[axis] = size;
  return shape;
}

Shape without_axis(Shape shape, int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

// ---- leaves ----

void check_tensor_leaf(Check c) { c.operand_count(0); }

void check_number_leaf(Check c) {
  c.operand_count(0);
  c.result_is(c.node.dtype, {});
}

void check_size(Check c) {
  c.operand_count(0);
  c.size_count(1);
  c.result_is(i64, {});
}

void check_iota(Check c) {
  c.operand_count(0);
  c.that(c.node.dtype == i64 && c.node.rank() == 1, "to be i64 and of rank 1");
}

// ---- pointwise ----

bool takes(const FunctionInfo& function, DType type) {
  if (function.rule == TypeRule::special) return true;
  if (function.rule == TypeRule::numeric && type == boolean) return false;
  return is_float(type) ? !function.real_source.empty() : !function.integer_source.empty();
}

bool is_known_on_host(const Node* node) {
  return node->rank() == 0 && (node->op == Op::pointwise || node->op == Op::assume ||
                               node->op == Op::literal || node->op == Op::scalar || node->op == Op::size);
}

void check_pointwise(Check c) {
  const FunctionInfo& function = info(c.node.function);
  const bool selects = c.node.function == Function::where;
  const bool converts = c.node.function == Function::convert || c.node.function == Function::cast;
  c.operand_count(function.arity);
  const DType type = c.node.operands.back()->dtype;
  const bool keeps_bits = c.node.function == Function::bitcast;
  c.that(!keeps_bits || (size_of(type) == size_of(c.node.dtype) && type != boolean &&
                         c.node.dtype != boolean && c.operand(0).is_rounded),
         "to keep the size of a stored number");
  c.that(c.node.function != Function::philox || type == i64, "i64 operands");
  if (!takes(function, type)) fail("{} takes no {}", function.name, to_string(type));
  const Shape& shape = std::ranges::max(c.node.operands, {}, &Node::rank)->shape;
  for (std::size_t i = 0; i < c.node.operands.size(); ++i)
    c.operand_is(i, selects && i == 0 ? boolean : type, c.operand(i).rank() == 0 ? Shape() : shape);
  c.result_is(converts || keeps_bits || c.node.function == Function::order_key ? c.node.dtype
              : function.rule == TypeRule::comparison                          ? boolean
                                                                               : type,
              shape);
  c.that(c.node.function != Function::cast || is_narrow_float(c.node.dtype), "a narrow float to round to");
  c.that(!c.node.must_fit ||
             (converts && std::ranges::all_of(reachable_from(c.node.operands), is_known_on_host)),
         "a number that the host knows, to check that it fits");
}

// ---- segments ----

void check_descriptor_type(Check c, SegmentForm form) {
  const Node& descriptor = *c.node.descriptor();
  const bool is_packed = form == SegmentForm::packed_info;
  c.that(form == SegmentForm::flags ? descriptor.dtype == boolean
                                    : descriptor.dtype == i32 || descriptor.dtype == i64,
         "a descriptor of i32 or i64, or boolean flags");
  c.that(descriptor.rank() == (is_packed ? 2 : 1) && (!is_packed || descriptor.shape[1] == 2),
         "a descriptor of rank 1, or packed_info with two columns");
}

/// For a node whose last operand describes segments of `n` elements.
void check_segments(Check c, const Dim& n) {
  const SegmentForm form = c.node.form;
  c.that(c.node.is_ragged() && c.node.axis == 0, "segments along axis 0");
  c.size_count(!is_counted(form) ? 0 : c.node.takes_k_of_segments() ? 2 : 1);
  check_descriptor_type(c, form);
  if (is_counted(form)) c.nonnegative(c.node.dims[0], "a nonnegative count of segments");
  const Dim entries = info(form).is_per_element ? n : c.node.dims[0] + (form == SegmentForm::offsets ? 1 : 0);
  if (c.node.descriptor()->shape[0] != entries)
    fail("the descriptor has shape {}, but should have {} rows", to_string(c.node.descriptor()->shape),
         to_string(entries));
}

void check_membership(Check c) {
  c.operand_count(1);
  c.axis_of(c.node.shape);
  check_segments(c, c.node.shape[0]);
  const SegmentFact fact = c.node.fact;
  c.that(fact == SegmentFact::first || fact == SegmentFact::last || is_counted(c.node.form),
         "counted segments");
  c.result_is(fact == SegmentFact::id ? i64 : boolean, {c.node.shape[0]});
}

void check_lower_bound(Check c) {
  c.operand_count(1);
  check_descriptor_type(c, SegmentForm::sorted_ids);
  c.that(c.node.dtype == i64 && c.node.rank() == 1, "to be i64 and of rank 1");
}

// ---- views ----

/// The only operand, whose dtype the node keeps.
const Node& viewed(Check c) {
  c.operand_count(1);
  c.result_is(c.operand(0).dtype, c.node.shape);
  return c.operand(0);
}

void check_assume(Check c) {
  const Node& x = viewed(c);
  c.size_count(1);
  const Dim& amount = c.node.dims[0];
  const bool is_zero = c.node.condition == Condition::zero;
  c.that(x.rank() == c.node.rank(), "its operand's rank");
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim change = x.shape[axis] - c.node.shape[axis];
    c.that(change == 0 || (is_zero && change == amount), "its operand's shape, but for a size assumed equal");
  }
  if (c.node.condition == Condition::descriptor) check_descriptor_type(c, c.node.form);
  c.conditions.require(amount, is_zero, c.node, "a condition that some sizes meet");
  c.conditions.take_as_given(amount, is_zero);
}

void check_reshape(Check c) {
  c.zero(bounded_product(viewed(c).shape) - bounded_product(c.node.shape),
         "as many elements as its operand has");
}

void check_permute(Check c) {
  const Node& x = viewed(c);
  c.size_count(x.rank());
  Shape shape;
  for (const Dim& given : c.node.dims) {
    const std::int64_t axis = given.constant().value_or(-1);
    c.that(axis >= 0 && axis < x.rank() && std::ranges::count(c.node.dims, given) == 1, "each axis once");
    shape.push_back(x.shape[axis]);
  }
  c.result_is(x.dtype, shape);
}

void check_broadcast(Check c) {
  const Node& x = viewed(c);
  const auto spreads = [](const Dim& own, const Dim& size) { return own == 1 || own == size; };
  if (x.rank() > c.node.rank() ||
      !std::ranges::equal(x.shape, std::span(c.node.shape).last(x.rank()), spreads))
    fail("the shape {} does not broadcast to {}", to_string(x.shape), to_string(c.node.shape));
}

void check_slice(Check c) {
  const Node& x = viewed(c);
  c.size_count(1);
  c.axis_of(x.shape);
  c.axis_of(c.node.shape);
  const Dim& length = c.node.shape[c.node.axis];
  c.result_is(x.dtype, with_size(x.shape, c.node.axis, length));
  c.that(c.node.step > 0 || c.node.step == -1, "a positive step, or -1");
  if (length == 0) return;
  const Dim last = c.node.dims[0] + (length - 1) * c.node.step;
  const auto& [low, high] = c.node.step > 0 ? std::tie(c.node.dims[0], last) : std::tie(last, c.node.dims[0]);
  // An empty slice may start anywhere.
  for (const Dim& room : {low, x.shape[c.node.axis] - 1 - high})
    c.nonnegative(max(room, -length), "to stay within its operand");
}

void check_select(Check c) {
  const Node& x = viewed(c);
  c.size_count(1);
  c.axis_of(x.shape);
  c.result_is(x.dtype, without_axis(x.shape, c.node.axis));
  for (const Dim& room : {c.node.dims[0], x.shape[c.node.axis] - 1 - c.node.dims[0]})
    c.nonnegative(room, "an index within its operand");
}

void check_view(Check c) {
  c.size_count(viewed(c).rank());
  for (const Dim& index : c.node.dims) {
    for_each_index(index,
                   [&](const Atom& axis) { c.that(axis.slot < c.node.rank(), "a map of its own axes"); });
  }
}

void check_cat(Check c) {
  c.that(!c.node.operands.empty(), "at least one operand");
  c.axis_of(c.node.shape);
  std::vector<Dim> lengths;
  for (const Node* part : c.node.operands) {
    c.axis_of(part->shape);
    c.operand_is(lengths.size(), c.node.dtype,
                 with_size(c.node.shape, c.node.axis, part->shape[c.node.axis]));
    lengths.push_back(part->shape[c.node.axis]);
  }
  c.result_is(c.node.dtype, with_size(c.node.shape, c.node.axis, sum_of(lengths)));
}

// ---- indexing ----

void check_index(Check c, std::size_t operand, const Shape& shape) {
  c.that(is_integer(c.operand(operand).dtype), "an integer index");
  c.operand_is(operand, c.operand(operand).dtype, shape);
}

void check_gather(Check c) {
  c.operand_count(c.node.op == Op::gather ? 2 : 3);
  const Node& source = c.operand(0);
  c.axis_of(c.node.shape);
  c.axis_of(source.shape);
  c.operand_is(0, c.node.dtype, with_size(c.node.shape, c.node.axis, source.shape[c.node.axis]));
  // One side of a rearrange may be a mask.
  const auto check_side = [&](std::size_t side, const Shape& shape) {
    const bool is_mask = c.operand(side).dtype == boolean && c.operand(3 - side).dtype != boolean;
    is_mask ? c.operand_is(side, boolean, shape) : check_index(c, side, shape);
  };
  if (c.node.op == Op::rearrange) {
    check_side(1, c.node.shape);
    return check_side(2, source.shape);
  }
  check_index(c, 1, c.node.shape);
  if (c.node.op != Op::expand) return;
  check_segments(c, c.node.shape[0]);
  c.that(is_counted(c.node.form) && source.shape[0] == c.node.dims[0], "a row for each segment");
}

void check_scatter(Check c) {
  c.operand_count(3);
  const Shape& base = c.node.op == Op::overwrite && c.node.index >= 0 ? c.operand(0).shape : c.node.shape;
  c.axis_of(base);
  c.operand_is(0, c.node.dtype, base);
  c.that(c.node.dtype != boolean || c.node.combine != Combine::add, "numbers to add");
  const Shape& added = c.operand(2).shape;
  c.that(added.size() == base.size(), "a source of its base's rank");
  c.operand_is(2, c.node.dtype, added);
  check_index(c, 1, added);
  for (int axis = 0; axis < std::ssize(base); ++axis) {
    if (axis != c.node.axis) c.nonnegative(base[axis] - added[axis], "an index no larger than its base");
  }
}

void check_place(Check c) {
  c.operand_count(4);
  check_index(c, 1, c.operand(0).shape);
  c.operand_is(2, boolean, c.node.shape);
  c.operand_is(3, c.operand(0).dtype, c.node.shape);
}

void check_at_most(Check c) {
  c.operand_count(2);
  for (const std::size_t operand : {0, 1}) c.operand_is(operand, i64, c.node.shape);
  c.result_is(i64, c.node.shape);
}

void check_top_k(Check c) {
  c.operand_count(c.node.is_ragged() ? 2 : 1);
  const Node& x = c.operand(0);
  c.axis_of(x.shape);
  c.node.is_ragged() ? check_segments(c, x.shape[0]) : c.size_count(0);
  c.axis_of(c.node.shape);
  c.that(c.node.dtype == i32 || c.node.dtype == i64, "to be i32 or i64");
  const Dim& taken = c.node.shape[c.node.axis];
  c.result_is(c.node.dtype, with_size(x.shape, c.node.axis, taken));
  if (c.node.takes_k_of_segments()) {
    c.nonnegative(c.node.dims[1], "a nonnegative k");
    c.that(taken == c.node.dims[0] * c.node.dims[1], "k rows for each segment");
  } else if (c.node.is_ragged()) {
    c.that(taken == x.shape[0] && !c.node.by_index, "to sort its segments whole");
  } else {
    c.nonnegative(x.shape[c.node.axis] - taken, "k to be at most the axis length");
  }
  c.nonnegative(longest_ranked_axis(c.node.dtype) - x.shape[c.node.axis],
                "an axis that its indices can count");
}

void check_cutoff(Check c) {
  c.operand_count(3);
  const Node& x = c.operand(0);
  const DType weight = c.operand(1).dtype;
  c.axis_of(x.shape);
  c.that(weight == i64 || weight == f32 || weight == f64, "weights of i64, f32 or f64");
  c.result_is(x.dtype, without_axis(x.shape, c.node.axis));
  c.operand_is(1, weight, x.shape);
  c.operand_is(2, weight, c.node.shape);
}

void check_search(Check c) {
  const bool has_ranges = c.node.operands.size() != 2;
  c.operand_count(has_ranges ? 4 : 2);
  const Node& keys = c.operand(0);
  c.operand_is(1, is_float(keys.dtype) ? keys.dtype : i64, c.node.shape);
  c.result_is(i64, c.node.shape);
  if (has_ranges) {
    c.that(keys.rank() == 1, "sorted values of rank 1");
    for (const std::size_t operand : {2, 3}) c.operand_is(operand, i64, c.node.shape);
    return;
  }
  c.that(keys.rank() > 0 && keys.rank() == c.node.rank(), "sorted values of its queries' rank");
  for (int axis = 0; axis + 1 < keys.rank(); ++axis)
    c.that(keys.shape[axis] == 1 || keys.shape[axis] == c.node.shape[axis],
           "a row of values for its queries");
}

void check_radix_sort(Check c) {
  c.operand_count(1);
  check_index(c, 0, c.node.shape);
  c.that(c.node.axis == c.node.rank() - 1, "to run along the last axis");
}

void check_merge_sort(Check c) {
  c.operand_count(2);
  c.operand_is(0, c.operand(0).dtype, c.node.shape);
  c.that(c.node.rank() <= 2 && c.operand(1).rank() == 1, "rows of values, and offsets");
}

void check_least_in_segments(Check c) {
  c.operand_count(2);
  c.size_count(2);
  c.that(c.operand(0).rank() <= 2 && c.operand(1).rank() == 1, "rows of values, and offsets");
  c.result_is(c.node.dtype,
              with_size(c.operand(0).shape, c.operand(0).rank() - 1, c.node.dims[0] * c.node.dims[1]));
}

void check_least(Check c) {
  c.operand_count(2);
  c.size_count(1);
  for (const std::size_t operand : {0, 1}) check_index(c, operand, c.operand(0).shape);
  c.that(c.node.axis == c.node.rank() - 1, "to run along the last axis");
  c.result_is(c.operand(0).dtype, with_size(c.operand(0).shape, c.node.axis, c.node.shape.back()));
}

void check_data_check(Check c) {
  c.that(!c.node.operands.empty(), "an operand that chooses the message");
  for (std::size_t i = 0; i < c.node.operands.size(); ++i) c.operand_is(i, i == 0 ? i32 : i64, c.node.shape);
}

// ---- a user's gradient ----

void check_cotangent(Check c) { c.result_is(c.node.dtype, viewed(c).shape); }

void check_custom_gradient(Check c) {
  c.size_count(1);
  const std::int64_t all = std::ssize(c.node.operands);
  const std::int64_t outputs = c.node.dims[0].constant().value_or(0);
  c.that(c.node.index < outputs && outputs <= all && (all - outputs) % 2 == 0,
         "a cotangent of each output, and a gradient for each input");
  for (std::int64_t i = 0; i < outputs; ++i) c.that(c.operand(i).op == Op::cotangent, "cotangents first");
  const std::int64_t inputs = (all - outputs) / 2;
  for (std::int64_t i = outputs; i < outputs + inputs; ++i)
    c.operand_is(i + inputs, c.operand(i).dtype, c.operand(i).shape);
  c.operand_is(c.node.index, c.node.dtype, c.node.shape);
}

// ---- scans and reductions ----

void check_monoid_body(Check c, std::span<const Node* const> roots, bool has_parameters) {
  for (const Node* node : reachable_from(roots)) {
    if (node->op == Op::parameter) {
      c.that(has_parameters && node->index >= 0 && node->index < 2 * c.node.collective.arity &&
                 node->dtype == c.operand(node->index % c.node.collective.arity).dtype,
             "parameters only in its combine, and two of each value's dtype");
    } else {
      c.that(node->op == Op::pointwise || node->op == Op::literal || node->op == Op::scalar ||
                 node->op == Op::size,
             "a monoid that is pointwise and captures only literals and scalars");
    }
  }
}

void check_collective(Check c) {
  const auto [kind, arity, exclusive, reverse] = c.node.collective;
  c.operand_count(3 * arity + (c.node.is_ragged() ? 1 : 0));
  c.that(arity == 1 || !info(kind).is_single, "one value for this kind of monoid");
  c.that(c.node.op == Op::scan || !(exclusive || reverse), "to be a scan to be exclusive or reverse");
  const Node& x = c.operand(0);
  for (int i = 0; i < 3 * arity; ++i)
    c.operand_is(i, c.operand(i % arity).dtype, i < arity ? x.shape : Shape());
  check_monoid_body(c, c.node.identity(), false);
  check_monoid_body(c, c.node.combined(), true);
  c.axis_of(x.shape);
  if (c.node.is_ragged()) {
    check_segments(c, x.shape[0]);
    c.that(c.node.op == Op::scan || is_counted(c.node.form), "counted segments");
  } else {
    c.size_count(0);
  }
  c.result_is(x.dtype, c.node.op == Op::scan ? x.shape
                       : c.node.is_ragged()  ? with_size(x.shape, 0, c.node.dims[0])
                                             : without_axis(x.shape, c.node.axis));
}

void check_part(Check c) {
  c.operand_count(1);
  const Node& whole = c.operand(0);
  c.that(whole.is_collective(), "an operand with several results");
  c.that(c.node.index >= 0 && c.node.index < whole.collective.arity, "a result that its operand has");
  c.result_is(whole.values()[c.node.index]->dtype, whole.shape);
}

/// Whether the elements of a node are stored ones, moved ones, or rounded by itself.
bool does_no_arithmetic(const Node& node) {
  if (node.op == Op::literal) return convert(node.value, f32, node.dtype) == node.value;
  if (node.op == Op::scatter || node.op == Op::overwrite) return node.combine == Combine::assign;
  return node.op == Op::input || node.op == Op::constant || node.op == Op::cutoff ||
         node.op == Op::custom_gradient || info(node.op).moves_data || node.is(Function::where) ||
         node.is(Function::cast) || node.is(Function::bitcast);
}

void check_op(Check c) {
  switch (c.node.op) {
    case Op::input:
    case Op::constant: return check_tensor_leaf(c);
    case Op::scalar:
    case Op::literal:
    case Op::parameter: return check_number_leaf(c);
    case Op::size: return check_size(c);
    case Op::iota: return check_iota(c);
    case Op::pointwise: return check_pointwise(c);
    case Op::assume: return check_assume(c);
    case Op::reshape: return check_reshape(c);
    case Op::permute: return check_permute(c);
    case Op::broadcast: return check_broadcast(c);
    case Op::slice: return check_slice(c);
    case Op::select: return check_select(c);
    case Op::view: return check_view(c);
    case Op::cat: return check_cat(c);
    case Op::gather:
    case Op::expand:
    case Op::rearrange: return check_gather(c);
    case Op::scatter:
    case Op::overwrite: return check_scatter(c);
    case Op::cutoff: return check_cutoff(c);
    case Op::lower_bound: return check_lower_bound(c);
    case Op::place: return check_place(c);
    case Op::at_most: return check_at_most(c);
    case Op::search: return check_search(c);
    case Op::merge_sort: return check_merge_sort(c);
    case Op::least_in_segments: return check_least_in_segments(c);
    case Op::top_k: return check_top_k(c);
    case Op::radix_sort: return check_radix_sort(c);
    case Op::scan:
    case Op::reduce: return check_collective(c);
    case Op::least: return check_least(c);
    case Op::part: return check_part(c);
    case Op::membership: return check_membership(c);
    case Op::cotangent: return check_cotangent(c);
    case Op::custom_gradient: return check_custom_gradient(c);
    case Op::check: return check_data_check(c);
  }
}

}  // namespace

void verify(const Node& node, Conditions& conditions) {
  const NodeCheck check{node, conditions};
  if (node.op == Op::part) check.operand_count(1);  // Messages describe a part by its operand.
  check.valid_shape();
  check_op(check);
  check.that(!is_fp8(node.dtype) || does_no_arithmetic(node),
             "to be no 8-bit float, which is only for storage");
}

void verify(const GraphData& graph, std::string_view pass) {
  Conditions conditions;
  for (const Node* node : graph.live_nodes()) {
    try {
      verify(*node, conditions);
    } catch (const GraphError& error) {
      internal_error(fmt::format("after {}, {} is wrong: {}", pass, to_string(*node), error.what()));
    }
  }
}

}  // namespace kerf::dsl
