#include "runtime/tuning/timings.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "codegen/request.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "support/disk.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view format_name = "kerf timings";
constexpr int version = 1;

/// Locks a file's folder, since the file itself is replaced. It goes on without where the file system has no
/// locks or the holder hangs: at worst another process's new winner is then timed again.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& file)
      : descriptor_(::open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC)) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

 private:
  int descriptor_;
};

std::string winners_text(const Winners& winners) {
  return Json(Json::Object{{"format", format_name},
                           {"version", version},
                           {"winners", Json::Object(winners.begin(), winners.end())}})
      .dump(2);
}

/// Anything but a timing cache is refused, and so never written over.
Winners read_users_file(const fs::path& file) {
  std::error_code ignored;
  const std::string text = fs::exists(file, ignored) ? load_file(file) : "";
  if (text.empty()) return {};
  return reading(
      [&] {
        return quote(file.string()) +
               " is no timing cache that this kerf can read; remove it, or name another";
      },
      [&] { return parse_winners(text); });
}

Winners read_cached(const fs::path& folder) {
  try {
    return folder.empty() ? Winners() : parse_winners(read_file(folder / timings_file_name).value_or(""));
  } catch (const FileError&) {
    return {};
  }
}

/// Adds to `held` the keys that it lacks, and takes its word for the others. Says whether it grew.
bool reconcile(Winners& held, Winners& offered) {
  const std::size_t before = held.size();
  for (auto& [key, variation] : offered) variation = held.emplace(key, variation).first->second;
  return held.size() > before;
}

}  // namespace

Winners parse_winners(std::string_view text) {
  const Json json = Json::parse(text);
  if (json["format"].string() != format_name) throw FileError("its format is " + json["format"].dump());
  if (json["version"].integer() != version) throw FileError("it is of version " + json["version"].dump());
  Winners winners;
  for (const auto& [key, variation] : json["winners"].object())
    winners.emplace(key, static_cast<int>(variation.index(codegen::Request::variations)));
  return winners;
}

Winners known_winners(const Options& options) {
  const Cache cache(options);
  Winners winners = read_users_file(options.tuning->timing_cache);
  winners.merge(read_cached(cache.folder()));
  for (const fs::path& folder : cache.read_only_folders()) winners.merge(read_cached(folder));
  return winners;
}

Winners keep_winners(Winners winners, const Options& options) {
  const fs::path& users_file = options.tuning->timing_cache;
  const Cache cache(options);
  try {
    if (!cache.folder().empty()) {
      make_private_folder(cache.folder());
      const FolderLock lock(cache.folder() / timings_file_name);
      Winners held = read_cached(cache.folder());
      if (reconcile(held, winners)) replace_file(cache.folder() / timings_file_name, winners_text(held));
    }
  } catch (const FileError& error) {
    warn_unwritable(cache, error);
  }
  if (users_file.empty() && cache.folder().empty())
    warn_unwritable(cache, FileError("there is no cache folder in which to keep the winner of tuning"));
  if (users_file.empty()) return winners;
  const FolderLock lock(users_file);
  Winners held = read_users_file(users_file);
  if (reconcile(held, winners)) save_file(users_file, winners_text(held));
  return winners;
}

}  // namespace kerf::runtime
