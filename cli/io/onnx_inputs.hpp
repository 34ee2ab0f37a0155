// What the command line fixes of an ONNX model's inputs before it becomes a graph.
#pragma once
#include "cli/io/model.hpp"
#include "kerf/onnx.hpp"

namespace kerf::cli {

/// The constants that the import needs, and every size that no run of the build can change. Only a fixed size
/// of 1 broadcasts, and some operators take only fixed sizes.
OnnxOptions onnx_options(const std::vector<OnnxInput>&, const Model&, const CommandLine&);

}  // namespace kerf::cli
