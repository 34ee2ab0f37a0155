// Planning a large graph takes longer than loading its kernels, so its plans are cached too.
#pragma once
#include "runtime/program/plans.hpp"

namespace kerf::runtime {

/// What `make_plans` gives. An entry serves only the very build of kerf that wrote it.
Plans cached_plans(const dsl::GraphData&, const std::vector<codegen::Request>&, const Options&);

}  // namespace kerf::runtime
