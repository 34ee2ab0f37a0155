// Binary searches, of rows or of ranges.
#include "dsl/ops/moves.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/ragged.hpp"
#include "kerf/views.hpp"

namespace kerf {
using namespace dsl;
namespace {

/// Keys and queries in the types in which they compare. Integer keys stay as they are, which spares a copy.
Values comparable(const Value& keys, const Value& queries) {
  return is_float(keys.dtype()) || is_float(queries.dtype())
             ? promoted_operands(Function::less, {keys, queries})
             : Values{keys, convert(queries, i64)};
}

void check_has_axis(const Value& x, std::string_view role) {
  if (x.rank() == 0) fail("the {} have rank 0, but need an axis", role);
}

}  // namespace

Value dsl::row_starts(const Value& keys) {
  Shape rows = keys.shape();
  const Dim length = std::exchange(rows.back(), 1);
  return relabel(index_along({product(rows)}, 0), rows) * as_value(length);
}

Value dsl::count_before(const Value& keys, const Value& queries, const Value& first, const Value& length,
                        bool right) {
  Values operands = broadcast_all({queries, first, first + length});
  const Shape shape = operands[0].shape();
  operands.insert(operands.begin(), relabel(keys, {product(keys.shape())}));
  return make({.op = Op::search, .dtype = i64, .shape = shape, .largest = right}, operands) - first;
}

Value searchsorted(const Value& sorted, const Value& queries, Search options, Where place) {
  const Call call("searchsorted", place);
  check_has_axis(sorted, "sorted keys");
  const Dim length = sorted.size(-1);
  const Values compared = comparable(require_indexable(sorted, length, options.index_type), queries);
  const Value asked = sorted.rank() == 1 ? compared[1] : broadcast_all({compared[1], row_starts(sorted)})[0];
  const int rank = std::max(asked.rank(), 1);
  Shape rows = sorted.shape();
  rows.insert(rows.begin(), rank - sorted.rank(), 1);
  Value keys = relabel(compared[0], rows);
  for (int axis = 0; axis + 1 < rank; ++axis) {
    if (rows[axis] != 1) keys = conform(keys, axis, asked.size(axis));
  }
  const Value all = pad_rank(asked, rank);
  const Value counts =
      make({.op = Op::search, .dtype = i64, .shape = all.shape(), .largest = options.right}, {keys, all});
  return convert(relabel(counts, asked.shape()), options.index_type);
}

Value searchsorted(const Ragged& sorted, const Ragged& queries, Search options, Where place) {
  const Call call("searchsorted", place);
  check_has_axis(sorted.values, "sorted keys");
  check_has_axis(queries.values, "queries");
  const Segments asking = with_count(queries.segments, require_count(sorted.segments));
  const int rank = std::max(sorted.values.rank(), queries.values.rank());
  const Dim n = sorted.values.size(0);
  const auto per_query = [&](const Value& per_segment) {
    return pad_rank(asking.expand(per_segment, queries.values.size(0)), rank);
  };
  const Values compared = comparable(require_indexable(sorted.values, n, options.index_type), queries.values);
  // Each channel's keys are a row.
  const Value keys = transpose(pad_rank(compared[0], rank), 0, -1);
  const Value first = transpose(row_starts(keys), 0, -1) + per_query(starts_within(sorted.segments, n));
  const Value counts = count_before(keys, pad_rank(compared[1], rank), first,
                                    per_query(sorted.segments.lengths()), options.right);
  return convert(asking.mask(counts, -1), options.index_type);
}

}  // namespace kerf
