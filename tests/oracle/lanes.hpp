// What a scan or reduction runs along: a random dense axis, or random segments in a random form.
#pragma once
#include "kerf/segments.hpp"
#include "oracle/draft.hpp"

namespace kerf::oracle {

struct Span {
  std::int64_t start;
  std::int64_t end;
};

struct Lanes {
  Axis along;
  std::string text;
  /// The row-major places of the elements of each row or segment, in the order of their totals.
  std::vector<Sizes> places;
  /// The places that lie in no segment.
  Sizes gaps = {};
  /// The extents of the totals, unless the segments have no count.
  std::optional<Extents> totals = {};
  /// The rows of each segment.
  std::vector<Span> spans = {};
};

Lanes dense_lanes(Draft&, const Array&);
Lanes ragged_lanes(Draft&, const Array&);

}  // namespace kerf::oracle
