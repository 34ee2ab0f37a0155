// `FunctionOptions::plan`: a bundle that is trusted for what it holds, never for its age.
#pragma once
#include "dsl/ir/graph_data.hpp"
#include "kerf/program.hpp"

namespace kerf::runtime {

/// From the file if that holds this graph, these options and code for this device. Otherwise the program is
/// built and the file replaced, unless it is no bundle at all.
Program load_or_build(const std::filesystem::path& plan, const dsl::GraphRef&, Device, const Options&);

}  // namespace kerf::runtime
