// The kernel cache saves compiles, and no state of it gives a wrong answer.
#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "files/samples.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/process.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "support/files.hpp"

namespace kerf::test {
namespace {
namespace fs = std::filesystem;

/// Compiles with only the disk to help, checks the answer, and says how many kernels were compiled.
std::uint64_t compiles_for(int factor, const fs::path& folder = {}) {
  runtime::forget_memory_cache();
  const std::uint64_t before = cache_counters().compiles;
  check_times(compile(times(factor), kernel_devices().back(), {.cache_dir = folder}), factor);
  return cache_counters().compiles - before;
}

std::vector<fs::path> entries_in(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

std::string cache_variable(const ScratchFolder& folder) { return "KERF_CACHE_DIR=" + folder.path().string(); }

TEST_CASE("child: compiles or not" * doctest::skip()) {
  const Warnings warnings;
  compiles_for(2);
  CHECK(warnings.all().empty());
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
  const Warnings warnings;
  CHECK(precompile(times(2), {"sm_90"}).code_bytes() > 0);
  CHECK(warnings.all().size() == 1);
}

TEST_CASE("child: may not compile" * doctest::skip()) {
  CHECK(compiles_for(2) == 0);
  CHECK_REFUSED(compiles_for(3), CompileError, "KERF_NO_COMPILE forbids compiling");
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
  const std::string intact = read_file(victim).value_or("");
  std::string changed = intact;
  changed[changed.size() / 2] ^= 1;
  const ScratchFolder other;
  compiles_for(3, other.path());
  const std::string swapped = read_file(entries_in(other.path()).at(0)).value_or("");

  for (const std::string& damaged : {std::string(), intact.substr(0, intact.size() / 2), changed, swapped}) {
    publish_file(victim, damaged);
    CHECK(compiles_for(2, folder.path()) == 1);
    CHECK(compiles_for(2, folder.path()) == 0);
  }
}

TEST_CASE("a cache that cannot be written costs one warning") {
  // Permissions would not stop the superuser, but nobody can make a folder inside a file.
  const ScratchFolder folder;
  publish_file(folder.path() / "file", "");
  const Warnings warnings;
  CHECK(compiles_for(2, folder.path() / "file" / "cache") > 0);
  CHECK(compiles_for(3, folder.path() / "file" / "cache") > 0);
  CHECK(warnings.all().size() == 1);
}

TEST_CASE("a full disk costs one warning and leaves no partial entry") {
  const ScratchFolder folder;
  CHECK(Child("child: has a full disk", {cache_variable(folder)}).passes());
  CHECK(entries_in(folder.path()).empty());
}

TEST_CASE("a read-only layer answers, and is never written") {
  const ScratchFolder layer;
  const ScratchFolder own;
  compiles_for(2, layer.path());
  const std::string layers =
      "KERF_READ_ONLY_CACHES=:" + (own.path() / "missing").string() + ":" + layer.path().string();
  const auto old = fs::file_time_type::clock::now() - std::chrono::hours(5);
  for (const fs::path& entry : entries_in(layer.path())) fs::last_write_time(entry, old);
  CHECK(Child("child: may not compile", {cache_variable(own), layers, "KERF_NO_COMPILE=1"}).passes());
  CHECK(fs::is_empty(own.path()));

  compile(times(3), kernel_devices().back(), {.cache_dir = own.path(), .read_only_caches = {layer.path()}});
  CHECK_FALSE(fs::is_empty(own.path()));
  for (const fs::path& entry : entries_in(layer.path()))
    CHECK(fs::last_write_time(entry) < old + std::chrono::hours(1));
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

TEST_CASE("special constants keep their bits and their cache key in a file and a decimal-comma locale") {
  const auto check_constants = [](bool is_saved) {
    Examples e;
    for (const double value : {-inf, not_a_number, -0.0, 1e-45, 1234.5}) {
      e.expect(e.graph.full(f32, {2}, value), filled(f32, {2}, value));
      e.expect(e.graph.constant({value}, {1}), filled(f64, {1}, value));
    }
    e.expect(e.graph.full(i64, {1}, INT64_MIN), HostTensor(i64, {1}, Integers{INT64_MIN}));
    const ScratchFolder folder;
    e.graph.save(folder.path() / "graph.json");
    for (const Device device : all_devices()) {
      const Graph graph = is_saved ? Graph::load(folder.path() / "graph.json") : e.graph;
      for (const auto& [name, tensor] : run(compile(graph, device), {}))
        CHECK(bit_difference(tensor, e.expected.at(name)) == "");
    }
  };
  check_constants(false);
  const std::uint64_t compiles = cache_counters().compiles;
  const DecimalCommaLocale locale;
  check_constants(true);
  CHECK(cache_counters().compiles == compiles);
}

}  // namespace
}  // namespace kerf::test
