// Compiling ahead of time, with no GPU, into a file.
#include <algorithm>

#include "files/emulated_gpu.hpp"
#include "files/samples.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "runtime/bundle/bundle_file.hpp"
#include "support/disk.hpp"

namespace kerf::test {
namespace {
namespace fs = std::filesystem;
using runtime::join_sections;
using runtime::read_bundle;
using runtime::split_sections;

struct Fixture {
  std::string bytes_of(const Bundle& bundle) const {
    bundle.save(file);
    return load_file(file);
  }
  Bundle load(std::string_view bytes, const Options& site = {}) const {
    save_file(file, bytes);
    return Bundle::load(file, site);
  }

  ScratchFolder folder;
  fs::path file = folder.path() / "model.kerf";
};

/// The same bundle with one text in one section replaced, and a checksum to match.
std::string edited(std::string_view bytes, std::size_t section, std::string_view from, std::string_view to) {
  std::vector<std::string_view> sections = split_sections(bytes);
  std::string text(sections[section]);
  sections[section] = text.replace(text.find(from), from.size(), to);
  return join_sections(sections);
}

TEST_CASE_FIXTURE(Fixture, "precompile fills the cache for each architecture") {
  const Options options{.cache_dir = folder.path()};
  const Bundle bundle = precompile(times(2), {"sm_90", "sm_80"}, options);
  CHECK(bundle.archs() == std::vector<std::string>{"sm_80", "sm_90"});
  check_contains(bundle.explain(), "kernel 1");

  runtime::forget_memory_cache();
  const std::size_t bytes_of_one =
      precompile(times(2), {"sm_80"}, {.cache_dir = folder.path(), .no_compile = true}).code_bytes();
  CHECK(bytes_of_one > 0);
  CHECK(bytes_of_one < bundle.code_bytes());
}

TEST_CASE_FIXTURE(Fixture,
                  "a bundle for every architecture gives programs that outlive it, on every device") {
  const std::vector<std::string> archs = nvrtc_info().archs;
  CHECK(archs.at(0) == "sm_75");
  const std::string bytes = bytes_of(precompile(times(2), archs));
  for (const Device device : all_devices()) {
    std::optional<Bundle> bundle = load(bytes, {.cache_dir = folder.path(), .no_compile = device.is_cuda()});
    CHECK(bundle->archs() == archs);
    const Graph graph = bundle->graph();
    const Program program = bundle->program(device);
    bundle.reset();
    check_times(program, 2);
    check_times(compile(graph, device), 2);
  }
}

TEST_CASE("precompile needs real architectures") {
  CHECK_REFUSED(precompile(times(2), {}), ArgumentError, "at least one architecture");
  CHECK_REFUSED(precompile(times(2), {"hopper"}), ArgumentError, "hopper");
  CHECK_REFUSED(precompile(times(2), {"sm_10"}), CompileError, "cannot compile for sm_10; it knows sm_75");
}

TEST_CASE_FIXTURE(Fixture, "building twice gives the same bytes, as does loading and saving") {
  const std::string bytes =
      bytes_of(precompile(times(2), {"sm_80", "sm_90"}, {.cache_dir = folder.path() / "a"}));
  CHECK(bytes_of(precompile(times(2), {"sm_90", "sm_80", "sm_90"}, {.cache_dir = folder.path() / "b"})) ==
        bytes);
  CHECK(bytes_of(load(bytes)) == bytes);
}

TEST_CASE_FIXTURE(Fixture, "the plans in a file run, with their profiles and checks, and compile nothing") {
  const Bundle built =
      precompile(sample_graph(), {"sm_90"}, {.profiles = {{{"n", 2, 6, 64}}}, .checked = true});
  const Bundle loaded = load(bytes_of(built), {.cache_dir = folder.path(), .no_compile = true});
  CHECK(loaded.explain({.source = true}) == built.explain({.source = true}));
  CHECK(loaded.options().profiles.at(0).at(0).max == 64);
  EmulatedGpu gpu(90);
  gpu.learn(built);
  const Program program = loaded.program(gpu.device());
  check_sample(program);
  Inputs inputs = sample_inputs();
  inputs[2].tensor = vector_of(i32, {0, 4, 2, 6});
  CHECK_REFUSED(run(program, inputs), ArgumentError, "bad offsets in input \"offsets\"");
}

TEST_CASE_FIXTURE(Fixture, "a GPU takes the nearest cubin, else the nearest PTX") {
  const Bundle built = precompile(times(2), {"sm_75", "sm_86", "sm_90"});
  const std::string bytes = bytes_of(built);
  const auto taken_by = [&](int arch, bool no_compile = false) {
    EmulatedGpu gpu(arch);
    gpu.learn(built);
    check_times(load(bytes, {.no_compile = no_compile}).program(gpu.device()), 2);
    return gpu.last_loaded();
  };
  const Warnings warnings;
  CHECK(taken_by(75, true) == "sm_75 cubin");
  CHECK(taken_by(89, true) == "sm_86 cubin");
  CHECK(warnings.all().empty());
  CHECK(taken_by(80) == "sm_75 PTX");
  CHECK(taken_by(130) == "sm_90 PTX");
  CHECK(warnings.all().size() == 2);
  CHECK_REFUSED(taken_by(80, true), CompileError, "would compile its PTX, and Options::no_compile forbids");
  CHECK_REFUSED(taken_by(70), DeviceError,
                "sm_75, sm_86, sm_90, but the GPU needs sm_70; precompile for that too");

  const runtime::BundleData data = read_bundle(bytes);
  CHECK(data.cubins.at(75).at(0)->starts_with("\177ELF"));
  check_contains(*data.ptx.at(75).at(0), ".target sm_75");
}

TEST_CASE("a Jetson's cubin serves no other GPU, and a refused cubin gives way to the next") {
  const Bundle bundle = precompile(times(2), {"sm_80", "sm_86", "sm_87"});
  const auto taken_by = [&](int arch, const std::set<std::string>& refused = {}) {
    EmulatedGpu gpu(arch, refused);
    gpu.learn(bundle);
    check_times(bundle.program(gpu.device()), 2);
    return gpu.last_loaded();
  };
  CHECK(taken_by(87) == "sm_87 cubin");
  CHECK(taken_by(89) == "sm_86 cubin");
  CHECK(taken_by(89, {"sm_86 cubin"}) == "sm_80 cubin");
  CHECK(taken_by(89, {"sm_86 cubin", "sm_80 cubin"}) == "sm_87 PTX");
}

TEST_CASE_FIXTURE(Fixture, "a bundle in memory is its file, and names its NVRTC") {
  const Bundle built = precompile(times(2), {"sm_90"});
  std::vector<std::byte> bytes = built.to_bytes();
  CHECK(std::ranges::equal(bytes, std::as_bytes(std::span<const char>(bytes_of(built)))));
  const Bundle copy = Bundle::from_bytes(bytes, {.no_compile = true});
  CHECK_REFUSED(Bundle::from_bytes(std::span(bytes).first(100)), FileError,
                "from memory: the bundle is damaged: it has 100 bytes");
  CHECK_REFUSED(Bundle::from_bytes({}), FileError, "it is empty");
  std::ranges::fill(bytes, std::byte{0});
  check_times(copy.program(Device::cpu()), 2);
  CHECK(copy.options().no_compile);
  CHECK(copy.to_bytes() == built.to_bytes());
  CHECK(copy.nvrtc_version() == nvrtc_info().version);
}

TEST_CASE("NVRTC's patch number is part of the cache's key") {
  const std::string version = nvrtc_info().version;
  CHECK(std::ranges::count(version, '.') == 2);
  const auto nvrtc = runtime::nvrtc_toolchain(90);
  check_contains(nvrtc->compile(""), "V" + version + "\n");
  check_contains(nvrtc->identity(), version);
}

TEST_CASE_FIXTURE(Fixture, "fast math approximates, but fuses no multiply-add of the graph's") {
  Graph graph;
  const Value x = graph.input("x", f32, {8});
  graph.output("y", (x * x + x) / (x + 3));
  const auto ptx_with = [&](bool fast_math) {
    return *read_bundle(bytes_of(precompile(graph, {"sm_90"}, {.fast_math = fast_math}))).ptx.at(90).at(0);
  };
  check_contains(ptx_with(false), "div.rn.f32");
  check_contains(ptx_with(true), "div.approx");
  CHECK(ptx_with(true).find("fma.") == std::string::npos);
  check_contains(ptx_with(true), "mul.rn.ftz.f32");
}

TEST_CASE_FIXTURE(Fixture, "a damaged or newer bundle names the cause and the cure") {
  const std::string bytes = bytes_of(precompile(times(2), {"sm_90"}));
  CHECK_REFUSED(load(""), FileError, "model.kerf\": the bundle is damaged: it is empty; copy it again");
  CHECK_REFUSED(load(bytes.substr(0, 20)), FileError, "cut short");
  CHECK_REFUSED(load(bytes.substr(0, 1000)), FileError, "it has 1000 bytes, but should have");
  CHECK_REFUSED(load(std::string(bytes).erase(5, 1)), FileError, "line ends were converted");
  CHECK_REFUSED(load("{}"), FileError, "no kerf bundle");
  CHECK_REFUSED(load(join_sections(split_sections(bytes), 2)), FileError,
                "version 2, and this kerf reads version 1; use a newer");
  CHECK_REFUSED(load(edited(bytes, 2, "\"#0\"", "\"#99\"")), FileError, "\"#99\" is no slot of the plan");
  CHECK_REFUSED(load(edited(bytes, 0, "[3, 4]", "[3]")), FileError,
                "its plans have 2 kernels, but sm_90 has 1");
  for (std::size_t at = 0; at < bytes.size(); at += at < 64 ? 1 : 97) {
    std::string changed = bytes;
    changed[at] ^= 4;
    CHECK_THROWS_AS(read_bundle(changed), FileError);
  }
}

TEST_CASE_FIXTURE(Fixture, "plans of another version are rebuilt from the graph, where that is allowed") {
  const Bundle built = precompile(times(2), {"sm_90"}, {.profiles = {{{"n", 1, 2, 3}}}});
  const std::string bytes = edited(edited(bytes_of(built), 0, "\"plan_version\": ", "\"plan_version\": -"), 2,
                                   "{", "another layout");
  EmulatedGpu gpu(90);
  gpu.learn(built);
  const Warnings warnings;
  const Program program = load(bytes).program(gpu.device());
  check_times(program, 2);
  CHECK_REFUSED(run(program, {{"x", counting(f32, {4})}}), ArgumentError, "outside every profile");
  CHECK(warnings.all().size() == 1);

  const Bundle locked = load(bytes, {.cache_dir = folder.path(), .no_compile = true});
  CHECK_REFUSED(locked.program(gpu.device()), CompileError,
                "another version of kerf, so it must be built again");
  check_times(locked.program(Device::cpu()), 2);
  CHECK(locked.explain() == built.explain());
  CHECK(bytes_of(locked) == bytes);
}

TEST_CASE("child: has no NVRTC" * doctest::skip()) {
  check_contains(nvrtc_info().problem, "set KERF_NVRTC");
  CHECK(nvrtc_info().searched == std::vector<std::string>{"/no/nvrtc"});
  CHECK_REFUSED(precompile(times(2), {"sm_90"}), CompileError, "NVRTC 12.4 or later was not found. Install");
}

TEST_CASE("a missing NVRTC names the cure") {
  CHECK(Child("child: has no NVRTC", {"KERF_NVRTC=/no/nvrtc"}).passes());
}

}  // namespace
}  // namespace kerf::test
