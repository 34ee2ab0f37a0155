// The numbers that steer layouts. Each follows from the registers, the bytes in flight or the cache lines of
// an H100.
#pragma once
#include <cstdint>

namespace kerf::codegen {

struct Policy {
  /// A smaller job takes little more than its launches, so it gets no kernels for special sizes.
  std::int64_t large_job_elements = 1 << 20;

  struct Map {
    /// What each thread should have in flight.
    std::int64_t bytes_in_flight = 32;
    /// From here on, the two ends of a row that is not aligned cost little beside the rest.
    std::int64_t long_row_bytes = 1024;
    /// A transposition's tile, and the bytes of its side along the input's rows.
    int tile_elements = 4096;
    int tile_row_bytes = 256;
    /// A smaller matrix would leave most of its block idle, and the cache transposes it as well.
    std::int64_t smallest_tiled_bytes = 2048;
  } map;

  struct Row {
    /// The registers that a thread spends on its elements. Two 16-bit elements count as two.
    std::int64_t registers = 32;
    /// The same where a thread holds whole columns, or parts of them.
    std::int64_t column_registers = 64;
    /// Where teams also sum down the columns: the elements that each SM works on, and one thread's share.
    std::int64_t summed_elements = 8192;
    int summed_slots = 16;
    /// With more slots than this, 16-bit elements are unpacked again for each stage.
    int most_unpacked_slots = 32;
    /// A value that several stages need stays in registers if it takes this many instructions.
    std::int64_t least_kept_cost = 2;
    /// The two ends of a peeled row take one element at a time, which a row of this many vectors makes up
    /// for.
    std::int64_t shortest_peeled = 64;
  } row;

  struct Cluster {
    std::int64_t longest_row = 1 << 18;
    int threads = 128;
    /// What a thread holds of the row. More makes a larger block, up to `most_threads`.
    std::int64_t bytes_held = 128;
    int most_threads = 512;
    /// While one block waits for its peers, the others of its SM keep memory busy.
    int resident_threads = 768;
  } cluster;

  struct Loop {
    /// What a thread loads in each step.
    std::int64_t step_bytes = 64;
    int most_threads = 512;
    /// The threads that keep memory busy if each loads a step ahead.
    std::int64_t busy_threads = 1 << 15;
    /// With fewer blocks than this, long rows are better cut into tiles.
    std::int64_t fewest_blocks = 24;
    /// A segment gets one thread for this many of the usual segment's elements.
    std::int64_t segment_share = 4;
    /// A warp takes several segments for each of its teams only where that leaves this many warps.
    std::int64_t fewest_warps = 4096;
    /// And only where they read at most this in one round. Neighbours share cache lines, which L2 must keep
    /// until the last round.
    std::int64_t dealt_bytes = 512;
    /// A segment that would take its team more steps than this goes to a whole block.
    std::int64_t most_team_steps = 32;
    /// One block may own up to this fraction of all elements, or `always_owned` of them. Past that, tiles
    /// run.
    std::int64_t owned_fraction = 64;
    std::int64_t always_owned = 1 << 14;
  } loop;

  struct Tile {
    /// A block's threads, for narrow and for wide tiles. Large carries lead to more, up to `most_threads`.
    int threads = 128;
    int wide_threads = 256;
    int most_threads = 512;
    /// The registers that a thread spends on its elements: in a narrow tile, a wide one, and a narrow one
    /// whose segments are shorter than `short_segment`.
    std::int64_t registers = 64;
    std::int64_t wide_registers = 72;
    std::int64_t registers_if_short = 40;
    std::int64_t short_segment = 128;
    /// The threads that an SM must hold, so that tiles cover each other's waits. A lone stage leaves room for
    /// more.
    int resident_threads = 512;
    int resident_threads_of_one_stage = 640;
    /// How far ahead a tile prefetches: enough to cover the latency of memory, and little beside the cache.
    std::int64_t bytes_ahead = 4 << 20;
  } tile;
};

/// With `is_tiny`, small inputs take the paths that large ones take otherwise.
const Policy& policy_for(bool is_tiny);

}  // namespace kerf::codegen
