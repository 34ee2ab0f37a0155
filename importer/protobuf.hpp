// From protobuf's bytes to plain data. Damage is a FileError, and what kerf lacks is a GraphError.
#pragma once
#include <filesystem>

#include "importer/model.hpp"

namespace kerf::importer {

/// `folder` holds the external data. If it is empty, there may be none.
Model parse_model(std::string_view bytes, const std::filesystem::path& folder);
TensorData parse_tensor(std::string_view bytes, const std::filesystem::path& folder);

}  // namespace kerf::importer
