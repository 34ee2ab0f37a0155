// What an emulated kernel asks of the emulator. Both are compiled with this header, so it includes nothing.
#pragma once

namespace kerf {

struct EmulatorHooks {
  int (*thread_index)();
  unsigned (*block_index)();
  /// The block's shared memory: exactly this many bytes, of garbage at first.
  void* (*shared_memory)(unsigned long bytes);
  /// Waits for the whole warp, and gives each lane's word.
  const unsigned* (*exchange)(unsigned word);
  /// Waits for the whole block, and counts the votes.
  int (*barrier)(bool vote);
  /// Waits for all blocks of the cluster.
  void (*cluster_barrier)();
  /// The same place in the shared memory of another block of the cluster.
  void* (*in_peer)(void* shared, int peer);
  /// Lets other blocks run while this one waits for them.
  void (*pause)();
  /// Ends the launch with an error. It does not return.
  void (*fault)(const char* what);
  float (*widen_f16)(unsigned short bits);
  unsigned short (*narrow_to_f16)(float value);
};

}  // namespace kerf
