// Whether work that overwrites a buffer reads only the elements that the reading thread overwrites.
#pragma once
#include "codegen/ir/context.hpp"
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

/// The stores to the buffer `next` are to go to `old`, which has the same shape.
struct Replacing {
  int old;
  int next;
};

/// For the stores of one piece, whose thread loads all that it needs before it stores.
bool reads_only_own(const Context&, const std::vector<Store>&, Replacing);

/// This relies on a row group having read an element for the last time when it stores at that position.
/// `is_sole_writer` says that nothing else stores to `next`.
bool reads_only_own(const Context&, const Group&, Replacing, bool is_sole_writer);

}  // namespace kerf::codegen
