// The launches and buffers of a `radix_sort`: for each byte that tells keys apart, one counts and one moves.
#pragma once
#include "codegen/ir/memory.hpp"
#include "codegen/request.hpp"

namespace kerf::codegen {

/// One thread for each value of a byte.
inline constexpr int radix_threads = 256;

struct RadixStep {
  bool moves;
  int shift;
  int level;
  /// How many keys a thread holds at a time.
  int rounds;
  Dim rows;
  Dim length;
  /// The blocks that share a row.
  Dim spans;
  // Buffers, or -1: the first pass has no labels yet, and the last has no more use for the keys.
  int keys;
  int labels;
  int counts;
  int moved_keys = -1;
  int moved_labels = -1;
};

/// The steps, from level `first` on, for a sort whose keys are in memory. It gives the result a home.
std::vector<RadixStep> plan_radix_sort(const dsl::Node&, int first, const Request&, Memory&);

}  // namespace kerf::codegen
