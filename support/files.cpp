#include "support/files.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/SHA256.h>
#include <llvm/Support/xxhash.h>

#include <cerrno>
#include <cstdlib>

#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf {

std::string sha256(std::string_view bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef({bytes.data(), bytes.size()})),
                     /*LowerCase=*/true);
}

std::string checksum(std::string_view bytes) {
  return fmt::format("{:016x}", llvm::xxHash64(llvm::StringRef(bytes.data(), bytes.size())));
}

std::optional<std::string> read_file(const std::filesystem::path& path) {
  std::error_code ignored;
  try {
    return std::filesystem::is_regular_file(path, ignored) ? std::optional(load_file(path)) : std::nullopt;
  } catch (const FileError&) {
    return std::nullopt;
  }
}

void make_private_folder(const std::filesystem::path& path) {
  if (path.empty()) return;
  if (const auto error = llvm::sys::fs::create_directories(path.string(), true, llvm::sys::fs::owner_all))
    throw FileError(fmt::format("cannot make the folder {}: {}", quote(path.string()), error.message()));
}

void publish_file(const std::filesystem::path& path, std::string_view bytes) {
  make_private_folder(path.parent_path());
  replace_file(path, bytes);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::vector<std::string> environment_list(const char* name) {
  const std::string list = environment(name).value_or("");
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::SplitString(list, parts, ":");
  return {parts.begin(), parts.end()};
}

TemporaryFolder::TemporaryFolder() {
  std::string name = environment("TMPDIR").value_or("/tmp") + "/kerf-XXXXXX";
  if (!::mkdtemp(name.data()))
    throw FileError(
        fmt::format("cannot make the folder {}: {}", quote(name), std::generic_category().message(errno)));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace kerf
