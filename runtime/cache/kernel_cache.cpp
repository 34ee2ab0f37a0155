#include "runtime/cache/kernel_cache.hpp"

#include <fmt/core.h>
#include <llvm/Support/Threading.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <unordered_map>

#include "codegen/device_headers.hpp"
#include "kerf/diagnostics.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "support/files.hpp"
#include "support/fork.hpp"

namespace kerf::runtime {
namespace {

/// Programs hold their own kernels, so this only bounds what is kept for later compiles.
constexpr std::size_t max_memory_bytes = std::size_t{64} << 20;

struct State {
  std::mutex mutex;
  /// By folder and key, so that each folder gets its own copy. A null binary says that its maker failed.
  std::unordered_map<std::string, std::shared_future<Binary>> entries;
  std::size_t bytes = 0;
  CacheCounters counters;

  void forget_finished() {
    std::erase_if(entries, [](const auto& entry) {
      return entry.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    bytes = 0;
  }
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

void count(std::uint64_t CacheCounters::* counter, double compile_seconds = 0) {
  const std::lock_guard lock(state().mutex);
  ++(state().counters.*counter);
  state().counters.compile_seconds += compile_seconds;
}

std::string key_of(const CompileJob& job) {
  const NoFork identifying;
  static const auto* const skeletons = [] {
    std::string all;
    for (const auto& [name, text] : codegen::device_headers()) all += sha256(name) + sha256(text);
    return new std::string(sha256(all));
  }();
  return sha256(std::string(entry_format_line) + *skeletons + sha256(job.toolchain->identity()) +
                *job.source);
}

struct Obtained {
  Binary binary;
  /// Whether it was compiled just now, and so is not on disk yet.
  bool is_new = false;
};

Obtained read_or_compile(const CompileJob& job, const std::string& key, const Cache& cache,
                         const Options& options) {
  if (auto binary = read_entry(cache, key)) {
    count(&CacheCounters::disk_hits);
    return {std::make_shared<const std::string>(*std::move(binary))};
  }
  count(&CacheCounters::misses);
  require_compiling(options, "a kernel is in no cache");
  const auto start = std::chrono::steady_clock::now();
  auto binary = std::make_shared<const std::string>(job.toolchain->compile(*job.source));
  count(&CacheCounters::compiles,
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return {std::move(binary), true};
}

/// Of all threads that want one kernel, one reads or compiles it, and the others wait for that one.
Obtained obtain_once(const CompileJob& job, const std::string& key, const Cache& cache,
                     const Options& options) {
  const NoFork compiling;
  const std::string name = (cache.folder() / key).string();
  std::unique_lock lock(state().mutex);
  // Another thread's failure may be its own, as when it was forbidden to compile, so a waiter then tries
  // itself.
  while (state().entries.contains(name)) {
    const std::shared_future<Binary> theirs = state().entries.at(name);
    lock.unlock();
    if (theirs.get()) {
      count(&CacheCounters::memory_hits);
      return {theirs.get()};
    }
    lock.lock();
  }
  if (state().bytes > max_memory_bytes) state().forget_finished();
  std::promise<Binary> promise;
  state().entries.emplace(name, promise.get_future());
  lock.unlock();
  try {
    Obtained obtained = read_or_compile(job, key, cache, options);
    lock.lock();
    state().bytes += obtained.binary->size();
    promise.set_value(obtained.binary);
    return obtained;
  } catch (...) {
    lock.lock();
    state().entries.erase(name);
    promise.set_value(nullptr);
    throw;
  }
}

Binary obtain(const CompileJob& job, const Cache& cache, const Options& options) {
  const std::string key = key_of(job);
  const auto [binary, is_new] = obtain_once(job, key, cache, options);
  if (is_new) write_entry(cache, key, *binary);
  return binary;
}

}  // namespace

void require_compiling(const Options& options, std::string_view need) {
  const std::string variable = environment("KERF_NO_COMPILE").value_or("0");
  if (!options.no_compile && (variable == "0" || variable == "false")) return;
  throw CompileError(
      fmt::format("{}, and {} forbids compiling; precompile with this kerf, for this GPU and these options",
                  need, options.no_compile ? "Options::no_compile" : "KERF_NO_COMPILE"));
}

std::vector<Binary> compile_all(const std::vector<CompileJob>& jobs, const Options& options) {
  const Cache cache(options);
  std::vector<Binary> binaries(jobs.size());
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t done = 0;
  std::exception_ptr failure;
  const auto work = [&] {
    for (std::size_t i = next++; i < jobs.size(); i = next++) {
      std::unique_lock lock(mutex, std::defer_lock);
      try {
        binaries[i] = obtain(jobs[i], cache, options);
        lock.lock();
        if (options.progress && !failure) options.progress(++done, jobs.size());
      } catch (...) {
        if (!lock) lock.lock();
        if (!failure) failure = std::current_exception();
        next = jobs.size();
      }
    }
  };
  if (options.progress) options.progress(0, jobs.size());
  const std::size_t threads =
      std::min<std::size_t>(llvm::hardware_concurrency().compute_thread_count(), jobs.size());
  std::vector<std::future<void>> helpers;
  // Where no thread can be started, the deferred policy leaves the work to this one.
  for (std::size_t i = 1; i < threads; ++i)
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  if (failure) std::rethrow_exception(failure);
  return binaries;
}

void forget_memory_cache() {
  const std::lock_guard lock(state().mutex);
  state().forget_finished();
}

}  // namespace kerf::runtime

kerf::CacheCounters kerf::cache_counters() {
  const std::lock_guard lock(runtime::state().mutex);
  return runtime::state().counters;
}
