// The total of a row that the blocks of a cluster share.
#pragma once
#include "kerf/warp.cuh"

namespace kerf {

/// Each block writes its own total into the `totals` of all, and then each combines them in the same order.
template <int Blocks, class State, class Combine>
KERF_INLINE State reduce_cluster(State own, Combine combine, State (&totals)[Blocks], u32 block) {
  if (thread_index() < Blocks) {
    u32 words[sizeof(State) / 4];
    memcpy(words, &own, sizeof own);
    KERF_FOR (i, int(sizeof(State) / 4))
      store_in_peer(reinterpret_cast<u32*>(totals + block % Blocks) + i, thread_index(), words[i]);
  }
  sync_cluster();
  State total = totals[0];
  KERF_FOR (i, Blocks - 1) total = combine(total, totals[i + 1]);
  return total;
}

}  // namespace kerf
