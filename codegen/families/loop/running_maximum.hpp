// The sum of exp(x - max) that a softmax or logsumexp needs can share a walk with the maximum. Each thread
// takes the largest x that it has seen so far in place of the true one, and scales its sum whenever that
// grows.
#pragma once
#include "codegen/schedule/batches.hpp"

namespace kerf::codegen {

/// If `sum` is such a stage, the expression by which it reads its maximum. Else null.
const Expr* running_maximum_of(const Group&, const std::vector<Batch>&, const Stage& sum);

}  // namespace kerf::codegen
