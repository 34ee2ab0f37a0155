// A row's registers are dealt out for its greatest length, and vectors need a length that they divide. So a
// large job whose row length is a named size gets a second set of kernels, for lengths like its typical one.
#pragma once
#include <optional>

#include "codegen/fuse/fuse.hpp"
#include "codegen/ir/context.hpp"

namespace kerf::codegen {

struct UsualLengths {
  Request request;
  /// 1 for the sizes that `request` covers, and 0 for all others.
  Dim applies = 1;
  /// Those others, in words.
  std::string exceptions = {};
};

/// Nothing if such kernels would be no faster.
std::optional<UsualLengths> usual_lengths(const Context&, const Fusion&);

}  // namespace kerf::codegen
