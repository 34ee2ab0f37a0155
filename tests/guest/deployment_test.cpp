// Bundles, plans and tuning on the way through the driver.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "guest/host.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"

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

TEST_CASE("child: has a warm cache" * doctest::skip()) {
  compile(weighted_sum());
  CHECK(cache_counters().disk_hits > 0);
  CHECK_FALSE(is_nvrtc_loaded());
  compile(weighted_sum(), {.fast_math = true});
  CHECK(cache_counters().compiles > 0);
}

TEST_CASE("a warm cache answers without opening NVRTC") {
  const ScratchFolder folder;
  compile(weighted_sum(), {.cache_dir = folder.path()});
  CHECK(Child("child: has a warm cache",
              {"KERF_CACHE_DIR=" + folder.path().string(), "KERF_NVRTC=" + nvrtc_info().path})
            .passes());
}

TEST_CASE("a driver that is too old for a bundle is named as the cause") {
  Graph graph;
  graph.output("y", graph.input("x", f32, {7}) - 580);
  const Bundle bundle = precompile(graph, {"sm_80"});
  mock_cuda::fail_next("cuModuleLoadData", CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  CHECK_REFUSED(bundle.program(), DeviceError, "older than the NVRTC that made this PTX: update it");
  mock_cuda::set_version(12080);
  mock_cuda::fail_next("cuModuleLoadData", CUDA_ERROR_INVALID_IMAGE);
  CHECK_REFUSED(bundle.program(), DeviceError, "supports CUDA 12.8 and kerf needs 13: install 580 or later");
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
