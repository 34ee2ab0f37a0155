// One program on several threads and streams, and inside a CUDA graph.
#include <doctest/doctest.h>

#include <future>
#include <thread>

#include "kerf/kerf.hpp"
#include "runtime/cuda/driver.hpp"
#include "support/run.hpp"

namespace kerf::test {
namespace {

/// A stream of the first GPU's primary context. On a host device it is null.
class Stream {
 public:
  explicit Stream(Device device) {
    if (!device.is_cuda()) return;
    CUdevice gpu = 0;
    KERF_DRIVER(cuDeviceGet, &gpu, 0);
    KERF_DRIVER(cuDevicePrimaryCtxRetain, &context_, gpu);
    const runtime::ContextScope scope(context_);
    KERF_DRIVER(cuStreamCreate, &stream_, CU_STREAM_DEFAULT);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    if (stream_) destroy_(stream_);
  }

  CUstream get() const { return stream_; }
  CUcontext context() const { return context_; }

 private:
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  decltype(cuStreamDestroy)* destroy_ = has_gpu() ? KERF_DRIVER_FUNCTION(cuStreamDestroy) : nullptr;
};

Graph running_sum() {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f32, {graph.dim("n")}), 0));
  return graph;
}

/// The memory of one run in flight, and a stream for it.
struct Job {
  Job(const Program& program, const HostTensor& data)
      : stream(program.device()),
        x(data.to(program.device())),
        y(Tensor::empty(f32, data.shape, program.device())),
        workspace(Tensor::empty(u8, {static_cast<std::int64_t>(program.workspace_bytes({{"x", x}}))},
                                program.device())) {}

  void enqueue(const Program& program) const {
    program.run({{"x", x}, {"y", y}}, {stream.get(), workspace.data(), workspace.size()});
  }

  HostTensor result() const {
    y.device().synchronize(stream.get());
    return to_host(y);
  }

  Stream stream;
  Tensor x;
  Tensor y;
  Tensor workspace;
};

HostTensor running_sum_of(const HostTensor& x) { return run_reference(running_sum(), {{"x", x}}).at("y"); }

TEST_CASE("a new thread with no CUDA context compiles and runs") {
  for (const Device device : all_devices()) {
    auto results = std::async(
        std::launch::async, [&] { return run(compile(running_sum(), device), {{"x", counting(f32, {4})}}); });
    check_results(results.get(), {{"y", vector_of(f32, {0, 1, 3, 6})}});
  }
}

TEST_CASE("two threads and streams run one program a thousand times each" * doctest::test_suite("large")) {
  for (const Device device : all_devices()) {
    const Program program = compile(running_sum(), device);
    const auto count_right = [&](std::uint64_t seed) {
      const HostTensor first = whole_numbers(f32, {device.is_cuda() ? 100000 : 3000}, seed, -3, 3);
      const HostTensor second = whole_numbers(f32, first.shape, seed + 1, -3, 3);
      const std::array expected{running_sum_of(first), running_sum_of(second)};
      // The inputs take turns, so that what an earlier run left behind is wrong.
      const std::array inputs{first.to(device), second.to(device)};
      Job job(program, first);
      int right = 0;
      for (std::size_t i = 0; i < 1000; ++i) {
        job.x = inputs.at(i % 2);
        job.enqueue(program);
        right += difference(job.result(), expected.at(i % 2)).empty() ? 1 : 0;
      }
      return right;
    };
    auto other = std::async(std::launch::async, count_right, 10);
    CHECK(count_right(20) == 1000);
    CHECK(other.get() == 1000);
  }
}

TEST_CASE("a scan repeats its bits while another stream is busy" * doctest::test_suite("large")) {
  for (const Device device : kernel_devices()) {
    const Program program = compile(running_sum(), device);
    const Job job(program, uniform(f32, {device.is_cuda() ? 2000003 : 200003}, 1));
    job.enqueue(program);
    const HostTensor first = job.result();

    const Job other(program, uniform(f32, {device.is_cuda() ? 20000000 : 50000}, 2));
    const std::jthread noise([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); device.synchronize(other.stream.get())) other.enqueue(program);
    });
    for (int i = 0; i < (device.is_cuda() ? 100 : 10); ++i) {
      job.enqueue(program);
      CHECK(bit_difference(job.result(), first) == "");
    }
  }
}

TEST_CASE("a captured run replays with new inputs after a larger run" * doctest::skip(!has_gpu())) {
  const Program program = compile(running_sum());
  const Job job(program, filled(f32, {100000}, 1));
  const runtime::ContextScope scope(job.stream.context());
  CUgraph captured = nullptr;
  KERF_DRIVER(cuStreamBeginCapture, job.stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  job.enqueue(program);
  KERF_DRIVER(cuStreamEndCapture, job.stream.get(), &captured);
  CUgraphExec replay = nullptr;
  KERF_DRIVER(cuGraphInstantiateWithFlags, &replay, captured, 0);

  const HostTensor larger = whole_numbers(f32, {1000000}, 1, -3, 3);
  check_results(run(program, {{"x", larger}}), {{"y", running_sum_of(larger)}});
  for (const std::uint64_t seed : {2, 3}) {
    const HostTensor x = whole_numbers(f32, job.x.shape(), seed, -3, 3);
    KERF_DRIVER(cuMemcpyHtoD, reinterpret_cast<CUdeviceptr>(job.x.data()), x.bytes.data(), x.bytes.size());
    KERF_DRIVER(cuGraphLaunch, replay, job.stream.get());
    CHECK(difference(job.result(), running_sum_of(x)) == "");
  }
  KERF_DRIVER(cuGraphExecDestroy, replay);
  KERF_DRIVER(cuGraphDestroy, captured);
}

}  // namespace
}  // namespace kerf::test
