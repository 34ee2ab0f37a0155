#include "runtime/cache/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>
#include <utility>

#include "runtime/cache/kernel_cache.hpp"
#include "runtime/warnings.hpp"
#include "support/disk.hpp"
#include "support/files.hpp"
#include "support/fork.hpp"
#include "support/text.hpp"

namespace kerf {
namespace fs = std::filesystem;
namespace runtime {
namespace {

constexpr std::size_t key_size = 64;
constexpr std::string_view extension = ".kernel";
/// A draft this old was left by a process that died.
constexpr std::chrono::hours longest_write{1};

// ---- settings ----

fs::path default_folder() {
  if (const auto folder = environment("KERF_CACHE_DIR")) return *folder;
  if (const auto caches = environment("XDG_CACHE_HOME")) return fs::path(*caches) / "kerf";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache" / "kerf";
  return {};
}

std::vector<fs::path> default_layers() {
  const std::vector<std::string> folders = environment_list("KERF_READ_ONLY_CACHES");
  return {folders.begin(), folders.end()};
}

std::uint64_t default_limit() {
  const std::string text = environment("KERF_CACHE_LIMIT").value_or("1G");
  if (const auto bytes = parse_byte_count(text); bytes > 0U) return *bytes;
  throw ArgumentError(fmt::format(
      "KERF_CACHE_LIMIT is {}, but must be a positive size such as 1000000, 500M or 2G", quote(text)));
}

// ---- the folder ----

fs::path entry_path(const fs::path& folder, const std::string& key) {
  return folder / (key + std::string(extension));
}

enum class FileKind { entry, draft, foreign };

FileKind kind_of(std::string_view name) {
  const std::size_t mark = name.find(draft_mark);
  const std::string_view final_name = name.substr(0, mark);
  const bool is_kernel = final_name.find_first_not_of("0123456789abcdef") == key_size &&
                         final_name.substr(key_size) == extension;
  if (mark == std::string_view::npos) return is_kernel ? FileKind::entry : FileKind::foreign;
  return is_kernel || final_name == timings_file_name ? FileKind::draft : FileKind::foreign;
}

/// The last used first. Files that another process removes meanwhile are left out.
std::vector<CacheEntry> scan(const fs::path& folder, FileKind kind) {
  std::vector<CacheEntry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    if (kind_of(file->path().filename().native()) != kind) continue;
    std::error_code no_size;
    std::error_code no_time;
    CacheEntry entry{file->path(), file->file_size(no_size), file->last_write_time(no_time)};
    if (!no_size && !no_time) entries.push_back(std::move(entry));
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw FileError(fmt::format("cannot read the cache {}: {}", quote(folder.string()), error.message()));
  std::ranges::sort(entries, [](const CacheEntry& a, const CacheEntry& b) {
    return std::tie(b.last_used, a.file) < std::tie(a.last_used, b.file);
  });
  return entries;
}

void remove_file(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  if (error) throw FileError(fmt::format("cannot remove {}: {}", quote(file.string()), error.message()));
}

std::uint64_t bytes_of(const std::vector<CacheEntry>& entries) {
  std::uint64_t bytes = 0;
  for (const CacheEntry& entry : entries) bytes += entry.bytes;
  return bytes;
}

/// Takes files out of `entries` and off the disk, and gives them.
std::vector<CacheEntry> remove_oldest(std::vector<CacheEntry>& entries, std::uint64_t keep_bytes) {
  std::vector<CacheEntry> removed;
  for (std::uint64_t bytes = bytes_of(entries); !entries.empty() && (bytes > keep_bytes || keep_bytes == 0);
       entries.pop_back()) {
    remove_file(entries.back().file);
    bytes -= removed.emplace_back(entries.back()).bytes;
  }
  return removed;
}

void remove_stale_drafts(const fs::path& folder) {
  for (const CacheEntry& draft : scan(folder, FileKind::draft)) {
    if (draft.last_used < fs::file_time_type::clock::now() - longest_write) remove_file(draft.file);
  }
}

/// What this process remembers of each folder that it writes.
struct Folders {
  struct Memory {
    /// At the last scan, and written since.
    std::optional<std::uint64_t> scanned_bytes;
    std::uint64_t written_bytes = 0;
    bool has_warned = false;
  };
  std::mutex mutex;
  std::map<fs::path, Memory> by_path;
};

Folders& folders() {
  static auto* const instance = new Folders;
  return *instance;
}

/// A scan costs more than a write, so it is repeated only at the limit, or once others may have added much.
void keep_within_limit(const Cache& cache, std::uint64_t added_bytes) {
  const std::uint64_t limit = cache.limit_bytes();
  const std::uint64_t slack = limit / 16;
  const NoFork scanning;
  const std::lock_guard lock(folders().mutex);
  Folders::Memory& memory = folders().by_path[cache.folder()];
  memory.written_bytes += added_bytes;
  if (memory.scanned_bytes && *memory.scanned_bytes + memory.written_bytes <= limit &&
      memory.written_bytes <= slack)
    return;
  if (!memory.scanned_bytes) remove_stale_drafts(cache.folder());
  std::vector<CacheEntry> entries = cache.list();
  if (bytes_of(entries) > limit) remove_oldest(entries, limit - slack);
  memory.scanned_bytes = bytes_of(entries);
  memory.written_bytes = 0;
}

}  // namespace

std::optional<std::uint64_t> parse_byte_count(const std::string& text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  int shift = 0;
  for (const std::string_view unit : {"", "K", "M", "G", "T"}) {
    if (error == std::errc() && unit == end && count <= UINT64_MAX >> shift) return count << shift;
    shift += 10;
  }
  return std::nullopt;
}

std::string encode_entry(std::string_view key, std::string_view binary) {
  return fmt::format("{}{}\n{}\n{}", entry_format_line, key, checksum(binary), binary);
}

std::optional<std::string_view> decode_entry(std::string_view key, std::string_view entry) {
  const std::size_t header_size = entry_format_line.size() + key.size() + checksum_size + 2;
  const std::string_view binary = entry.substr(std::min(header_size, entry.size()));
  return encode_entry(key, binary) == entry ? std::optional(binary) : std::nullopt;
}

std::optional<std::string> read_entry(const Cache& cache, const std::string& key) {
  const auto read_from = [&](const fs::path& folder) -> std::optional<std::string> {
    const auto entry = folder.empty() ? std::nullopt : read_file(entry_path(folder, key));
    const auto binary = entry ? decode_entry(key, *entry) : std::nullopt;
    return binary ? std::optional(std::string(*binary)) : std::nullopt;
  };
  if (auto binary = read_from(cache.folder())) {
    // Pruning goes by the time of modification, since many file systems keep none of access.
    ::utimensat(AT_FDCWD, entry_path(cache.folder(), key).c_str(), nullptr, 0);
    return binary;
  }
  for (const fs::path& folder : cache.read_only_folders()) {
    if (auto binary = read_from(folder)) return binary;
  }
  return std::nullopt;
}

void write_entry(const Cache& cache, const std::string& key, std::string_view binary) {
  if (cache.folder().empty()) return;
  try {
    const std::string entry = encode_entry(key, binary);
    publish_file(entry_path(cache.folder(), key), entry);
    keep_within_limit(cache, entry.size());
  } catch (const FileError& error) {
    warn_unwritable(cache, error);
  }
}

void warn_unwritable(const Cache& cache, const FileError& error) {
  std::unique_lock lock(folders().mutex);
  if (std::exchange(folders().by_path[cache.folder()].has_warned, true)) return;
  lock.unlock();
  warn(fmt::format(
      "{}; later processes will do this work again unless KERF_CACHE_DIR names a folder with room",
      error.what()));
}

}  // namespace runtime

using namespace runtime;

Cache::Cache(const Options& options)
    : folder_(options.cache_dir.empty() ? default_folder() : options.cache_dir),
      read_only_folders_(options.read_only_caches.empty() ? default_layers() : options.read_only_caches),
      limit_bytes_(options.cache_limit_bytes > 0 ? options.cache_limit_bytes : default_limit()) {}

std::vector<CacheEntry> Cache::list() const { return scan(folder_, FileKind::entry); }

std::vector<CacheEntry> Cache::verify() const {
  std::vector<CacheEntry> entries = list();
  std::erase_if(entries, [](const CacheEntry& entry) {
    const auto bytes = read_file(entry.file);
    std::error_code ignored;
    return bytes ? decode_entry(entry.file.stem().native(), *bytes).has_value()
                 : !fs::exists(entry.file, ignored);
  });
  return entries;
}

std::vector<CacheEntry> Cache::prune(std::optional<std::uint64_t> keep_bytes) const {
  forget_memory_cache();  // So that this process writes again what it needs again.
  remove_stale_drafts(folder_);
  std::vector<CacheEntry> entries = list();
  return remove_oldest(entries, keep_bytes.value_or(limit_bytes_));
}

std::vector<CacheEntry> Cache::clear() const {
  std::vector<CacheEntry> removed = prune(0);
  if (!folder_.empty()) remove_file(folder_ / timings_file_name);
  return removed;
}

}  // namespace kerf
