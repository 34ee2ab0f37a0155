// The launches that select the best of each segment. `segment_select.cuh` has the method.
#pragma once
#include "codegen/ir/memory.hpp"
#include "codegen/request.hpp"

namespace kerf::codegen {

struct SortStep;

struct SelectStep {
  const dsl::Node* select;
  DType key;
  DType label;
  /// A power of two that k does not exceed.
  std::int64_t capacity;
  /// A thread holds so many runs of four elements.
  int runs;
  /// For each row.
  Dim spans;
  // Buffers. The step that selects within spans has no result.
  int pieces;
  int result = -1;
};

/// Whether a `top_k` that takes k of each segment is better off selecting them than sorting all.
bool selects_in_segments(const dsl::Node& top_k, const Request&);

/// The steps, from level `first` on, of a `least_in_segments` whose operands are in memory.
std::vector<SortStep> plan_segment_selection(const dsl::Node&, int result, int first, const Request&,
                                             Memory&);

}  // namespace kerf::codegen
