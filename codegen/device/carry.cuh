// The carry between tiles: a fixed tree, of which one warp reads all siblings of a node at once.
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

struct NoCarry {
  static constexpr bool exists = false;
};

// A node is a table of words. A thread whose channels are neighbours fills one column of it.
struct Together {
  static KERF_INLINE int channel(int /*word*/) { return 0; }
  static KERF_INLINE int row(int word) { return word; }
};

/// Otherwise each channel has a column, and these are the thread's channels to which its words belong.
template <int... Channels>
struct Apart {
  static KERF_INLINE int channel(int word) {
    const int channels[] = {Channels...};
    return channels[word];
  }
  static KERF_INLINE int row(int word) {
    int earlier = 0;
    KERF_FOR (i, int(sizeof...(Channels))) earlier += i < word && channel(i) == channel(word);
    return earlier;
  }
};

/// `FanOut` is a multiple of a warp's lanes along the axis.
template <int FanOut, class Words = Together>
struct Carry {
  using Table = Words;
  static constexpr bool exists = true;
  static constexpr u32 fan_out = FanOut;
  /// Cleared before the launch. Level follows level.
  i64* tree;
  /// This tile's number in the order of visiting, and how many there are.
  u32 step;
  u32 steps;
  /// Of each node. Lanes past the last channel have none, so that they take no memory.
  int columns = 1;
};

/// Each 32-bit word of a state travels with its own flags, so a node needs no fence however wide it is.
template <class T, class State, class Carrier>
struct CarryNode {
  using Table = typename Carrier::Table;
  static constexpr int words = sizeof(State) / 4;
  static constexpr i64 ready = 1LL << 32;
  static constexpr i64 head = 1LL << 33;
  int columns;
  /// An idle lane reads the last column, since it needs the flags too.
  int column;
  i64* first;

  KERF_INLINE CarryNode(Carrier carry, i64 number)
      : columns(carry.columns),
        column(minimum(T::channel_lane(), columns - 1)),
        first(carry.tree + number * ((Table::row(words - 1) + 1) * columns) + column) {}

  KERF_INLINE bool has(int word) const {
    return Table::channel(word) == 0 || column + Table::channel(word) * T::stride < columns;
  }
  KERF_INLINE i64* address(int word) const {
    return first + Table::row(word) * columns + Table::channel(word) * T::stride;
  }

  KERF_INLINE void write(State state, bool has_head) const {
    if (column != T::channel_lane()) return;
    u32 bits[words];
    memcpy(bits, &state, sizeof state);
    KERF_FOR (i, words) {
      if (has(i)) publish(address(i), bits[i] | ready | (has_head ? head : 0));
    }
  }

  KERF_INLINE bool try_read(Partial<State>& result) const {
    u32 bits[words];
    i64 flags = ready | head;
    KERF_FOR (i, words) {
      // An idle channel reads whatever lies there, which takes fewer registers than skipping it.
      const i64 word = load_published(address(i));
      bits[i] = u32(word);
      if (has(i)) flags &= word;
    }
    memcpy(&result.state, bits, sizeof bits);
    result.has_head = (flags & ready) && (flags & head);
    return flags & ready;
  }
};

/// Combines this lane's `Each` of the `count` nodes from `first` on. Says whether all were ready, back to the
/// nearest head.
template <class T, int Each, class State, class Carrier, class Combine>
KERF_INLINE bool try_read_siblings(Partial<State>& total, Carrier carry, i64 first, int count,
                                   Combine combine) {
  using Node = CarryNode<T, State, Carrier>;
  bool is_ready = Node(carry, first + T::lane() * Each).try_read(total);
  KERF_FOR (i, Each - 1) {
    // Reading the last one again, instead of nothing, lets all loads fly together.
    const int node = T::lane() * Each + i + 1;
    Partial<State> next;
    const bool has_next = Node(carry, first + minimum(node, count - 1)).try_read(next);
    const bool counts = node < count;
    total = {pick(counts, pick(next.has_head, next.state, combine(total.state, next.state)), total.state),
             total.has_head || (counts && next.has_head)};
    if (counts) is_ready = next.has_head || (is_ready && has_next);
  }
  return is_ready;
}

/// Combines `count` nodes from `first` on, waiting only for those back to the nearest head.
template <class T, class State, class Carrier, class Combine>
KERF_INLINE Partial<State> combine_siblings(Carrier carry, i64 first, int count, State identity,
                                            Combine combine) {
  constexpr int each = Carrier::fan_out / T::lanes;
  Partial<State> sibling{identity, false};
  bool is_missing = T::lane() * each < count;
  u32 heads;
  int nearest;
  for (;; wait_a_moment()) {
    if (is_missing) is_missing = !try_read_siblings<T, each>(sibling, carry, first, count, combine);
    heads = ballot(sibling.has_head);
    nearest = heads ? highest_bit(heads) / T::stride : 0;
    if (ballot(is_missing) >> nearest * T::stride == 0) break;
  }
  const State total = scan_lanes<T, false>(sibling.state, T::lane() - nearest, combine);
  return {state_of_lane(total, T::warp_lane((count - 1) / each)), heads != 0};
}

/// One whole warp calls this with the tile's total. If `wanted`, it gives the total of the earlier
/// tiles back to the nearest head; for the first tile that is the identity.
template <class T, class State, class Carrier, class Combine>
KERF_INLINE State exchange_carry(Carrier carry, Partial<State> own, bool wanted, State identity,
                                 Combine combine) {
  using Node = CarryNode<T, State, Carrier>;
  constexpr u32 fan_out = Carrier::fan_out;
  // Nothing reads the last tile's total, so it has no node.
  const u32 leaves = carry.steps - 1;
  // A tile with a head is all that later tiles see of the groups that it ends, so it publishes at once.
  i64 level = 0;
  KERF_ROLLED for (u32 node = carry.step, nodes = leaves; node < nodes;
                   level += nodes, node /= fan_out, nodes /= fan_out) {
    if (T::lane() == 0) Node(carry, level + node).write(own.state, own.has_head);
    if (!own.has_head || node % fan_out != fan_out - 1) break;
  }

  Partial<State> prefix{identity, false};
  bool is_empty = true;
  bool publishes = !own.has_head && carry.step < leaves;
  level = 0;
  KERF_ROLLED for (u32 node = carry.step, nodes = leaves; node > 0; node /= fan_out, nodes /= fan_out) {
    const u32 place = node % fan_out;
    publishes = publishes && place == fan_out - 1;
    if (!publishes && (!wanted || prefix.has_head)) break;
    if (place > 0 && !prefix.has_head) {
      const Partial<State> siblings =
          combine_siblings<T>(carry, level + node - place, place, identity, combine);
      prefix = {pick(is_empty, siblings.state, combine(siblings.state, prefix.state)), siblings.has_head};
      is_empty = false;
    }
    level += nodes;
    if (publishes && T::lane() == 0)
      Node(carry, level + node / fan_out).write(combine(prefix.state, own.state), prefix.has_head);
  }
  return prefix.state;
}

}  // namespace kerf
