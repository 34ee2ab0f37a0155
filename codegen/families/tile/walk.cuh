// Reduces the segments of a tile without keeping a value for each element.
//
// A thread walks along neighbouring elements and stores each segment that it sees whole. Only the
// segment that its walk starts in, and the one that it ends in, go through a scan.
#pragma once
#include "kerf/team.cuh"

namespace kerf {

template <class State>
struct Walk {
  /// Up to the first boundary, and since the last.
  State lead;
  State trail;
  bool has_boundary = false;
  /// Where in the tile the lead ends, or -1 if that is not the end of a segment.
  int lead_end = -1;

  KERF_INLINE void start(State identity) { lead = trail = identity; }

  /// `ends` says that a segment or gap ends with this item, which lies at `place`.
  template <class Combine, class Store>
  KERF_INLINE void step(State item, bool ends, bool inside, int place, State identity, Combine combine,
                        Store store) {
    // A gap that ends with the tile has no boundary there, so it must add nothing to the carry.
    if (inside) trail = combine(trail, item);
    if (!ends) return;
    if (!has_boundary) {
      lead = trail;
      lead_end = inside ? place : -1;
    } else if (inside) {
      store(trail, place);
    }
    has_boundary = true;
    trail = identity;
  }
};

template <class T, bool Reverse, class State, int Count, class Combine, class Carrier, class Store>
KERF_INLINE void finish_walks(Walk<State> (&walks)[Count], State identity, Combine combine,
                              Exchange<T, State>& shared, Carrier carry, Store store) {
  constexpr int lead = visited<Reverse>(0, 2);
  constexpr int trail = visited<Reverse>(1, 2);
  State items[Count][2];
  u64 heads = 0;
  KERF_FOR (i, Count) {
    items[i][lead] = walks[i].lead;
    items[i][trail] = walks[i].trail;
    heads |= u64(walks[i].has_boundary) << (2 * i + trail);
  }
  scan_team<T, Reverse, false, true>(items, heads, identity, combine, shared, carry);
  KERF_FOR (i, Count) {
    if (walks[i].lead_end >= 0) store(items[i][lead], walks[i].lead_end);
  }
}

}  // namespace kerf
