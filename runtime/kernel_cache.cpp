#include "runtime/kernel_cache.hpp"

#include <llvm/Support/Threading.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>

#include "codegen/device_headers.hpp"
#include "kerf/diagnostics.hpp"
#include "runtime/files.hpp"
#include "runtime/warnings.hpp"

namespace kerf::runtime {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view format_line = "kerf kernel 1\n";
constexpr std::size_t checksum_size = 64;
/// Programs hold their own kernels, so this only bounds what is kept for later compiles.
constexpr std::size_t max_memory_bytes = std::size_t{64} << 20;

struct State {
  std::mutex mutex;
  /// By folder and key, so that each folder gets its own copy.
  std::unordered_map<std::string, std::shared_future<Binary>> entries;
  std::size_t bytes = 0;
  std::set<fs::path> warned_of;
  CacheCounters counters;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

std::string key_of(const CompileJob& job) {
  static const std::string skeletons = [] {
    std::string all;
    for (const auto& [name, text] : codegen::device_headers()) all += sha256(name) + sha256(text);
    return sha256(all);
  }();
  return sha256(std::string(format_line) + skeletons + sha256(job.toolchain->identity()) + *job.source);
}

/// The checksum covers the key too, so that an entry under another's name is no hit.
std::string entry_for(const std::string& key, const std::string& binary) {
  return std::string(format_line) + sha256(key + binary) + binary;
}

std::optional<std::string> read_entry(const fs::path& file, const std::string& key) {
  const auto entry = read_file(file);
  if (!entry || entry->size() < format_line.size() + checksum_size) return std::nullopt;
  std::string binary = entry->substr(format_line.size() + checksum_size);
  return entry_for(key, binary) == *entry ? std::optional(std::move(binary)) : std::nullopt;
}

void write_entry(const fs::path& file, const std::string& key, const std::string& binary) {
  try {
    publish_file(file, entry_for(key, binary));
  } catch (const FileError& error) {
    std::unique_lock lock(state().mutex);
    if (!state().warned_of.insert(file.parent_path()).second) return;
    lock.unlock();
    warn(std::string(error.what()) + "; kernels will be compiled again by later processes");
  }
}

Binary read_or_compile(const CompileJob& job, const fs::path& folder, const std::string& key) {
  const fs::path file = folder / (key + ".kernel");
  if (auto binary = folder.empty() ? std::nullopt : read_entry(file, key)) {
    const std::lock_guard lock(state().mutex);
    ++state().counters.disk_hits;
    return std::make_shared<const std::string>(*std::move(binary));
  }
  const auto start = std::chrono::steady_clock::now();
  auto binary = std::make_shared<const std::string>(job.toolchain->compile(*job.source));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (!folder.empty()) write_entry(file, key, *binary);
  const std::lock_guard lock(state().mutex);
  ++state().counters.compiles;
  state().counters.compile_seconds += elapsed.count();
  return binary;
}

Binary obtain(const CompileJob& job, const fs::path& folder) {
  const std::string key = key_of(job);
  const std::string name = (folder / key).string();
  std::promise<Binary> promise;
  std::unique_lock lock(state().mutex);
  if (state().bytes > max_memory_bytes) {
    state().entries.clear();
    state().bytes = 0;
  }
  const auto [entry, is_first] = state().entries.try_emplace(name, promise.get_future());
  const std::shared_future<Binary> result = entry->second;
  state().counters.memory_hits += is_first ? 0 : 1;
  lock.unlock();
  if (!is_first) return result.get();
  try {
    promise.set_value(read_or_compile(job, folder, key));
    lock.lock();
    state().bytes += result.get()->size();
  } catch (...) {
    // Threads that wait for it fail too, but a later call tries again.
    promise.set_exception(std::current_exception());
    lock.lock();
    state().entries.erase(name);
  }
  return result.get();
}

}  // namespace

fs::path resolve_cache_dir(const fs::path& option) {
  if (!option.empty()) return option;
  if (const auto folder = environment("KERF_CACHE_DIR")) return *folder;
  if (const auto caches = environment("XDG_CACHE_HOME")) return fs::path(*caches) / "kerf";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache" / "kerf";
  return {};
}

std::vector<Binary> compile_all(const std::vector<CompileJob>& jobs, const fs::path& cache_dir) {
  const fs::path folder = resolve_cache_dir(cache_dir);
  std::vector<Binary> binaries(jobs.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < jobs.size(); i = next++) binaries[i] = obtain(jobs[i], folder);
  };
  const std::size_t threads =
      std::min<std::size_t>(llvm::hardware_concurrency().compute_thread_count(), jobs.size());
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  return binaries;
}

void forget_memory_cache() {
  const std::lock_guard lock(state().mutex);
  state().entries.clear();
  state().bytes = 0;
}

}  // namespace kerf::runtime

kerf::CacheCounters kerf::cache_counters() {
  const std::lock_guard lock(runtime::state().mutex);
  return runtime::state().counters;
}
