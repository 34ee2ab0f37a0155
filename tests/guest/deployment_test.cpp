// Bundles, plans and tuning on the way through the driver.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "guest/host.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "harness/warnings.hpp"
#include "runtime/access.hpp"
#include "runtime/bundle/bundle_data.hpp"
#include "support/disk.hpp"

namespace kerf::test {
namespace {

bool is_nvrtc_loaded() {
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  return maps.str().find("libnvrtc") != std::string::npos;
}

void call_function_with_plan(const std::filesystem::path& plan) {
  const Function doubled([](const Value& x) { return x * 2; }, {.batch = {1, 4, 8}, .plan = plan});
  CHECK(doubled(Tensor::empty(f32, {4, 3}, Device::cuda())).shape() == Sizes{4, 3});
}

TEST_CASE("child: has only the driver" * doctest::skip()) {
  const std::filesystem::path folder = std::getenv("SHIPPED");
  const Program program = Bundle::load(folder / "model.kerf").program();
  const Request request(program);
  CHECK(work_in([&] { program.run(request.args, request.launch); }) == launches_of(program, request));
  call_function_with_plan(folder / "plan.kerf");
  CHECK_FALSE(is_nvrtc_loaded());
  CHECK(cache_counters().misses + cache_counters().disk_hits == 0);
}

TEST_CASE("a bundle and a Function's plan run in a process that never loads NVRTC") {
  const ScratchFolder folder;
  precompile(weighted_sum(), {"sm_90"}).save(folder.path() / "model.kerf");
  call_function_with_plan(folder.path() / "plan.kerf");
  CHECK(is_nvrtc_loaded());
  CHECK(Child("child: has only the driver", {"SHIPPED=" + folder.path().string()}).passes());
}

TEST_CASE("no size or scalar inside the profiles compiles again") {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("rows"), graph.dim("n")});
  graph.output("y", cumsum(x, 1) * graph.scalar("gain", f32));
  const Program program =
      compile(graph, {.profiles = {{{"n", 1, 16, 64}}, {{"rows", 1, 1, 50}, {"n", 32, 50000, 100000}}}});
  const CacheCounters before = cache_counters();
  for (const std::int64_t n : {1, 3, 32, 64, 65, 1000, 100000}) {
    for (const std::int64_t rows : {1, 50})
      program({{"x", Tensor::empty(f32, {rows, n}, program.device())}, {"gain", n % 7}});
  }
  CHECK(cache_counters().compiles == before.compiles);
  CHECK(cache_counters().disk_hits == before.disk_hits);
}

TEST_CASE("the driver's age is blamed only where it is the cause") {
  Graph graph;
  graph.output("y", graph.input("x", f32, {7}) - 580);
  const Bundle bundle = precompile(graph, {"sm_80"});
  mock_cuda::fail_next("cuModuleLoadData", CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  CHECK_REFUSED(bundle.program(), DeviceError, "older than the NVRTC that made this PTX: update it");

  const int major = std::stoi(bundle.nvrtc_version());
  mock_cuda::set_version(1000 * (major - 1) + 80);
  CHECK_REFUSED(bundle.program(), DeviceError, "the driver is too old for that");
  CHECK_REFUSED(compile(graph), DeviceError, "update the driver, or set KERF_NVRTC");

  mock_cuda::set_version(1000 * major);
  mock_cuda::fail_next("cuModuleLoadData", CUDA_ERROR_OUT_OF_MEMORY);
  CHECK_THROWS_WITH(bundle.program(), "cuModuleLoadData failed: mock fault (CUDA error 2)");
  mock_cuda::set_version(CUDA_VERSION);
}

TEST_CASE("a cubin that the driver refuses gives way to PTX") {
  Graph graph;
  graph.output("y", graph.input("x", f32, {7}) - 209);
  const Bundle bundle = precompile(graph, {"sm_90"});
  const Warnings warnings;
  mock_cuda::fail_next("cuModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU);
  bundle.program();
  REQUIRE(warnings.all().size() == 1);
  check_contains(warnings.all()[0], "refused the bundle's kernels for sm_90");
}

/// Its only code is PTX that some drivers miscompile. The mark keeps it from being a module that is loaded.
Bundle with_hazardous_ptx(const std::string& mark) {
  runtime::BundleData data = runtime::Access::data(precompile(weighted_sum(), {"sm_80"}));
  const std::string ptx = load_file(in_repository("tests/guest/lost_half.ptx")) + "// " + mark;
  std::ranges::fill(data.ptx.at(80), std::make_shared<const std::string>(ptx));
  return Bundle::from_bytes(
      runtime::Access::make<Bundle>(std::make_shared<const runtime::BundleData>(data)).to_bytes());
}

TEST_CASE("PTX that a driver before 13.2 would miscompile is loaded with no optimisation") {
  for (const int version : {13000, 13010, 13020}) {
    CAPTURE(version);
    const bool is_faulty = version < 13020;
    const Bundle bundle = with_hazardous_ptx(std::to_string(version));
    mock_cuda::set_version(version);
    const Warnings warnings;
    std::string explanation;
    const Names calls = work_in([&] { explanation = bundle.program().explain(); });
    CHECK(std::ranges::count(calls, "cuModuleLoadDataEx") == is_faulty);
    CHECK(std::ranges::count(calls, "cuModuleLoadData") == !is_faulty);
    for (const std::string& text : {explanation, warnings.all().back()})
      CHECK((text.find("compiled with no optimisation") != std::string::npos) == is_faulty);
  }
  mock_cuda::set_version(CUDA_VERSION);
}

TEST_CASE("kernels for an older GPU do not overlap, since they do not wait for each other") {
  const Program program = precompile(weighted_sum(), {"sm_80"}).program();
  const Request request(program);
  CHECK(work_in([&] { program.run(request.args, request.launch); }) == Names(2, "cuLaunchKernel"));
}

TEST_CASE("tuning replays graphs between events, once") {
  const ScratchFolder folder;
  Graph graph;
  graph.output("y", graph.input("x", f32, {1 << 21}) + 1);
  const auto replays = [&] {
    const Options options{.cache_dir = folder.path(), .tuning = Tuning{}};
    return std::ranges::count(work_in([&] { precompile(graph, {"sm_90"}, options); }), "cuGraphLaunch");
  };
  CHECK(replays() >= 4);
  CHECK(replays() == 0);
}

}  // namespace
}  // namespace kerf::test
