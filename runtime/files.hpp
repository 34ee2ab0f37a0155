// Whole files, and their checksums.
#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kerf::runtime {

/// 64 hexadecimal digits.
std::string sha256(std::string_view bytes);

std::optional<std::string> read_file(const std::filesystem::path&);
/// Readers see the old file or the whole new one, whenever the process dies. Missing folders are made
/// private to the user. Throws a FileError.
void publish_file(const std::filesystem::path&, std::string_view bytes);

/// The variable's value, or nothing if it is unset or empty.
std::optional<std::string> environment(const char* name);

/// A private folder that is removed with all it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace kerf::runtime
