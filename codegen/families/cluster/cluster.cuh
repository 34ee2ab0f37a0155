// The total of a row that the blocks of a cluster share.
#pragma once
#include "kerf/warp.cuh"

namespace kerf {

/// Each block writes its own total into the `totals` of all, and then each combines them in the same order.
/// There is one total for each of `Stride` lanes across the channels.
template <int Blocks, int Stride, class State, class Combine>
KERF_INLINE State reduce_cluster(State own, Combine combine, State (&totals)[Blocks][Stride], u32 block) {
  const u32 lane = u32(thread_index()) % Stride;
  if (thread_index() < Blocks * Stride) {
    u32 words[sizeof(State) / 4];
    memcpy(words, &own, sizeof own);
    KERF_FOR (i, int(sizeof(State) / 4))
      store_in_peer(reinterpret_cast<u32*>(&totals[block % Blocks][lane]) + i, thread_index() / Stride,
                    words[i]);
  }
  sync_cluster();
  State total = totals[0][lane];
  KERF_FOR (i, Blocks - 1) total = combine(total, totals[i + 1][lane]);
  return total;
}

}  // namespace kerf
