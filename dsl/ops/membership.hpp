// Where an element stands in its row or segment, in one vocabulary for dense and ragged axes.
#pragma once
#include "dsl/ops/build.hpp"

namespace kerf::dsl {

/// Adds a node that runs along `axis` of a tensor whose axis 0 has size `n` if ragged.
Value make_along(Node node, Values operands, const Axis& axis, const Dim& n);
/// The axis that such a node runs along.
Axis axis_of(const GraphRef&, const Node&);

/// The ascending offsets of a form that has them: all counted ones but `packed_info`.
Value offsets_of(const Segments&);
Dim require_count(const Segments&);

/// Whether each element of `like` is the first that a scan in this direction visits. It broadcasts.
Value is_first(const Value& like, const Axis&, bool reverse);
/// Whether each element of `like` is in a segment. It broadcasts. Nothing for an axis that has no gaps.
std::optional<Value> is_inside(const Value& like, const Axis&);
/// `x` with 0 for the elements in no segment.
Value zero_gaps(const Value& x, const Axis&);
/// Spreads a value per row or segment over the elements of `like`. It broadcasts.
Value spread(const Value& totals, const Value& like, const Axis&);
/// The shape of a reduction of `shape`.
Shape reduced_shape(Shape shape, const Axis&);

}  // namespace kerf::dsl
