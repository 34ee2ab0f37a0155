// Profiles, bundles, tuning, and the commands around the cache.
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "kerf/bundle.hpp"
#include "shell.hpp"

namespace kerf::test {
namespace {

constexpr const char* two_profiles =
    " --profile=1 --minShapes=x:1 --optShapes=x:300000 --maxShapes=x:1000000"
    " --profile=0 --minShapes=x:1 --optShapes=x:64 --maxShapes=x:128 ";

std::string plan_with(const Shell& shell, const std::string& flags) {
  return shell.ok("kerf explain chain.json " + flags).out;
}

}  // namespace

TEST_CASE("shape flags make profiles, and a missing bound copies its neighbour") {
  const Shell shell;
  check_contains(plan_with(shell, ""), "profile 0 leaves n open");
  check_contains(plan_with(shell, "--shapes=x:7"), "n = 7 (7..7)");
  check_contains(plan_with(shell, "--minShapes=x:2 --optShapes=x:4 --maxShapes=x:8 --shapes=x:3"),
                 "n = 4 (2..8)");
  check_contains(plan_with(shell, "--minShapes=x:2 --maxShapes=x:8"), "n = 8 (2..8)");
  check_contains(shell.read(".err"), "min, opt and max are 2, 8 and 8");
  check_contains(plan_with(shell, "--optShapes=x:4 --maxShapes=x:8"), "n = 4 (4..8)");
  check_contains(plan_with(shell, "--minShapes=x:2"), "n = 2 (2..2)");
  check_contains(plan_with(shell, two_profiles), "profile 0, with figures for n = 64 (1..128)");
  shell.fails("kerf explain chain.json --profile=1 --maxShapes=x:8", 2, "no gap");
  shell.fails("kerf explain chain.json --profile=0 --profile=0", 2, "twice");
  shell.fails("kerf explain chain.json --maxShapes=x:8 --profile=0", 2, "must follow");
  shell.fails("kerf explain chain.json --minShapes=x:9 --maxShapes=x:8", 2, "min");
  shell.fails("kerf run chain.json --minShapes=x:1 --maxShapes=x:8 --shapes=x:9", 2, "outside every profile");
}

TEST_CASE("--useProfile chooses the kernels, and the shapes that nothing else gives") {
  const Shell shell;
  const std::string model = std::string("chain.json") + two_profiles;
  CHECK(shell.output_of(model).size() == 64);
  CHECK(shell.output_of(model + "--useProfile=1").size() == 300000);
  const auto launches = [&](const std::string& flags) {
    shell.ok("kerf run $ONCE --device=emulator --check --exportProfile=p.json --shapes=x:100 " + model +
             flags);
    return shell.json("p.json").array().size() - 1;
  };
  CHECK(launches("") == 1);
  CHECK(launches("--useProfile=1") > 1);
  shell.fails("kerf run --useProfile=2 " + model, 2, "has 2 profiles");
  shell.fails("kerf run --useProfile=0 --shapes=x:200 " + model, 2, "with only profile 0");
}

TEST_CASE("a bundle from precompile runs where nothing may be compiled") {
  const Shell shell;
  const Ended built = shell.ok(
      "kerf precompile scale.json --arch=sm_80,sm_90 --saveEngine=m.kerf "
      "--minShapes=x:1x3 --optShapes=x:4x3 --maxShapes=x:8x3");
  CHECK(built.err.empty());
  CHECK(Bundle::load(shell / "m.kerf").archs() == std::vector<std::string>{"sm_80", "sm_90"});
  check_contains(shell.ok("$GPU env KERF_NO_COMPILE=1 kerf --loadEngine=m.kerf --cacheDir=none $ONCE").out,
                 "Output \"y\": f32 [4, 3]");
  CHECK(shell.output_of("m.kerf --shapes=x:2x3") == shell.output_of("scale.json --shapes=x:2x3"));
  check_contains(shell.ok("kerf explain m.kerf").out, "built for sm_80, sm_90\n");
  shell.ok("kerf precompile m.kerf --arch=sm_90 --saveEngine=again.kerf");
  check_contains(shell.ok("kerf explain again.kerf").out, "n = 4 (1..8)");
  shell.fails("kerf --loadEngine=m.kerf --shapes=x:9x3", 2, "outside every profile");
  shell.fails("kerf --loadEngine=m.kerf --saveEngine=other", 2, "cannot go with a bundle");
  shell.fails("head -c 500 m.kerf >cut; kerf run cut", 1, "cut");
  shell.fails("kerf precompile scale.json", 2, "--arch=");
  shell.fails("kerf precompile scale.json chain.json --arch=sm_90 --saveEngine=b", 2, "one model's bundle");
}

TEST_CASE("run --saveEngine writes a bundle for the GPU, or else one that any GPU takes") {
  const Shell shell;
  check_contains(shell.ok("$GPU kerf run chain.json $ONCE --shapes=x:64 --saveEngine=a").out,
                 "\"a\", for sm_90");
  check_contains(shell.ok("kerf run chain.json --skipInference --shapes=x:64 --saveEngine=b").out,
                 "for sm_75");
  check_contains(shell.ok("$GPU kerf run b $ONCE").out, "Output \"y\": f32 [64]");
}

TEST_CASE("precompile shows its progress on a terminal") {
  const Shell shell;
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
  shell.ok(std::string("kerf precompile chain.json --shapes=x:64 --arch=sm_90 2>") + ptsname(terminal));
  std::string shown(1000, '\0');
  CHECK(read(terminal, shown.data(), shown.size()) > 0);
  close(terminal);
  check_contains(shown, "Compiling [##############################] 2/2");
}

TEST_CASE("--best builds with fast math and tunes, and a timing cache keeps the winners") {
  const Shell shell;
  const std::string build = "kerf precompile chain.json --shapes=x:64 --arch=sm_90 --saveEngine=m ";
  check_contains(shell.ok(build + "--best").err, "nothing is tuned");
  CHECK(Bundle::load(shell / "m").options().fast_math);
  shell.ok("$GPU " + build + "--timingCacheFile=winners");
  CHECK_FALSE(Bundle::load(shell / "m").options().fast_math);
  check_contains(shell.ok("$GPU kerf run chain.json $ONCE --best").err, "needs a size for \"n\"");
  const std::string tuned = shell.read("m");
  CHECK(shell.ok(build + "--timingCacheFile=winners --noBuilderCache").err.empty());
  CHECK(shell.read("m") == tuned);
}

TEST_CASE("precompile fills the cache, which the cache command lists, verifies, prunes and clears") {
  const Shell shell;
  check_contains(shell.ok("kerf precompile scale.json chain.json --set=n:64 --arch=sm_90 --cacheDir=c").out,
                 "4 kernels compiled");
  check_contains(shell.ok("$GPU kerf run chain.json $ONCE --shapes=x:64 --cacheDir=c --verbose").out,
                 "0 kernels compiled in 0.0 s, 2 from the cache");
  check_contains(
      shell.ok("$GPU kerf run chain.json $ONCE --shapes=x:64 --cacheDir=c --verbose --noBuilderCache").out,
      "Cache: 2 kernels compiled");
  const std::string list = shell.ok("echo mine >c/mine; kerf cache list --cacheDir=c").out;
  CHECK(occurrences(list, "\n") == 5);
  check_contains(list, "\"c\" holds 4 kernels");
  check_contains(shell.ok("kerf cache verify --cacheDir=c").out, "No kernel is damaged");
  shell.fails("echo >>$(find c -type f -size +1 | head -1); kerf cache verify --cacheDir=c", 1,
              "damage in 1 kernel");
  check_contains(shell.ok("kerf cache prune --cacheDir=c --maxSize=1G").out, "Removed 0 kernels");
  const std::size_t bytes = std::stoul(list.substr(list.rfind(" of ") + 4));
  check_contains(shell.ok("kerf cache prune --cacheDir=c --maxSize=" + std::to_string(bytes - 1)).out,
                 "holds 3 kernels");
  check_contains(shell.ok("KERF_CACHE_DIR=c kerf cache clear").out, "holds 0 kernels");
  CHECK(shell.read("c/mine") == "mine\n");
  shell.fails("kerf cache prune --maxSize=lots", 2, "such as 500M");
}

TEST_CASE("explain prints the plan, and on request the source and a drawing") {
  const Shell shell;
  const std::string plan = shell.ok("kerf explain chain.json --shapes=x:1000000 --dot=g.dot").out;
  check_contains(plan, "input \"x\": f32 [n]\noutput \"y\": f32 [n]\n");
  CHECK(occurrences(plan, "KERF_KERNEL") == 0);
  const std::string drawing = shell.read("g.dot");
  CHECK(occurrences(drawing, "shape=box") == occurrences(plan, "\nkernel "));
  CHECK(occurrences(drawing, "p0b0 -> ") == 2);
  CHECK(occurrences(drawing, " -> p0b1;") == 1);
  check_contains(shell.ok("kerf explain chain.json --source").out, "KERF_KERNEL");
  shell.ok(std::string("kerf explain chain.json --dot=g.dot") + two_profiles);
  check_contains(shell.read("g.dot"), "subgraph cluster_1");
}

TEST_CASE("explain shows each step of the compiler on request") {
  const Shell shell;
  CHECK(occurrences(shell.ok("kerf explain chain.json").out, "-- after ") == 0);
  const std::string steps = shell.ok("kerf explain chain.json --shapes=x:1000000 --passes").out;
  CHECK(steps.starts_with("-- after building\n%0: f32 [n] = input"));
  check_contains(steps, "-- after specialise\n%0: f32 [1000000] = input");
  check_contains(steps.substr(steps.find("-- after fuse")), "-- after schedule");
}

TEST_CASE("doctor says what it found and where it looked") {
  const Shell shell;
  const std::string found = shell.ok("mkdir c; $GPU kerf doctor --cacheDir=c").out;
  check_contains(found, "Driver: " KERF_MOCK_DRIVER_DIR "/libcuda.so");
  check_contains(found, "GPU 1: Mock GPU, sm_90");
  check_contains(found, "compiles for: sm_75");
  check_contains(found, "Cache: \"c\", writable, with 0 kernels");
  const std::string missing = shell.ok("KERF_NVRTC=/absent/libnvrtc.so kerf doctor").out;
  check_contains(missing, "GPU: none");
  check_contains(missing, "NVRTC: unusable");
  check_contains(missing, "looked for: /absent/libnvrtc.so");
}

}  // namespace kerf::test
