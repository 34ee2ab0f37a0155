// A run only enqueues, and nothing that kerf does beside it ruins the host's capture.
#include <algorithm>
#include <future>

#include "guest/heap.hpp"
#include "guest/host.hpp"
#include "harness/errors.hpp"

namespace kerf::test {
namespace {

TEST_CASE("from the first call on, a run is only its launches, on the caller's stream") {
  const Program program = compile(weighted_sum());
  for (const std::int64_t n : {100000, 1, 3000000}) {
    const Request request(program, n);
    const Names launches = launches_of(program, request);
    REQUIRE(!launches.empty());
    const std::uint64_t compiles = cache_counters().compiles;
    CHECK(work_in([&] { program.run(request.args, request.launch); }) == launches);
    CHECK(work_in([&] { CHECK(program.try_run(request.args, request.launch).ok()); }) == launches);
    CHECK(work_in([&] { program.bind(request.args, request.launch).launch(); }) == launches);
    CHECK(cache_counters().compiles == compiles);
    for (const auto& call : mock_cuda::record([&] { program.run(request.args, request.launch); })) {
      if (call.function) CHECK(call.stream == request.stream.get());
    }
  }
}

TEST_CASE("a binding launches on its own stream or on a given one, and allocates nothing") {
  const Program program = compile(weighted_sum());
  const Request request(program);
  const runtime::Stream other(program.device());
  const Binding binding = program.bind(request.args, request.launch);
  const auto stream_used = [&](void* given) {
    const auto calls = mock_cuda::record([&] { binding.launch(given); });
    return std::ranges::find(calls, "cuLaunchKernel", &mock_cuda::Call::name)->stream;
  };
  CHECK(stream_used(nullptr) == request.stream.get());
  CHECK(stream_used(other.get()) == other.get());

  const std::size_t before = heap_allocations;
  binding.launch();
  CHECK(heap_allocations == before);
}

TEST_CASE("a run's use of the heap does not grow with its arguments") {
  const auto allocations_with = [](std::size_t count) {
    Graph graph;
    graph.output("y", cat(graph.input_list("x", count, f32, {graph.dim("n")}), 0));
    const Program program = compile(graph);
    const Tensor x = Tensor::empty(f32, {4}, program.device());
    const Tensor y = Tensor::empty(f32, {4 * static_cast<std::int64_t>(count)}, program.device());
    const std::vector<Tensor> list(count, x);
    const std::size_t before = heap_allocations;
    program.run({{"x", list}, {"y", y}});
    return heap_allocations - before;
  };
  CHECK(allocations_with(2) == allocations_with(7));
}

TEST_CASE("a refused run launches nothing") {
  const Program program = compile(weighted_sum());
  const Request request(program);
  const std::string size = std::to_string(request.workspace.size());
  CHECK(work_in([&] {
          const Status status = program.try_run(request.args, {request.stream.get()});
          CHECK(status.code() == Status::argument_error);
          check_contains(status.message(), "a workspace of " + size + " bytes");
        }).empty());
}

TEST_CASE("try_run reports a driver's fault and a full heap") {
  const Program program = compile(weighted_sum());
  const Request request(program);
  mock_cuda::fail_next("cuLaunchKernel", CUDA_ERROR_ILLEGAL_ADDRESS);
  const Status fault = program.try_run(request.args, request.launch);
  CHECK(fault.code() == Status::device_error);
  check_contains(fault.message(), "cuLaunchKernel failed: mock fault (CUDA error 700)");

  heap_is_full = true;
  const Status full = program.try_run(request.args, request.launch);
  heap_is_full = false;
  CHECK(full.code() == Status::out_of_memory);
  CHECK(program.try_run(request.args, request.launch).ok());
}

TEST_CASE("the mock ruins a capture as the driver does") {
  const auto capture = [](const std::function<void()>& body) {
    capture_strictly(Device::cuda(), [&](void* /*stream*/) { body(); });
  };
  CUdeviceptr address = 0;
  CHECK_REFUSED(capture([&] { cuMemAlloc(&address, 4); }), DeviceError, "error 901");
  CHECK_REFUSED(capture([] { cuCtxSynchronize(); }), DeviceError, "error 901");
  CHECK_REFUSED(capture([] { cuMemcpyHtoD(0, "", 0); }), DeviceError, "error 901");
}

TEST_CASE("the first run and the first launch can be captured") {
  const Program program = compile(weighted_sum());
  Request request(program);
  const std::size_t nodes = capture_strictly(program.device(), [&](void* stream) {
    request.launch.stream = stream;
    program.run(request.args, request.launch);
    program.bind(request.args, request.launch).launch();
  });
  CHECK(nodes == 2 * program.kernel_count(request.args));
}

TEST_CASE("programs and tensors may come and go while the host captures") {
  const Device device = Device::cuda();
  const auto come_and_go = [&](float factor) {
    Graph graph;
    graph.output("y", graph.input("x", f32, {2}) * graph.constant({1.0F, 2.0F}, {2}) * factor);
    compile(graph, device);
    Tensor::from({1, 2}, {2}, device);
  };
  const int allocations = mock_cuda::live_allocations();
  CHECK(capture_strictly(device, [&](void* /*stream*/) {
          come_and_go(5);
          std::async(std::launch::async, come_and_go, 7).get();
        }) == 0);
  CHECK(mock_cuda::live_allocations() == allocations);
}

TEST_CASE("calls that cannot be captured say so, and leave the capture whole") {
  const Program program = compile(weighted_sum());
  const Program checked = compile(weighted_sum(), {.checked = true});
  Request request(program);
  CHECK(capture_strictly(program.device(), [&](void* stream) {
          request.launch.stream = stream;
          CHECK_REFUSED(program({request.args[0], request.args[1]}, stream), ArgumentError,
                        "use Program::run");
          CHECK_REFUSED(checked.run(request.args, request.launch), ArgumentError, "without Options::checked");
        }) == 0);
}

TEST_CASE("any view is one launch with no copy, and padded rows keep the fast kernel") {
  Graph graph;
  graph.output("y", graph.input("x", f32, {graph.dim("n"), 8}) + 1);
  const Program program = compile(graph);
  const Tensor source = Tensor::empty(f32, {1000}, program.device());
  const Tensor target = Tensor::empty(f32, {1000}, program.device());
  const auto view = [](const Tensor& memory, int offset, const Sizes& strides) {
    return View(static_cast<float*>(memory.data()) + offset, f32, {10, 8}, strides);
  };
  const auto kernel_for = [&](const View& x, const View& y) {
    const auto run = [&] { program.run({{"x", x}, {"y", y}}); };
    CHECK(work_in(run) == Names{"cuLaunchKernel"});
    const auto calls = mock_cuda::record(run);
    return std::ranges::find(calls, "cuLaunchKernel", &mock_cuda::Call::name)->function;
  };
  const View x = view(source, 0, {});
  const View y = view(target, 0, {});
  const auto* fast = kernel_for(x, y);
  CHECK(kernel_for(view(source, 4, {12, 1}), view(target, 8, {64, 1})) == fast);
  CHECK(kernel_for(view(source, 0, {0, 1}), y) == fast);
  for (const auto& [offset, strides] : {std::pair(1, Sizes{8, 1}), {0, {9, 1}}, {0, {1, 12}}, {0, {16, 2}}}) {
    CHECK(kernel_for(view(source, offset, strides), y) != fast);
    CHECK(kernel_for(x, view(target, offset, strides)) != fast);
  }
}

}  // namespace
}  // namespace kerf::test
