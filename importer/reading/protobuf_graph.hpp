// Reads the nodes of a model into one list. A call of one of the model's functions gives way to its body, and
// the branches of an If join the list under names of their own.
#pragma once
#include "importer/model.hpp"
#include "importer/reading/storage.hpp"

namespace onnx {
class ModelProto;
}

namespace kerf::importer {

/// All of a model but its inputs, with the nodes in the file's order. Its tensors are read only once its
/// operators are known to be kerf's.
Model read_graph(const onnx::ModelProto&, const DataFolder& folder);

}  // namespace kerf::importer
