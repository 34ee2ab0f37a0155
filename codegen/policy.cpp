#include "codegen/policy.hpp"

namespace kerf::codegen {

const Policy& policy_for(bool is_tiny) {
  static const Policy usual;
  static const Policy tiny{
      .launch = {.most_separate_totals = 1},
      .chunks = {.fewest_elements = 0,
                 .shortest_row = 2048,
                 .row_chunk = 256,
                 .shortest_column = 512,
                 .column_chunk = 32},
      .map = {.long_row_bytes = 128,
              .shortest_peeled = 1,
              .fewest_sharing_rows = 2,
              .tile_elements = 1024,
              .tile_row_bytes = 64,
              .smallest_tiled_bytes = 0},
      .row = {.summed_elements = 16,
              .summed_slots = 4,
              .shortest_peeled = 2,
              .lean_enough = 1,
              .fewest_lean_threads = 64},
      .cluster = {.threads = 32, .bytes_held = 16, .most_threads = 64},
      .loop = {.step_bytes = 16,
               .most_threads = 64,
               .fewest_blocks = 0,
               .fewest_warps = 1,
               .dealt_bytes = 2048,
               .most_team_steps = 4,
               .always_owned = 256,
               .giant_shares = 64,
               .giant_threads = 64,
               .piece_ratio = 4},
      .window = {.segments = 4, .longest_run = 4, .fewest_threads = 32},
      .tile = {},
      .sort = {.shortest_selected = 8, .selecting_threads = 16, .selected_runs = 1, .most_spans = 5}};
  return is_tiny ? tiny : usual;
}

}  // namespace kerf::codegen
