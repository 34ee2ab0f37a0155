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

/// Where external data may be.
struct DataFolder {
  /// What locations are relative to. If it is empty, there may be no external data.
  std::filesystem::path path;
  /// If the model's file is a link, the folder of its target. In the Hugging Face cache a model and its data
  /// are both links into one such folder.
  std::filesystem::path linked = {};
};
/// That of a model or tensor file.
DataFolder data_folder_of(const std::filesystem::path& file);

/// Exactly `size` bytes, from a file that is in or below one of the two folders once all links are followed.
std::string read_external_data(const DataFolder&, const ExternalData&, std::int64_t size);

}  // namespace kerf::importer
