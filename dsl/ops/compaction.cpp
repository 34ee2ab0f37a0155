// Keeps some rows. A count of the kept rows before each says where it goes.
#include "dsl/ops/moves.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/ragged.hpp"
#include "kerf/reductions.hpp"
#include "kerf/scans.hpp"
#include "kerf/views.hpp"

namespace kerf {
using namespace dsl;
namespace {

Value mask_for(const Value& x, const Value& keep) {
  if (keep.dtype() != boolean || keep.rank() != 1) {
    fail("the mask is {} {}, but must be boolean and of rank 1", to_string(keep.dtype()),
         to_string(keep.shape()));
  }
  if (x.rank() == 0 || !may_equal(x.size(0), keep.size(0))) {
    fail("the mask has {} entries, but the values have shape {}", to_string(keep.size(0)),
         to_string(x.shape()));
  }
  return conform(keep, 0, x.size(0));
}

/// Sends the rows of `x` to their places, which are all those below `total`.
Value packed_together(const Value& x, const Value& to, const Value& total, const Dim& capacity,
                      const Value& fill) {
  const Value is_filled = require_valid_shape(index_along({capacity}, 0)) < total;
  return where(pad_rank(is_filled, x.rank()), rearrange(x, is_filled, to), convert(fill, x.dtype()));
}

}  // namespace

Ragged compact(const Ragged& x, const Value& keep, const Value& fill, Where place) {
  const Call call("compact", place);
  require_count(x.segments);
  const Value kept = x.segments.mask(mask_for(x.values, keep));
  const Dim n = kept.size(0);
  const Value offsets = offsets_from(sum(kept, x.segments));
  // Only the segments of a packed_info may have to change places.
  const Value to =
      ValueAccess::form(x.segments) == SegmentForm::packed_info
          ? x.segments.expand(slice(offsets, 0, 0, -1), n) + cumsum(kept, x.segments, {.exclusive = true})
          : cumsum(kept, 0, {.exclusive = true});
  return {packed_together(x.segments.mask(x.values), where(kept, to, -1), select(offsets, 0, -1), n, fill),
          Segments::from_offsets(valid_within(offsets, n))};
}

Ragged compact(const Value& x, const Value& keep, const Dim& capacity, const Value& fill, Where place) {
  const Call call("compact", place);
  const Value kept = mask_for(x, keep);
  const Value total = at_most(sum(kept, 0), as_value(capacity), Limit::capacity);
  const Value to = where(kept, cumsum(kept, 0, {.exclusive = true}), -1);
  return {packed_together(x, to, total, capacity, fill),
          Segments::from_offsets(valid_within(extend(unsqueeze(total, 0), 0, 1, 0, 0), capacity))};
}

Ragged nonzero(const Value& mask, const Dim& capacity, Where place) {
  const Call call("nonzero", place);
  return compact(index_along({mask_for(mask, mask).size(0)}, 0), mask, capacity, -1);
}

}  // namespace kerf
