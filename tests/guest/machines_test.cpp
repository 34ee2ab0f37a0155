// Drivers, GPUs and compilers that are broken, old or new. kerf looks at each once, so each case is a
// process.
#include <algorithm>

#include "guest/host.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "harness/warnings.hpp"

namespace kerf::test {
namespace {

/// With no text, there must be no warning.
void check_best(const std::string& name, const std::string& warning) {
  const Warnings warnings;
  CHECK(Device::best().name() == name);
  CHECK(Device::best().name() == name);
  REQUIRE(warnings.all().size() == (warning.empty() ? 0 : 1));
  if (!warning.empty()) check_contains(warnings.all()[0], warning);
}

TEST_CASE("child: has a driver that does not start" * doctest::skip()) {
  mock_cuda::fail_next("cuInit", CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
  check_best("cpu",
             "the best device is cpu, because the NVIDIA driver did not start: mock fault (CUDA error 803)");
}

TEST_CASE("child: has a driver but no GPU" * doctest::skip()) {
  mock_cuda::fail_next("cuInit", CUDA_ERROR_NO_DEVICE);
  check_best("cpu", "");
}

TEST_CASE("child: has an old driver" * doctest::skip()) {
  mock_cuda::set_version(12020);
  check_best("cpu", "the NVIDIA driver is too old, as it supports CUDA 12.2 and kerf needs 12.4");
  CHECK_REFUSED(Device::cuda(), DeviceError, "install 550 or later");
}

TEST_CASE("child: has only old GPUs" * doctest::skip()) {
  mock_cuda::set_arch(0, 70);
  mock_cuda::set_arch(1, 61);
  check_best("cpu", "cuda:0 (Mock GPU) is too old: it is sm_70, and kerf needs sm_75 or later; cuda:1");
  CHECK_REFUSED(Device::cuda(1), DeviceError, "it is sm_61");
}

TEST_CASE("child: has a first GPU that is taken" * doctest::skip()) {
  mock_cuda::fail_next("cuDevicePrimaryCtxRetain", CUDA_ERROR_DEVICE_UNAVAILABLE);
  check_best("cuda:1 (Mock GPU)", "CUDA error 46");
}

TEST_CASE("the best device is one that works, and a warning says what did not") {
  for (const char* machine : {"a driver that does not start", "a driver but no GPU", "an old driver",
                              "only old GPUs", "a first GPU that is taken"})
    CHECK(Child(std::string("child: has ") + machine, {}).passes());
  check_best("cuda:0 (Mock GPU)", "");
}

TEST_CASE("child: has GPUs that NVRTC does not know" * doctest::skip()) {
  const std::string newest = nvrtc_info().archs.back();
  const int newest_major = std::stoi(newest.substr(3)) / 10;
  mock_cuda::set_arch(0, 10 * newest_major + 9);
  mock_cuda::set_arch(1, 10 * (newest_major + 1));
  const Warnings warnings;
  compile(weighted_sum(), Device::cuda(0));
  CHECK(warnings.all().empty());

  const Program program = compile(weighted_sum(), Device::cuda(1));
  const Request request(program);
  CHECK(work_in([&] { program.run(request.args, request.launch); }) == launches_of(program, request));
  REQUIRE(warnings.all().size() == 1);
  check_contains(warnings.all()[0], "the driver compiles its PTX for " + newest);
  CHECK_REFUSED(compile(weighted_sum(), Device::cuda(1), {.no_compile = true}), CompileError,
                "the driver would compile PTX");

  const ScratchFolder folder;
  const Function doubled([](const Value& x) { return x * 2; }, {.plan = folder.path() / "plan.kerf"});
  doubled(Tensor::empty(f32, {4}, Device::cuda(1)));
  CHECK(Bundle::load(folder.path() / "plan.kerf").archs() == Names{newest});
}

TEST_CASE("a GPU that is newer than NVRTC takes the nearest cubin, else the nearest PTX") {
  CHECK(Child("child: has GPUs that NVRTC does not know", {}).passes());
}

TEST_CASE("child: has an NVRTC that runs out of registers" * doctest::skip()) {
  const ScratchFolder cache;
  const Options options{.cache_dir = cache.path()};
  Graph graph;
  graph.output("y", graph.input("x", f32, {8}) * 2);
  const std::string line =
      "kernel 1 of profile 0 is compiled with no optimisation, and so is slow: the optimiser ran out of "
      "registers";
  const Warnings warnings;
  const Bundle bundle = Bundle::from_bytes(precompile(graph, {"sm_90"}, options).to_bytes());
  check_contains(bundle.explain(), "for sm_90, " + line);
  check_contains(bundle.program().explain(), line);
  check_contains(compile(graph, options).explain(), line);
  CHECK(warnings.all() == Names{"for sm_90, " + line, line, line});
}

TEST_CASE("a kernel that could not be optimised is reported, wherever it comes from") {
  CHECK(Child("child: has an NVRTC that runs out of registers",
              {"KERF_NVRTC=" KERF_FAILING_NVRTC,
               "LD_LIBRARY_PATH=" + std::filesystem::path(nvrtc_info().path).parent_path().string()})
            .passes());
}

TEST_CASE("child: times on a driver for CUDA 12.4" * doctest::skip()) {
  mock_cuda::set_version(12040);
  const runtime::Stream stream(Device::cuda());
  runtime::Event start(Device::cuda());
  runtime::Event end(Device::cuda());
  start.record(stream);
  end.record(stream);
  CHECK(end.milliseconds_since(start) > 0);
}

TEST_CASE("events are timed by a call that the driver has") {
  CHECK(Child("child: times on a driver for CUDA 12.4", {}).passes());
}

}  // namespace
}  // namespace kerf::test
