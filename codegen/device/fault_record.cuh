// Where kernels tell the host of bad data. The host includes this header too, so it includes nothing.
#pragma once

namespace kerf {

/// It lies in memory of the host's that the device can reach, and holds one fault at a time.
struct FaultRecord {
  /// How many faults kernels have noted, and how many of those the host has taken.
  long long noted;
  long long taken;
  /// In the device's own memory, where atomics work: how many faults some thread has begun to note.
  long long* begun;
  /// The tag of the run, and what it found.
  long long run;
  long long message;
  long long numbers[4];
};

/// A tag holds the number of its program above that of its run. Run 0 stands for any run that may be repeated
/// with the same parameters.
constexpr int run_bits = 32;

}  // namespace kerf
