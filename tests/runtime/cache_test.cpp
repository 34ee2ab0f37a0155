// The kernel cache saves compiles, and no state of it gives a wrong answer.
#include <doctest/doctest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <locale>
#include <thread>

#include "kerf/kerf.hpp"
#include "runtime/files.hpp"
#include "runtime/kernel_cache.hpp"
#include "support/examples.hpp"
#include "support/process.hpp"

namespace kerf::test {
namespace {
namespace fs = std::filesystem;

Graph times(int factor) {
  Graph graph;
  graph.output("y", graph.input("x", f32, {3}) * factor);
  return graph;
}

/// Compiles with only the disk to help, checks the answer, and says how many kernels were compiled.
std::uint64_t compiles_for(int factor, const fs::path& folder = {}) {
  runtime::forget_memory_cache();
  const std::uint64_t before = cache_counters().compiles;
  const Program program = compile(times(factor), kernel_devices().back(), {.cache_dir = folder});
  check_results(run(program, {{"x", counting(f32, {3})}}),
                {{"y", vector_of(f32, {0, 1.0 * factor, 2.0 * factor})}});
  return cache_counters().compiles - before;
}

std::vector<fs::path> entries_in(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

std::string cache_variable(const ScratchFolder& folder) { return "KERF_CACHE_DIR=" + folder.path().string(); }

class WarningCounter {
 public:
  WarningCounter() {
    set_warning_handler([this](std::string_view) { ++count_; });
  }
  WarningCounter(const WarningCounter&) = delete;
  WarningCounter& operator=(const WarningCounter&) = delete;
  ~WarningCounter() { set_warning_handler({}); }

  int count() const { return count_; }

 private:
  std::atomic<int> count_ = 0;
};

TEST_CASE("child: compiles or not" * doctest::skip()) {
  const WarningCounter warnings;
  compiles_for(2);
  CHECK(warnings.count() == 0);
}

TEST_CASE("child: compiles nothing" * doctest::skip()) {
  CHECK(compiles_for(2) == 0);
  CHECK(cache_counters().disk_hits > 0);
}

TEST_CASE("child: has a full disk" * doctest::skip()) {
  // NVRTC, unlike the emulator's compiler, needs no files of its own.
  const rlimit limit{100, 100};
  REQUIRE((std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR));
  REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  const WarningCounter warnings;
  CHECK(precompile(times(2), {"sm_90"}).code_bytes() > 0);
  CHECK(warnings.count() == 1);
}

TEST_CASE("a second process compiles nothing") {
  const ScratchFolder folder;
  CHECK(compiles_for(2, folder.path()) > 0);
  CHECK(Child("child: compiles nothing", {cache_variable(folder)}).passes());
}

TEST_CASE("a second compile in one process is answered from memory") {
  const ScratchFolder folder;
  compiles_for(2, folder.path());
  const CacheCounters before = cache_counters();
  compile(times(2), kernel_devices().back(), {.cache_dir = folder.path()});
  CHECK(cache_counters().memory_hits > before.memory_hits);
  CHECK(cache_counters().disk_hits == before.disk_hits);
  CHECK(cache_counters().compiles == before.compiles);
}

TEST_CASE("graphs that differ in one number share a cache, which may then move") {
  const ScratchFolder folder;
  CHECK(compiles_for(2, folder.path() / "old") > 0);
  CHECK(compiles_for(3, folder.path() / "old") > 0);
  fs::rename(folder.path() / "old", folder.path() / "new");
  CHECK(compiles_for(2, folder.path() / "new") == 0);
  CHECK(compiles_for(3, folder.path() / "new") == 0);
}

TEST_CASE("a damaged entry is compiled again and repaired") {
  const ScratchFolder folder;
  compiles_for(2, folder.path());
  const fs::path victim = entries_in(folder.path()).at(0);
  const std::string intact = runtime::read_file(victim).value_or("");
  std::string changed = intact;
  changed[changed.size() / 2] ^= 1;
  const ScratchFolder other;
  compiles_for(3, other.path());
  const std::string swapped = runtime::read_file(entries_in(other.path()).at(0)).value_or("");

  for (const std::string& damaged : {std::string(), intact.substr(0, intact.size() / 2), changed, swapped}) {
    runtime::publish_file(victim, damaged);
    CHECK(compiles_for(2, folder.path()) == 1);
    CHECK(compiles_for(2, folder.path()) == 0);
  }
}

TEST_CASE("a cache that cannot be written costs one warning") {
  // Permissions would not stop the superuser, but nobody can make a folder inside a file.
  const ScratchFolder folder;
  runtime::publish_file(folder.path() / "file", "");
  const WarningCounter warnings;
  CHECK(compiles_for(2, folder.path() / "file" / "cache") > 0);
  CHECK(compiles_for(3, folder.path() / "file" / "cache") > 0);
  CHECK(warnings.count() == 1);
}

TEST_CASE("a full disk costs one warning and leaves no partial entry") {
  const ScratchFolder folder;
  CHECK(Child("child: has a full disk", {cache_variable(folder)}).passes());
  CHECK(entries_in(folder.path()).empty());
}

TEST_CASE("kerf works with no home folder") {
  CHECK(Child("child: compiles or not", {"KERF_CACHE_DIR=", "HOME", "XDG_CACHE_HOME"}).passes());
}

TEST_CASE("sixteen processes share one cold cache" * doctest::test_suite("large")) {
  const ScratchFolder folder;
  std::vector<Child> children;
  while (children.size() < 16)
    children.emplace_back("child: compiles or not", std::vector{cache_variable(folder)});
  for (const Child& child : children) CHECK(child.passes());
  CHECK(compiles_for(2, folder.path()) == 0);
}

TEST_CASE("a process killed while it fills the cache leaves it usable" * doctest::test_suite("large")) {
  const ScratchFolder folder;
  const ScratchFolder temporaries;
  const Child child("child: compiles or not",
                    {cache_variable(folder), "TMPDIR=" + temporaries.path().string()});
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (fs::is_empty(folder.path()) && std::chrono::steady_clock::now() < deadline)
    std::this_thread::yield();
  child.kill();
  REQUIRE_FALSE(fs::is_empty(folder.path()));
  compiles_for(2, folder.path());
  CHECK(compiles_for(2, folder.path()) == 0);
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

TEST_CASE("special constants keep their bits and their cache key in a decimal-comma locale") {
  const auto check_constants = [] {
    Examples e;
    for (const double value : {-inf, not_a_number, -0.0, 1e-45, 1234.5}) {
      e.expect(e.graph.full(f32, {2}, value), filled(f32, {2}, value));
      e.expect(e.graph.constant({value}, {1}), filled(f64, {1}, value));
    }
    e.expect(e.graph.full(i64, {1}, INT64_MIN), HostTensor(i64, {1}, Integers{INT64_MIN}));
    for (const Device device : all_devices()) {
      for (const auto& [name, tensor] : run(compile(e.graph, device), {}))
        CHECK(bit_difference(tensor, e.expected.at(name)) == "");
    }
  };
  check_constants();
  const std::uint64_t compiles = cache_counters().compiles;
  const std::locale previous = std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
  check_constants();
  std::locale::global(previous);
  CHECK(cache_counters().compiles == compiles);
}

}  // namespace
}  // namespace kerf::test
