// The carry between tiles: a fixed tree whose fan-out is a warp's lanes along the axis.
//
// Each tile publishes its own total, and the last node of each group publishes the group's one
// level up. A tile combines its earlier siblings at each level, back to the nearest head. No tile
// waits for another's prefix, so there is no serial chain and the bits never depend on timing.
#pragma once
#include "kerf/warp.cuh"

namespace kerf {

/// Tiles take their numbers in the order in which they start, so that none waits for one that may never run.
KERF_INLINE u32 take_ticket(i64* counter, u32& shared) {
  if (thread_index() == 0) shared = atomic_add(reinterpret_cast<u32*>(counter), 1U);
  sync_block();
  return shared;
}

template <class State>
struct Partial {
  State state;
  bool has_head;
};

struct NoCarry {
  static constexpr bool exists = false;
};

struct Carry {
  static constexpr bool exists = true;
  /// Cleared before the launch. Level follows level.
  i64* tree;
  /// This tile's number in the order of visiting, and how many there are.
  u32 step;
  u32 steps;
};

/// Each 32-bit word of a state travels with its own flags, so a node needs no fence however wide it is.
template <class T, class State>
struct CarryNode {
  static constexpr int words = sizeof(State) / 4;
  static constexpr i64 ready = 1LL << 32;
  static constexpr i64 head = 1LL << 33;
  i64* first;

  KERF_INLINE CarryNode(i64* tree, i64 number)
      : first(tree + number * (words * T::stride) + T::channel_lane()) {}

  KERF_INLINE void write(State state, bool has_head) const {
    u32 bits[words];
    memcpy(bits, &state, sizeof state);
    KERF_FOR (i, words) publish(first + i * T::stride, bits[i] | ready | (has_head ? head : 0));
  }

  KERF_INLINE bool try_read(Partial<State>& result) const {
    u32 bits[words];
    i64 flags = ready | head;
    KERF_FOR (i, words) {
      const i64 word = load_published(first + i * T::stride);
      bits[i] = u32(word);
      flags &= word;
    }
    memcpy(&result.state, bits, sizeof bits);
    result.has_head = (flags & ready) && (flags & head);
    return flags & ready;
  }
};

/// Combines `count` nodes from `first` on, waiting only for those back to the nearest head.
template <class T, class State, class Combine>
KERF_INLINE Partial<State> combine_siblings(i64* tree, i64 first, int count, State identity,
                                            Combine combine) {
  Partial<State> sibling{identity, false};
  bool is_missing = T::lane() < count;
  u32 heads;
  int nearest;
  for (;; wait_a_moment()) {
    if (is_missing) is_missing = !CarryNode<T, State>(tree, first + T::lane()).try_read(sibling);
    heads = ballot(sibling.has_head);
    nearest = heads ? highest_bit(heads) / T::stride : 0;
    if (ballot(is_missing) >> nearest * T::stride == 0) break;
  }
  const State total = scan_lanes<T, false>(sibling.state, T::lane() - nearest, combine);
  return {state_of_lane(total, T::warp_lane(count - 1)), heads != 0};
}

/// One whole warp calls this with the tile's total. If `wanted`, it gives the total of the earlier
/// tiles back to the nearest head; for the first tile that is the identity.
template <class T, class State, class Combine>
KERF_INLINE State exchange_carry(Carry carry, Partial<State> own, bool wanted, State identity,
                                 Combine combine) {
  constexpr u32 fan_out = T::lanes;
  // A tile with a head is all that later tiles see of the groups that it ends, so it publishes at once.
  i64 level = 0;
  KERF_ROLLED for (u32 node = carry.step, nodes = carry.steps;;
                   level += nodes, node /= fan_out, nodes /= fan_out) {
    if (T::lane() == 0) CarryNode<T, State>(carry.tree, level + node).write(own.state, own.has_head);
    if (!own.has_head || node % fan_out != fan_out - 1) break;
  }

  Partial<State> prefix{identity, false};
  bool is_empty = true;
  bool publishes = !own.has_head;
  level = 0;
  KERF_ROLLED for (u32 node = carry.step, nodes = carry.steps; node > 0; node /= fan_out, nodes /= fan_out) {
    const u32 place = node % fan_out;
    publishes = publishes && place == fan_out - 1;
    if (!publishes && (!wanted || prefix.has_head)) break;
    if (place > 0 && !prefix.has_head) {
      const Partial<State> siblings =
          combine_siblings<T>(carry.tree, level + node - place, place, identity, combine);
      prefix = {pick(is_empty, siblings.state, combine(siblings.state, prefix.state)), siblings.has_head};
      is_empty = false;
    }
    level += nodes;
    if (publishes && T::lane() == 0) {
      CarryNode<T, State>(carry.tree, level + node / fan_out)
          .write(combine(prefix.state, own.state), prefix.has_head);
    }
  }
  return prefix.state;
}

}  // namespace kerf
