// Counting ids, and numbering the equal ones.
#include "dsl/ir/call.hpp"
#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/scatters.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/scans.hpp"
#include "kerf/views.hpp"

namespace kerf {

using namespace dsl;

namespace {

constexpr std::int64_t ids_per_chunk = 64;
/// Up to here, a table of counts for each chunk costs less than a sort.
constexpr std::int64_t max_tabled_bins = 1024;

Value zero_counts(const Shape& shape) { return broadcast_to(literal({}, i32), shape); }

/// A rank is that within the id's chunk, plus the counts of the chunks before.
Buckets buckets_by_chunks(const Value& ids, const Dim& bins) {
  const Dim n = ids.size(0);
  const Dim chunks = ceil_div(n, ids_per_chunk);
  const Value rows = relabel(extend(ids, 0, 0, chunks * ids_per_chunk - n, -1), {chunks, ids_per_chunk});
  const Value counts = scatter_exactly(zero_counts({chunks, bins}), rows, 1, 1, {Combine::add});
  const Value own = convert(rows, i32);
  const Value earlier = entry_numbers({ids_per_chunk}, 0);
  const Value is_earlier_twin = (unsqueeze(own, 2) == unsqueeze(own, 1)) & (earlier < unsqueeze(earlier, 1));
  const Monoid count{{0}, [](const Values& a, const Values& b) { return Values{a[0] + b[0]}; }};
  const Value within = reduce({convert(is_earlier_twin, i32)}, count, 2)[0];
  const Value before = scan({counts}, count, 0, {.exclusive = true})[0];
  const Value rank = where(rows < 0, -1, gather(before, rows, 1) + within);
  return {narrow(relabel(rank, {chunks * ids_per_chunk}), 0, 0, n), reduce({counts}, count, 0)[0]};
}

/// A rank is the id's place in sorted order, less the counts of the lower ids.
Buckets buckets_by_sorting(const Value& ids, const Dim& bins) {
  const Value counts = scatter_exactly(zero_counts({bins}), ids, 1, 0, {Combine::add});
  const Value order = SortedIndex(ids, bins).order;
  const Value places = scatter_exactly(zero_counts(ids.shape()), order, index_along(ids.shape(), 0), 0, {});
  const Value before = convert(cumsum(counts, 0, {.exclusive = true}), i32);
  return {where(ids < 0, -1, places - gather(before, ids, 0)), counts};
}

}  // namespace

Buckets bucket(const Value& ids, const Dim& bins, Where place) {
  const Call call("bucket", place);
  if (!is_integer(ids.dtype()) || ids.rank() != 1)
    fail("the ids are {} {}, but must be integers of rank 1", to_string(ids.dtype()), to_string(ids.shape()));
  Value checked = require_nonnegative(size_of(ids.dtype()) < 4 ? convert(ids, i32) : ids, bins,
                                      "the number of bins to be at least 0");
  checked = require_nonnegative(checked, INT32_MAX - ids.size(0), "fewer than 2^31 ids");
  return bins.constant().value_or(INT64_MAX) <= max_tabled_bins ? buckets_by_chunks(checked, bins)
                                                                : buckets_by_sorting(checked, bins);
}

}  // namespace kerf
