// The files that a model consists of. All of these throw a FileError.
#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace kerf::importer {

/// A whole model or tensor file. One that protobuf could not hold is refused unread.
std::string read_message_file(const std::filesystem::path&);

struct ExternalData {
  /// Relative to the model's folder.
  std::string location;
  std::int64_t offset = 0;
  /// With none, the data runs to the end of the file.
  std::optional<std::int64_t> length;
};

/// Exactly `size` bytes, from a file that is in or below `folder` and is reached by no symbolic link.
std::string read_external_data(const std::filesystem::path& folder, const ExternalData&, std::int64_t size);

}  // namespace kerf::importer
