// Contexts, threads, several GPUs, and loaded code.
#include <algorithm>
#include <future>

#include "guest/host.hpp"
#include "harness/errors.hpp"
#include "kerf/dlpack.hpp"
#include "runtime/backends/cuda/facts.hpp"
#include "runtime/backends/cuda/gpu.hpp"
#include "runtime/backends/cuda/modules.hpp"

namespace kerf::test {
namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  KERF_DRIVER(cuCtxGetCurrent, &context);
  return context;
}

void use_all_of_kerf(Device device) {
  const Program program = compile(weighted_sum(), device);
  const Request request(program);
  program.run(request.args, request.launch);
  program({request.args[0], request.args[1]})["y"].to_vector<float>();
  device.synchronize(request.stream.get());
  mock_cuda::fail_next("cuLaunchKernel", CUDA_ERROR_LAUNCH_FAILED);
  CHECK(!program.try_run(request.args, request.launch).ok());
  CHECK_REFUSED(Tensor::empty(u8, {std::int64_t{1} << 40}, device), DeviceError, "cuMemAlloc failed");
}

TEST_CASE("kerf works in the primary context, and leaves the thread's own as it was") {
  const Device device = Device::cuda(1);
  CUcontext primary = nullptr;
  KERF_DRIVER(cuDevicePrimaryCtxRetain, &primary, 1);
  for (CUcontext own : {CUcontext{}, runtime::primary_context(0), primary}) {
    std::async(std::launch::async, [&] {
      KERF_DRIVER(cuCtxSetCurrent, own);
      for (const auto& call : mock_cuda::record([&] { use_all_of_kerf(device); })) {
        CHECK(call.name != "cuCtxSetCurrent");
        if (call.function || call.name.starts_with("cuMem")) CHECK(call.context == primary);
      }
      CHECK(current_context() == own);
      CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
      KERF_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
      CHECK(mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
    }).get();
  }
}

TEST_CASE("a run switches the context once, and not at all if it is current") {
  const Program program = compile(weighted_sum());
  const Request request(program);
  const std::size_t launches = program.kernel_count(request.args);
  REQUIRE(launches > 1);
  const auto run = [&] { program.run(request.args, request.launch); };
  CHECK(mock_cuda::record(run).size() == launches + 3);
  const runtime::ContextScope scope(runtime::primary_context(0));
  CHECK(mock_cuda::record(run).size() == launches + 1);
}

TEST_CASE("threads compile, share programs and run on streams of two GPUs") {
  const std::array shared{compile(weighted_sum(), Device::cuda(0)), compile(weighted_sum(), Device::cuda(1))};
  const auto serve = [&](int thread) {
    const Program& program = shared.at(thread % 2);
    compile(weighted_sum(), program.device());
    const Request request(program, 100000 + thread);
    const auto calls = mock_cuda::record([&] {
      for (int i = 0; i < 1000; ++i) program.run(request.args, request.launch);
    });
    return std::ranges::count(calls, request.stream.get(), &mock_cuda::Call::stream) /
           program.kernel_count(request.args);
  };
  std::array<std::future<std::size_t>, 4> runs;
  for (int thread = 0; auto& count : runs) count = std::async(std::launch::async, serve, thread++);
  for (auto& count : runs) CHECK(count.get() == 1000);
}

TEST_CASE("memory or a stream of another device is refused") {
  const Program program = compile(weighted_sum(), Device::cuda(0));
  const Request request(program);
  const auto with_input_on = [&](Device device) {
    Args args = request.args;
    const Tensor x = Tensor::empty(f32, {100000, 2}, device);
    args[0] = {"x", from_dlpack(to_dlpack(x, device))};
    program.run(args, request.launch);
  };
  with_input_on(Device::cuda(0));
  CHECK_REFUSED(with_input_on(Device::cuda(1)), ArgumentError, "is on cuda:1, but the program is on cuda:0");
  CHECK_REFUSED(with_input_on(Device::cpu()), ArgumentError, "is on cpu, but the program is on cuda:0");

  const runtime::Stream foreign(Device::cuda(1));
  CHECK_REFUSED(program.bind(request.args, request.launch).launch(foreign.get()), DeviceError, "error 400");
  CHECK_REFUSED(Device::cuda(2), DeviceError, "there is no GPU 2: the driver sees 2 GPUs");
}

TEST_CASE("dropping a program waits for nothing, and loading it again loads no more code") {
  std::optional<Program> program = compile(weighted_sum());
  const int modules = mock_cuda::live_modules();
  const Names calls = work_in([&] { program.reset(); });
  CHECK(std::ranges::count(calls, "cuMemFree") == 1);
  CHECK(std::ranges::count(calls, "cuCtxSynchronize") == 0);
  compile(weighted_sum());
  CHECK(mock_cuda::live_modules() == modules);
}

TEST_CASE("unused code is unloaded once it passes its limit, after a wait") {
  const runtime::ContextScope scope(runtime::primary_context(0));
  static auto& modules = *new runtime::Modules;
  const auto half_the_limit = [](char fill) {
    return std::string(runtime::Modules::idle_limit_bytes / 2, fill);
  };
  const int before = mock_cuda::live_modules();
  const auto in_use = modules.load(half_the_limit('a'));
  for (const char fill : {'b', 'c', 'd'}) modules.load(half_the_limit(fill));
  CHECK(mock_cuda::live_modules() == before + 4);
  CHECK(work_in([&] { modules.load("e"); }) ==
        Names{"cuCtxSynchronize", "cuModuleUnload", "cuModuleUnload", "cuModuleUnload", "cuModuleLoadData"});
  CHECK(modules.load(half_the_limit('a')) == in_use);
}

TEST_CASE("the facts of the driver and of a GPU need no context") {
  const Names calls = work_in([] {
    const runtime::DriverFacts driver = runtime::driver_facts();
    CHECK(std::filesystem::equivalent(driver.path, KERF_MOCK_CUDA));
    CHECK(driver.problem.empty());
    CHECK(driver.version.major == CUDA_VERSION / 1000);
    CHECK(runtime::gpu_facts(1).name == "Mock GPU");
    CHECK(runtime::gpu_facts(1).arch == 90);
  });
  CHECK(std::ranges::count(calls, "cuDevicePrimaryCtxRetain") == 0);
}

TEST_CASE("the tools' streams, events and graphs work on a GPU and on the host") {
  for (const Device device : {Device::cuda(1), Device::cpu()}) {
    const runtime::Stream stream(device);
    const runtime::PinnedBuffer in(device, 1);
    const runtime::PinnedBuffer out(device, 1);
    const Tensor memory = Tensor::empty(u8, {1}, device);
    *static_cast<char*>(in.data()) = 'k';
    runtime::Event start(device);
    runtime::Event end(device);
    CHECK_THROWS_AS(runtime::CapturedGraph(stream, [] { throw FileError(""); }).replay(stream), FileError);
    const runtime::CapturedGraph graph(stream, [&] { stream.upload(memory.data(), in.data(), 1); });
    CHECK(graph.node_count() == (device.is_cuda() ? 1 : 0));
    start.record(stream);
    graph.replay(stream);
    stream.download(out.data(), memory.data(), 1);
    end.record(stream);
    CHECK(end.milliseconds_since(start) > 0);
    CHECK(*static_cast<char*>(out.data()) == 'k');
  }
  CHECK(current_context() == nullptr);
}

}  // namespace
}  // namespace kerf::test
