// Two bytes of a file can become a hundred in memory, so the entries are counted before protobuf builds them.
#pragma once
#include <string_view>

namespace kerf::importer {

/// Each gives false for bytes that are no protobuf message, and throws a GraphError for one past the limits.
bool passes_model_census(std::string_view bytes);
bool passes_tensor_census(std::string_view bytes);

}  // namespace kerf::importer
