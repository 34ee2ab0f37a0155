// From protobuf's bytes to plain data. Damage is a FileError, and what kerf lacks is a GraphError.
#pragma once
#include "importer/model.hpp"
#include "importer/reading/storage.hpp"

namespace kerf::importer {

Model parse_model(std::string_view bytes, const DataFolder& folder);
TensorData parse_tensor(std::string_view bytes, const DataFolder& folder);

}  // namespace kerf::importer
