// The numbers that steer layouts. Each follows from the registers, the bytes in flight or the cache lines of
// an H100.
#pragma once
#include <cstdint>

namespace kerf::codegen {

struct Policy {
  /// A smaller job takes little more than its launches, so it gets no kernels for special sizes.
  std::int64_t large_job_elements = 1 << 20;
  /// Holding a row that is read once only costs registers, and code that is too long for its cache.
  double slowness_if_read_once = 1.3;

  /// Kernels compile side by side, and the groups of one do not.
  struct Launch {
    std::int64_t most_groups = 4;
    /// The slots of all stages of its tile groups.
    std::int64_t most_tile_slots = 96;
    /// More totals of whole tensors than this become one reduction.
    std::int64_t most_separate_totals = 12;
  } launch;

  /// For totals that are taken in two steps.
  struct Chunks {
    std::int64_t fewest_elements = 1 << 22;
    /// A softmax takes chunks along rows that no cluster holds and that are too few for loops.
    std::int64_t shortest_row = (1 << 18) + 1;
    std::int64_t most_rows = 64;
    std::int64_t row_chunk = 4096;
    /// The same for columns.
    std::int64_t shortest_column = 1 << 14;
    std::int64_t most_columns = 4096;
    /// The chunks of a column are as long as this, if that leaves `fewest` of them.
    std::int64_t column_chunk = 256;
    std::int64_t fewest = 32;
  } chunks;

  struct Map {
    /// What each thread should have in flight.
    std::int64_t bytes_in_flight = 32;
    /// From here on, the two ends of a row that is not aligned cost little beside the rest.
    std::int64_t long_row_bytes = 1024;
    /// The fewest vectors in a row that is peeled for want of any better way.
    std::int64_t shortest_peeled = 4;
    /// Where rows share the divisions of a column: how many there must be, and the bytes that a thread takes
    /// of each.
    std::int64_t fewest_sharing_rows = 16;
    std::int64_t sharing_bytes = 4;
    /// Lanes trade what they store if each holds several neighbouring vectors, up to this many.
    std::int64_t most_staged_vectors = 4;
    /// A transposition's tile, and the bytes of its side along the input's rows.
    int tile_elements = 4096;
    int tile_row_bytes = 256;
    /// A smaller matrix would leave most of its block idle, and the cache transposes it as well.
    std::int64_t smallest_tiled_bytes = 2048;
    /// So would one that fills less than this fraction of what was planned.
    std::int64_t emptiest_tile = 6;
  } map;

  struct Row {
    /// The registers that a thread spends on its elements. Two 16-bit elements count as two.
    std::int64_t registers = 32;
    /// The threads that an SM should hold with those.
    int resident_threads = 1024;
    /// The registers where a thread holds whole columns, or parts of them.
    std::int64_t column_registers = 64;
    /// The instructions of a load or store there, with its address and its test.
    double access_instructions = 4;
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
    /// A leaner layout is taken if it needs at most this share of the usual one's time, gives a thread at
    /// most so many slots and registers, and leaves so many threads in all.
    double lean_enough = 0.9;
    int most_lean_slots = 40;
    std::int64_t most_lean_registers = 128;
    std::int64_t fewest_lean_threads = 1 << 17;
    /// What twice the usual registers add to the time of its arithmetic.
    double slowness_of_crowding = 0.1;
  } row;

  struct Cluster {
    std::int64_t longest_row = 1 << 18;
    int threads = 128;
    /// What a thread holds of the row. More makes a larger block, up to `most_threads`.
    std::int64_t bytes_held = 128;
    int most_threads = 512;
    /// While one block waits for its peers, the others of its SM keep memory busy.
    int resident_threads = 768;
    /// Its time as a multiple of a copy's, the same where a block holds over `roomy_bytes` and so fills its
    /// SM, and a factor for rows that have no vectors.
    double slowness = 1.05;
    double slowness_if_alone = 1.4;
    std::int64_t roomy_bytes = 80 << 10;
    double slowness_without_vectors = 2;
    /// The seconds that it takes beyond a plain launch, to start its blocks and have them meet.
    double start_time = 2.5e-6;
  } cluster;

  struct Loop {
    /// What a thread loads in each step.
    std::int64_t step_bytes = 64;
    /// The most for one step of all walks together, along segments that are usually shorter than
    /// `long_segment`.
    std::int64_t step_instructions = 2048;
    std::int64_t long_segment = 256;
    int most_threads = 512;
    /// The threads that keep memory busy if each loads a step ahead.
    std::int64_t busy_threads = 1 << 15;
    /// The columns that give so many threads a vector each.
    std::int64_t busy_columns = 1 << 18;
    /// Segments end at different times, so they need more.
    std::int64_t busy_segment_threads = 1 << 19;
    /// With fewer blocks than this, long rows are better cut into tiles.
    std::int64_t fewest_blocks = 24;
    /// If no profile says, segments get kernels for two lengths. Their mean in a run is compared with a
    /// third.
    std::int64_t guessed_segment = 32;
    std::int64_t guessed_long_segment = 512;
    std::int64_t least_long_segment = 128;
    /// A segment gets one thread for this many of the usual segment's elements.
    std::int64_t segment_share = 4;
    /// A warp takes several segments for each of its teams only where that leaves this many warps.
    std::int64_t fewest_warps = 4096;
    /// And only where they read at most this in one round. Neighbours share cache lines, which L2 must keep
    /// until the last round.
    std::int64_t dealt_bytes = 512;
    /// A segment that would take its team more steps than this goes to a whole block.
    std::int64_t most_team_steps = 32;
    /// A segment is no giant if it is no longer than this, and takes its block no more steps than that.
    std::int64_t always_owned = 1 << 14;
    std::int64_t always_owned_steps = 24;
    /// For giants: the pieces that all elements would make, a block's threads, the most slots of each, and
    /// the blocks for an SM.
    std::int64_t giant_shares = 1024;
    int giant_threads = 256;
    int most_giant_slots = 8;
    int giant_blocks = 4;
    /// A piece of a giant reads at least this many times the bytes that it takes in the workspace.
    std::int64_t piece_ratio = 128;
    /// The most lanes for a short segment. In buffers with room to spare, segments are far shorter than they
    /// seem, which a whole warp would pay for.
    int most_segment_lanes = 16;
    /// The words of state in a thread's run, where it scans along a middle axis.
    std::int64_t run_words = 32;
    /// The channels of a thread where neighbouring channels are summed.
    std::int64_t subrow_channels = 4;
    /// The time of one walk as a multiple of a copy's: along rows, along segments, and a factor for columns
    /// that need a cluster.
    double slowness = 1.12;
    double slowness_of_segments = 1.2;
    double slowness_of_few_strips = 1.15;
    /// Beside its own, a narrow segment takes the time of so many positions.
    double positions_lost = 12;
    /// The steps by which the last segment is expected to outlast the others.
    double straggling_steps = 12;
  } loop;

  struct Window {
    /// Where segments are usually longer, too few fit a window to fill it.
    std::int64_t longest_usual = 512;
    /// About how many usual segments a window holds. One of them is wasted at its end.
    std::int64_t segments = 16;
    int most_threads = 256;
    /// The registers that a thread spends on its elements, and the most that it holds.
    std::int64_t registers = 32;
    int longest_run = 16;
    /// A team takes up to so many windows in turn, since its last is partly empty, if that leaves enough
    /// threads.
    std::int64_t most_turns = 4;
    std::int64_t fewest_threads = 1 << 18;
    /// Its time as a multiple of a copy's, and the same where it gathers or scatters.
    double slowness = 1.2;
    double slowness_of_lookups = 2.5;
    /// What each word of its stages' states adds.
    double slowness_per_word = 0.04;
  } window;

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
    /// Tiles that only look segments up are halved until they have this many threads in all.
    std::int64_t lookup_threads = 1 << 18;
    /// For a compaction: the elements of a thread, at most 32, and the threads of an SM.
    int counted_slots = 32;
    int resident_counting_threads = 768;
    /// How far ahead a tile prefetches: enough to cover the latency of memory, and little beside the cache.
    std::int64_t bytes_ahead = 4 << 20;
    /// Its time as a multiple of a copy's: at best, with several rows, with the ids of segments, and with
    /// their totals.
    double slowness = 1.15;
    double slowness_of_rows = 1.4;
    double slowness_of_lookups = 1.9;
    double slowness_of_totals = 2.4;
    /// What is added: for each further batch, for each further channel of a narrow scan, and in a wide tile
    /// for each word of carry beside a byte of elements, and for the ids of segments.
    double slowness_per_channel = 0.25;
    double slowness_per_batch = 0.25;
    double slowness_per_carry = 1.3;
    double wide_lookups = 1.5;
  } tile;

  struct Sort {
    /// The blocks that an SM holds. Each of a radix sort reads the counts of all others.
    int merging_blocks = 4;
    int radix_blocks = 2;
    /// From this many keys on, a radix sort has enough tiles to double their size.
    std::int64_t fewest_for_large_tiles = 1 << 22;
    /// A top-k selects within segments of at least this usual length, and sorts shorter ones.
    std::int64_t shortest_selected = 128;
    /// For a selection: a block's threads where segments are long and many, the runs of four that a thread
    /// holds, and the most blocks that share a giant segment.
    int selecting_threads = 256;
    int selected_runs = 4;
    int most_spans = 512;
  } sort;
};

/// With `is_tiny`, small inputs take the paths that large ones take otherwise.
const Policy& policy_for(bool is_tiny);

}  // namespace kerf::codegen
