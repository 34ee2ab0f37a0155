// One program on several threads and streams, inside a CUDA graph, and at exit. tests/guest has more, on a
// mock driver.
#include <doctest/doctest.h>

#include <future>
#include <thread>

#include "harness/process.hpp"
#include "harness/run.hpp"
#include "kerf/kerf.hpp"
#include "runtime/backends/cuda/driver.hpp"
#include "runtime/backends/cuda/gpu.hpp"
#include "runtime/backends/streams.hpp"

namespace kerf::test {
namespace {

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

  runtime::Stream stream;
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

TEST_CASE("a captured run replays with new inputs after a larger run") {
  for (const Device device : kernel_devices()) {
    const Program program = compile(running_sum(), device);
    const Job job(program, filled(f32, {100000}, 1));
    const runtime::CapturedGraph captured(job.stream, [&] { job.enqueue(program); });

    const HostTensor larger = whole_numbers(f32, {device.is_cuda() ? 1000000 : 200000}, 1, -3, 3);
    check_results(run(program, {{"x", larger}}), {{"y", running_sum_of(larger)}});
    for (const std::uint64_t seed : {2, 3}) {
      const HostTensor x = whole_numbers(f32, job.x.shape(), seed, -3, 3);
      job.stream.upload(job.x.data(), x.bytes.data(), x.bytes.size());
      captured.replay(job.stream);
      CHECK(difference(job.result(), running_sum_of(x)) == "");
    }
  }
}

/// Offsets of `count` segments of uneven lengths, which end at `used`.
HostTensor offsets_to(std::int64_t used, std::int64_t count) {
  Integers offsets(count + 1);
  for (std::int64_t i = 0; i <= count; ++i) offsets[i] = used * i * i / (count * count);
  return {i32, {count + 1}, offsets};
}

TEST_CASE("one captured run of ragged ops replays at any fill") {
  constexpr std::int64_t capacity = 6000;
  constexpr std::int64_t count = 40;
  Graph graph;
  const kerf::Ragged x{graph.input("x", f32, {capacity}),
                       Segments::from_offsets(graph.input("offsets", i32, {count + 1}))};
  const kerf::Ragged both = cat({x, slice(x, 1, 100)});
  const Value sums = cumsum(both.values, both.segments);
  const kerf::Ragged kept = compact(kerf::Ragged{sums, both.segments}, sums > 0);
  graph.output("y", sort(kept.values, kept.segments));

  for (const Device device : kernel_devices()) {
    const Program program = compile(graph, device);
    const HostTensor values = whole_numbers(f32, {capacity}, 1, -3, 3);
    const Tensor offsets = offsets_to(0, count).to(device);
    const Tensor y = Tensor::empty(f32, {2 * capacity}, device);
    const Args args{{"x", values.to(device)}, {"offsets", offsets}, {"y", y}};
    const auto bytes = static_cast<std::int64_t>(program.workspace_bytes(args));
    const Tensor workspace = Tensor::empty(u8, {bytes}, device);
    const runtime::Stream stream(device);
    const runtime::CapturedGraph captured(
        stream, [&] { program.run(args, {stream.get(), workspace.data(), workspace.size()}); });
    for (const std::int64_t used : {capacity, capacity / 10, std::int64_t{0}, capacity - 1}) {
      CAPTURE(used);
      const HostTensor fill = offsets_to(used, count);
      stream.upload(offsets.data(), fill.bytes.data(), fill.bytes.size());
      captured.replay(stream);
      device.synchronize(stream.get());
      CHECK(difference(to_host(y), run_reference(graph, {{"x", values}, {"offsets", fill}}).at("y")) == "");
    }
  }
}

TEST_CASE("a capture in the global mode survives another thread's compile" * doctest::skip(!has_gpu())) {
  const Program program = compile(running_sum());
  const Job job(program, filled(f32, {100000}, 1));
  auto* const stream = static_cast<CUstream>(job.stream.get());
  const runtime::ContextScope scope(runtime::primary_context(0));
  KERF_DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  job.enqueue(program);
  std::async(std::launch::async, [] {
    Graph graph;
    graph.output("y", graph.input("x", f32, {2}) * graph.constant({3.0F, 17.0F}, {2}));
    compile(graph);
  }).get();
  CUgraph captured = nullptr;
  KERF_DRIVER(cuStreamEndCapture, stream, &captured);
  std::size_t nodes = 0;
  KERF_DRIVER(cuGraphGetNodes, captured, nullptr, &nodes);
  CHECK(nodes == program.kernel_count({{"x", job.x}}));
  KERF_DRIVER(cuGraphDestroy, captured);
}

/// These are destroyed after the driver has shut down.
std::vector<Program> static_programs;
std::vector<Job> static_jobs;

TEST_CASE("child: exits with runs in flight" * doctest::skip()) {
  for (const Device device : kernel_devices()) {
    const Program& program = static_programs.emplace_back(compile(running_sum(), device));
    CHECK_NOTHROW(static_jobs.emplace_back(program, filled(f32, {100000}, 1)).enqueue(program));
  }
}

TEST_CASE("programs, tensors and streams in static storage let the process exit cleanly") {
  CHECK(Child("child: exits with runs in flight", {}).passes());
}

}  // namespace
}  // namespace kerf::test
