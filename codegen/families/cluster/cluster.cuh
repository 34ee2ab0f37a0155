// The totals and scans of a row that the blocks of a cluster share.
#pragma once
#include "kerf/team.cuh"

namespace kerf {

/// Each block writes what it has into the `all` of every block. There is one for each of `Stride` lanes
/// across the channels.
template <int Blocks, int Stride, class Own>
KERF_INLINE void share_in_cluster(Own own, Own (&all)[Blocks][Stride], u32 block) {
  const u32 lane = u32(thread_index()) % Stride;
  if (thread_index() < Blocks * Stride) {
    u32 words[sizeof(Own) / 4];
    memcpy(words, &own, sizeof own);
    KERF_FOR (i, int(sizeof(Own) / 4))
      store_in_peer(reinterpret_cast<u32*>(&all[block % Blocks][lane]) + i, thread_index() / Stride,
                    words[i]);
  }
  sync_cluster();
}

/// Every block combines the totals of all in the same order.
template <int Blocks, int Stride, class State, class Combine>
KERF_INLINE State reduce_cluster(State own, Combine combine, State (&totals)[Blocks][Stride], u32 block) {
  share_in_cluster(own, totals, block);
  const u32 lane = u32(thread_index()) % Stride;
  State total = totals[0][lane];
  KERF_FOR (i, Blocks - 1) total = combine(total, totals[i + 1][lane]);
  return total;
}

/// The carry of a scan from block to block.
template <class State, int Blocks>
struct Peers {
  static constexpr bool exists = true;
  Partial<State> (&totals)[Blocks][1];
  u32 block;
};

/// As for tiles, but all blocks learn each other's totals at once.
template <class T, bool Reverse, bool Ragged, class State, class Combine, int Blocks>
KERF_INLINE bool find_prefix(State& prefix, Partial<State> span, bool /*wants*/, State identity,
                             Combine combine, Exchange<T, State>& shared, Peers<State, Blocks> peers) {
  shared.post(span.state, span.has_head);
  Partial<State> own{};
  if (T::warp() == 0) own = shared.template fold<Reverse, Ragged>(T::warps, combine);
  share_in_cluster(own, peers.totals, peers.block);

  const int blocks_before = visited<Reverse>(int(peers.block % Blocks), Blocks);
  prefix = identity;
  KERF_ROLLED for (int i = 0; i < blocks_before; ++i) {
    const Partial<State> next = peers.totals[visited<Reverse>(i, Blocks)][0];
    prefix = pick(i == 0 || (Ragged && next.has_head), next.state, combine(prefix, next.state));
  }
  const int warps_before = visited<Reverse>(T::warp(), T::warps);
  if (warps_before > 0) {
    const Partial<State> warps = shared.template fold<Reverse, Ragged>(warps_before, combine);
    prefix = pick(blocks_before == 0 || warps.has_head, warps.state, combine(prefix, warps.state));
  }
  return blocks_before > 0 || warps_before > 0;
}

}  // namespace kerf
