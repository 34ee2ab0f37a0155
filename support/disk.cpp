#include "support/disk.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <llvm/ADT/ScopeExit.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "support/text.hpp"

namespace kerf {
namespace fs = std::filesystem;
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void cannot(std::string_view verb, const fs::path& path, std::string_view why) {
  throw FileError(fmt::format("cannot {} {}: {}", verb, quote(path.string()), why));
}

std::error_code write_and_close(int descriptor, std::string_view bytes, bool waits_for_disk) {
  std::error_code error;
  while (!bytes.empty() && !error) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      error = last_error();
    }
  }
  if (waits_for_disk && !error && ::fsync(descriptor) != 0 && errno != EINVAL) error = last_error();
  return ::close(descriptor) != 0 && !error ? last_error() : error;
}

struct Manner {
  mode_t mode;
  /// Whether the mode holds against the umask.
  bool is_exact = false;
  bool waits_for_disk = false;
};

std::error_code write_by_rename(const fs::path& path, std::string_view bytes, Manner manner) {
  constexpr std::size_t longest_stem = 200;  // Most file systems allow names of 255 bytes.
  std::random_device random;
  const fs::path draft =
      path.parent_path() / fmt::format("{}{}{}{}", path.filename().string().substr(0, longest_stem),
                                       draft_mark, random(), random());
  const int descriptor = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, manner.mode);
  if (descriptor < 0) return last_error();
  if (manner.is_exact) ::fchmod(descriptor, manner.mode);
  std::error_code error = write_and_close(descriptor, bytes, manner.waits_for_disk);
  if (!error) fs::rename(draft, path, error);
  if (error) ::unlink(draft.c_str());
  return error;
}

/// Also where the last link leads to no file yet.
fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code no_link;
  for (int i = 0; i < most_links; ++i) {
    const fs::path target = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

std::string load_file(const fs::path& path, std::size_t max_bytes) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) cannot("read", path, last_error().message());
  const auto closer = llvm::make_scope_exit([&] { ::close(descriptor); });
  const auto check_size = [&](std::size_t size) {
    if (size > max_bytes)
      cannot("read", path, fmt::format("it is larger than the limit of {} bytes", max_bytes));
  };
  struct stat facts{};
  if (::fstat(descriptor, &facts) != 0) cannot("read", path, last_error().message());
  if (S_ISCHR(facts.st_mode) || S_ISBLK(facts.st_mode)) cannot("read", path, "it is a device, not a file");
  check_size(facts.st_size);
  // One byte more than a file's size lets the second read find its end.
  std::string bytes(facts.st_size + 1, '\0');
  std::size_t filled = 0;
  while (const ssize_t count = ::read(descriptor, bytes.data() + filled, bytes.size() - filled)) {
    if (count < 0 && errno != EINTR) cannot("read", path, last_error().message());
    if (count > 0) check_size(filled += count);
    if (filled == bytes.size()) bytes.resize(std::min(2 * filled, max_bytes) + 1);
  }
  bytes.resize(filled);
  return bytes;
}

void replace_file(const fs::path& path, std::string_view bytes) {
  if (const auto error = write_by_rename(path, bytes, {.mode = 0644})) cannot("write", path, error.message());
}

void save_file(const fs::path& path, std::string_view bytes) {
  struct stat old{};
  std::error_code error;
  if (::stat(path.c_str(), &old) != 0) {
    error = errno == ENOENT
                ? write_by_rename(behind_links(path), bytes, {.mode = 0666, .waits_for_disk = true})
                : last_error();
  } else if (S_ISREG(old.st_mode)) {
    // A rename would replace even a file that is protected from writing.
    error = ::access(path.c_str(), W_OK) == 0
                ? write_by_rename(behind_links(path), bytes,
                                  {.mode = old.st_mode & 0777, .is_exact = true, .waits_for_disk = true})
                : last_error();
  } else {
    const int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    error = descriptor < 0 ? last_error() : write_and_close(descriptor, bytes, false);
  }
  if (error) cannot("write", path, error.message());
}

void throw_in_context(std::string_view context, const Error& error) {
  throw FileError(fmt::format("{}: {}", context, error.what()));
}

}  // namespace kerf
