// Whole files, and their checksums.
#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerf {

/// 64 hexadecimal digits.
std::string sha256(std::string_view bytes);

/// Against damage, not forgery, and fast enough to check a whole bundle before its first call.
std::string checksum(std::string_view bytes);
inline constexpr std::size_t checksum_size = 16;

/// Nothing if it is no regular file that can be read.
std::optional<std::string> read_file(const std::filesystem::path&);
/// Missing folders along the path are made private to the user. Throws a FileError.
void make_private_folder(const std::filesystem::path&);
/// `replace_file`, in a folder that is made if it is missing.
void publish_file(const std::filesystem::path&, std::string_view bytes);

/// The variable's value, or nothing if it is unset or empty.
std::optional<std::string> environment(const char* name);
/// Its parts between colons, but for empty ones.
std::vector<std::string> environment_list(const char* name);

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

}  // namespace kerf
