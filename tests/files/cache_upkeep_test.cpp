// Limits, pruning, counters and threads, with a compiler that costs nothing.
#include <atomic>
#include <future>
#include <latch>
#include <thread>

#include "files/samples.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "support/files.hpp"

namespace kerf::test {
namespace {
namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Its binaries are the source, padded to 1000 bytes.
struct Padder : runtime::Toolchain {
  std::string identity() const override { return "padder"; }
  std::string compile(const std::string& source) const override {
    ++compiles;
    std::this_thread::sleep_for(delay);
    if (source == "bad") throw CompileError("refused");
    return source + std::string(1000 - source.size(), ' ');
  }

  std::chrono::milliseconds delay{};
  mutable std::atomic<int> compiles = 0;
};

struct UpkeepFixture {
  void obtain(const std::string& source, const Options& with) const {
    CHECK(runtime::compile_all({{&padder, &source}}, with).at(0)->starts_with(source));
  }
  void obtain(const std::string& source) const { obtain(source, options); }

  bool is_on_disk(const std::string& source) const {
    runtime::forget_memory_cache();
    return message_of([&] { obtain(source, {.cache_dir = options.cache_dir, .no_compile = true}); }).empty();
  }

  void let_a_day_pass() const {
    for (const auto& file : fs::directory_iterator(options.cache_dir))
      fs::last_write_time(file, file.last_write_time() - 24h);
  }

  ScratchFolder scratch;
  Options options{.cache_dir = scratch.path() / "new" / "cache"};
  Padder padder;
};

TEST_CASE_FIXTURE(UpkeepFixture, "new cache folders are private") {
  obtain("a");
  for (const fs::path& folder : {options.cache_dir, options.cache_dir.parent_path()})
    CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
}

TEST_CASE_FIXTURE(UpkeepFixture, "counters tell hits, misses and compile time apart") {
  padder.delay = 20ms;
  const CacheCounters before = cache_counters();
  obtain("a");
  obtain("a");
  CHECK(is_on_disk("a"));
  CHECK_FALSE(is_on_disk("b"));
  const CacheCounters after = cache_counters();
  CHECK(after.memory_hits == before.memory_hits + 1);
  CHECK(after.disk_hits == before.disk_hits + 1);
  CHECK(after.misses == before.misses + 2);
  CHECK(after.compiles == before.compiles + 1);
  CHECK(after.compile_seconds >= before.compile_seconds + 0.02);
}

TEST_CASE_FIXTURE(UpkeepFixture, "threads that want one key compile it once, whatever others may not do") {
  padder.delay = 100ms;
  std::latch ready(8);
  std::vector<std::future<std::string>> errors(8);
  for (std::size_t i = 0; i < errors.size(); ++i) {
    errors[i] = std::async(std::launch::async, [&, i] {
      ready.arrive_and_wait();
      return message_of([&] { obtain("a", {.cache_dir = options.cache_dir, .no_compile = i % 2 == 1}); });
    });
  }
  for (std::size_t i = 0; i < errors.size(); ++i) CHECK((errors[i].get().empty() || i % 2 == 1));
  CHECK(padder.compiles == 1);
}

TEST_CASE_FIXTURE(UpkeepFixture, "a failed compile is not remembered") {
  for (int i = 0; i < 2; ++i) CHECK_REFUSED(obtain("bad"), CompileError, "refused");
  CHECK(padder.compiles == 2);
}

TEST_CASE_FIXTURE(UpkeepFixture, "progress counts every kernel, and may cancel") {
  const std::vector<std::string> sources{"a", "b", "c", "a"};
  std::vector<runtime::CompileJob> jobs;
  jobs.reserve(sources.size());
  for (const std::string& source : sources) jobs.push_back({&padder, &source});
  std::string calls;
  options.progress = [&](std::size_t done, std::size_t total) {
    calls += std::to_string(done) + "/" + std::to_string(total) + " ";
    if (calls.size() > 24) throw std::logic_error("cancelled");
  };
  runtime::compile_all(jobs, options);
  CHECK(calls == "0/4 1/4 2/4 3/4 4/4 ");
  CHECK_REFUSED(runtime::compile_all(jobs, options), std::logic_error, "cancelled");
  CHECK(calls.ends_with("4/4 0/4 1/4 "));
}

TEST_CASE_FIXTURE(UpkeepFixture, "past its limit the cache drops what was used longest ago") {
  options.cache_limit_bytes = 3600;
  for (const char* source : {"a", "b", "c"}) {
    obtain(source);
    let_a_day_pass();
  }
  CHECK(is_on_disk("a"));
  obtain("d");
  CHECK(Cache(options).list().size() == 3);
  CHECK_FALSE(is_on_disk("b"));
  for (const char* source : {"a", "c", "d"}) CHECK(is_on_disk(source));
}

TEST_CASE_FIXTURE(UpkeepFixture, "verify, prune and clear touch only the cache's own files") {
  const Cache cache(options);
  CHECK(cache.clear().empty());
  for (const char* source : {"a", "b", "c"}) obtain(source);
  const fs::path victim = cache.list().at(0).file;
  const fs::path stale_draft = victim.string() + ".draft-1";
  const fs::path live_draft = victim.string() + ".draft-2";
  const fs::path foreign = options.cache_dir / "notes.kernel";
  for (const fs::path& file : {victim, stale_draft, foreign}) publish_file(file, "junk");
  let_a_day_pass();
  publish_file(live_draft, "junk");

  REQUIRE(cache.verify().size() == 1);
  CHECK(cache.verify()[0].file == victim);
  CHECK(cache.prune().empty());
  CHECK_FALSE(fs::exists(stale_draft));
  CHECK(cache.prune(2000).size() == 1);
  CHECK(cache.clear().size() == 2);
  CHECK(fs::exists(live_draft));
  CHECK(fs::exists(foreign));
  obtain("a");
  CHECK(cache.list().size() == 1);
}

TEST_CASE("KERF_CACHE_LIMIT takes a size with a unit") {
  const auto limit_for = [](const char* text) {
    setenv("KERF_CACHE_LIMIT", text, 1);
    return Cache().limit_bytes();
  };
  CHECK(limit_for("12345") == 12345);
  CHECK(limit_for("500M") == 500 << 20);
  for (const char* text : {"0", "-1", "lots", "1.5G", "99999999999T"})
    CHECK_REFUSED(limit_for(text), ArgumentError, "such as 1000000, 500M or 2G");
  CHECK(limit_for("") == 1 << 30);
}

}  // namespace
}  // namespace kerf::test
