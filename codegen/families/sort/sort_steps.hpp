// The launches and buffers of the sorts that work through memory.
#pragma once
#include <variant>

#include "codegen/families/select/segment_selection.hpp"

namespace kerf::codegen {

/// The size of their blocks. A radix sort has one thread for each value of a byte.
inline constexpr int sort_threads = 256;

/// For each byte that tells keys apart, one step counts and one moves.
struct RadixStep {
  const dsl::Node* sort;
  bool moves;
  int shift;
  /// How many keys a thread holds at a time.
  int rounds;
  Dim rows;
  Dim length;
  /// The blocks that share a row.
  Dim spans;
  // Buffers, or -1: the first pass has no labels yet, and the last of an order has no more use for the keys.
  int keys;
  int labels;
  int counts;
  int moved_keys = -1;
  int moved_labels = -1;
};

/// One step sorts tiles, and each further one merges their pieces.
struct MergeStep {
  const dsl::Node* sort;
  DType key;
  DType label;
  /// How many elements a thread holds, and how far apart the tiles start.
  int held;
  int stride;
  /// For each row.
  Dim tiles;
  /// The pieces in each run that it merges, or 0 for the step that sorts.
  std::int64_t width = 0;
  /// 0 in the runs whose segments cannot have more pieces than that, else 1.
  Dim needed = 1;
  // Buffers.
  int result;
  int cuts;
  int from = -1;
  int to;
};

struct SortStep {
  int level;
  std::variant<RadixStep, MergeStep, SelectStep> work;
  /// Buffers, or -1.
  std::vector<int> reads;
  std::vector<int> writes;
  /// Segments of the usual length leave it nothing to do, so its bytes do not count.
  bool is_rare = false;
  int threads = sort_threads;
};

inline bool ranks_segments(const dsl::Node& node) {
  return node.op == dsl::Op::merge_sort || node.op == dsl::Op::least_in_segments;
}

// Each gives the steps, from level `first` on, for a sort whose operands are in memory.

/// It gives the result a home.
std::vector<SortStep> plan_radix_sort(const dsl::Node&, int first, const Request&, Memory&);
std::vector<SortStep> plan_merge_sort(const dsl::Node&, int result, int first, const Request&, Memory&);

}  // namespace kerf::codegen
