// From a checked model to a graph.
#pragma once
#include "importer/model.hpp"
#include "kerf/onnx.hpp"

namespace kerf::importer {

Graph translate(const Model&, const OnnxOptions&);

}  // namespace kerf::importer
