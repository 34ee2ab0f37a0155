#include "runtime/files.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/SHA256.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "dsl/text.hpp"
#include "kerf/error.hpp"

namespace kerf::runtime {
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_and_close(int descriptor, std::string_view bytes) {
  std::error_code error;
  while (!bytes.empty() && !error) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      error = last_error();
    }
  }
  return ::close(descriptor) != 0 && !error ? last_error() : error;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef({bytes.data(), bytes.size()})),
                     /*LowerCase=*/true);
}

std::optional<std::string> read_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return std::nullopt;
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) return std::nullopt;
  return bytes;
}

void publish_file(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code error;
  if (path.has_parent_path())
    error = llvm::sys::fs::create_directories(path.parent_path().string(), true, llvm::sys::fs::owner_all);
  std::string draft = path.string() + ".draft-XXXXXX";
  const int descriptor = error ? -1 : ::mkstemp(draft.data());
  if (descriptor >= 0) {
    error = write_and_close(descriptor, bytes);
    if (!error) std::filesystem::rename(draft, path, error);
    if (error) ::unlink(draft.c_str());
  } else if (!error) {
    error = last_error();
  }
  if (error) throw FileError(fmt::format("cannot write {}: {}", quote(path.string()), error.message()));
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = environment("TMPDIR").value_or("/tmp") + "/kerf-XXXXXX";
  if (!::mkdtemp(name.data()))
    throw FileError(fmt::format("cannot make the folder {}: {}", quote(name), last_error().message()));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace kerf::runtime
