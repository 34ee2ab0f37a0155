// The sizes that deserve kernels of their own. A row's registers are dealt out for its greatest length, a
// team is sized for its typical one, and vectors need a size that they divide.
#pragma once
#include "codegen/schedule/draft.hpp"

namespace kerf::codegen {

struct SpecialSizes {
  Request request;
  /// Holds for the sizes that `request` covers.
  Guard conditions = {};
  /// The same in words.
  std::vector<std::string> descriptions = {};
};

/// The request with likelier values for the sizes that no profile gives: long rows, in tensors that fit a
/// GPU.
Request with_guessed_sizes(const dsl::GraphData&, Request);

/// The narrowest first. Empty if such kernels would be no faster than the draft's.
std::vector<SpecialSizes> special_sizes(const Draft&);

}  // namespace kerf::codegen
