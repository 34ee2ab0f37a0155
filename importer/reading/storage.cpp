#include "importer/reading/storage.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "importer/limits.hpp"
#include "importer/model.hpp"

namespace kerf::importer {
namespace fs = std::filesystem;
namespace {

/// An open file or folder. Errors start with its description.
class File {
 public:
  File(const fs::path& path, int flags, std::string description) : description_(std::move(description)) {
    open(AT_FDCWD, path, flags);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { ::close(descriptor_); }

  [[noreturn]] void refuse(std::string_view why) const {
    throw FileError(fmt::format("{} {}", description_, why));
  }

  /// Becomes this folder's entry. Going one name at a time leaves no moment in which a link could be put in.
  void descend(const fs::path& name) {
    const int folder = descriptor_;
    open(folder, name, O_NOFOLLOW);
    ::close(folder);
  }

  std::int64_t size() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) refuse_by_errno();
    if (!S_ISREG(status.st_mode)) refuse("is not a plain file");
    return status.st_size;
  }

  std::string read(std::int64_t offset, std::int64_t size) const {
    std::string bytes(size, '\0');
    for (std::int64_t done = 0; done < size;) {
      const ssize_t count = ::pread(descriptor_, bytes.data() + done, size - done, offset + done);
      if (count == 0) refuse("became shorter while it was read");
      if (count < 0 && errno != EINTR) refuse_by_errno();
      done += std::max<ssize_t>(count, 0);
    }
    return bytes;
  }

 private:
  [[noreturn]] void refuse_by_errno() const {
    refuse("cannot be read: " + std::generic_category().message(errno));
  }

  void open(int folder, const fs::path& path, int flags) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int opened = ::openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (opened < 0) refuse_by_errno();
    descriptor_ = opened;
  }

  std::string description_;
  int descriptor_ = -1;
};

/// The folder that holds the data, and a path from there that has no link.
std::pair<fs::path, fs::path> locate(const DataFolder& folder, const std::string& text,
                                     const std::string& description) {
  const auto refusal = [&](const std::string& why) { return FileError(description + " " + why); };
  const fs::path location = text;
  if (folder.path.empty()) throw refusal("needs a folder; pass one to OnnxModel::from_bytes");
  if (text.empty() || text.find('\0') != std::string::npos) throw refusal("is not a file name");
  if (location.is_absolute() || std::ranges::count(location, "..") > 0)
    throw refusal("must stay in the model's folder, so its path may not be absolute or hold \"..\"");
  std::error_code error;
  const fs::path target = fs::canonical(folder.path / location, error);
  if (error) throw refusal("cannot be read: " + error.message());
  for (const fs::path& root : {fs::canonical(folder.path, error), folder.linked}) {
    const fs::path path = target.lexically_relative(root);
    if (!path.empty() && *path.begin() != "..") return {root, path};
  }
  throw refusal("is behind a symbolic link that leads out of the model's folder; copy it there instead");
}

}  // namespace

std::string read_message_file(const fs::path& path) {
  const File file(path, 0, "the file");
  const std::int64_t size = file.size();
  if (size > max_file_bytes)
    file.refuse(fmt::format("has {} bytes, and protobuf's limit is 2 GiB; use external data", size));
  return file.read(0, size);
}

DataFolder data_folder_of(const fs::path& file) {
  std::error_code ignored;
  return {file.has_parent_path() ? file.parent_path() : ".", fs::canonical(file, ignored).parent_path()};
}

std::string read_external_data(const DataFolder& folder, const ExternalData& data, std::int64_t size) {
  const std::string description = "the external data " + quote_name(data.location);
  const auto [root, path] = locate(folder, data.location, description);
  File file(root, O_PATH | O_DIRECTORY, description);
  for (const fs::path& name : path) file.descend(name);

  const std::int64_t rest = std::max<std::int64_t>(file.size() - data.offset, 0);
  const std::int64_t length = std::min(data.length.value_or(rest), rest);
  if (length != size || data.length.value_or(size) != size) {
    file.refuse(fmt::format("has {} bytes at offset {}, but the shape needs {}",
                            length == size ? *data.length : length, data.offset, size));
  }
  return file.read(data.offset, size);
}

}  // namespace kerf::importer
