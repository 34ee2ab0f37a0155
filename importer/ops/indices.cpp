#include "importer/ops/indices.hpp"

#include <algorithm>

#include "dsl/symbolic/bounds.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

int depth_of(const Value& data, const Value& indices, int batch_rank) {
  const std::int64_t length =
      fixed_size(with_rank(indices, batch_rank + 1, max_rank, "indices").size(-1), "tuples' length");
  if (batch_rank + length > data.rank())
    fail("its tuples have {} indices, but the data has the shape {}", length, to_string(data.shape()));
  return batch_rank + static_cast<int>(length);
}

Value rows_of_tuples(const Site& site, const Value& data, Value indices, int batch_rank, int depth) {
  const int rank = indices.rank() - 1;
  for (int axis = 0; axis < batch_rank; ++axis) indices = conform(indices, axis, data.size(axis));
  Value row = 0;
  for (int axis = 0; axis < depth; ++axis) {
    row = row * as_value(data.size(axis)) +
          (axis < batch_rank ? counting_along(data.size(axis), axis, rank)
                             : verified_indices(site, select(indices, rank, axis - batch_rank), data, axis));
  }
  Shape shape = indices.shape();
  shape.pop_back();
  return broadcast_to(row, shape);
}

}  // namespace

Value wrapped_indices(const Site& site, const Value& indices, const Value& data, int axis) {
  const Dim length = data.size(axis);
  const std::optional<Shape> known = site.try_fold(indices);
  for (const Dim& index : known.value_or(Shape())) {
    if (proves_at_most(length, plausible(index)) || proves_less(index, -length))
      fail("the index {} is outside axis {}, of size {}", to_string(index), axis, to_string(length));
  }
  if (known && std::ranges::all_of(*known, proves_nonnegative)) return indices;
  const Value wide = cast(indices, i64);
  // The minimum is for an empty axis, of which -1 is a bad index too.
  return where(wide >= 0, wide, where(wide >= as_value(-length), wide + as_value(length), minimum(wide, -2)));
}

Value verified_indices(const Site& site, const Value& indices, const Value& data, int axis) {
  return take(counting_along(data.size(axis), 0, 1), wrapped_indices(site, indices, data, axis), 0);
}

Tuples::Tuples(const Site& site, const Value& data, const Value& indices, int batch_rank)
    : depth(depth_of(data, indices, batch_rank)),
      rows(merge_axes(data, 0, depth)),
      row_indices(rows_of_tuples(site, data, indices, batch_rank, depth)) {}

Value check_element_indices(Value data, const Value& indices, int axis) {
  if (indices.rank() != data.rank())
    fail("the indices have the shape {}, but must have the rank of {}", to_string(indices.shape()),
         to_string(data.shape()));
  for (int other = 0; other < data.rank(); ++other) {
    if (other == axis) continue;
    data = require_nonnegative(data, data.size(other) - indices.size(other),
                               fmt::format("indices no larger than the data on axis {}", other));
  }
  return data;
}

}  // namespace kerf::importer
