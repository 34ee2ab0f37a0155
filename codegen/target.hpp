// What the planner knows of a GPU. It is not read off the device, so that a plan, and with it the order in
// which floats are combined, is the same on all GPUs of one target and on a machine that has none.
#pragma once
#include <cstdint>
#include <span>

namespace kerf::codegen {

struct Target {
  /// It serves this architecture (90 for sm_90) and all later ones that have no target of their own.
  int first_arch;
  int multiprocessors;
  /// The most blocks that can share their shared memory as a cluster, or 1.
  int cluster_blocks;
  std::int64_t l1_bytes;
  /// The part of L2 that keeps data for one SM.
  std::int64_t l2_bytes;
  /// Bytes for each second that all SMs can move together, and that one can move alone.
  double bandwidth;
  double multiprocessor_bandwidth;
  /// The instructions that all threads together get through in a second.
  double instruction_rate;
  /// Seconds for a launch that depends on the one before, and for a load from memory.
  double launch_time;
  double load_time;
};

/// The oldest first.
std::span<const Target> targets();
/// The emulator, whose architecture is 0, has the newest.
const Target& target_for(int arch);

}  // namespace kerf::codegen
