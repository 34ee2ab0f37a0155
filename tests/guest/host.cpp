#include "guest/host.hpp"

#include "runtime/access.hpp"
#include "runtime/backends/cuda/driver.hpp"
#include "runtime/backends/cuda/gpu.hpp"

namespace kerf::test {

Graph weighted_sum() {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("n"), 2});
  graph.output("y", cumsum(x * graph.constant({2.0F, 3.0F}, {2}) + graph.scalar("gain", f32), 0));
  return graph;
}

Request::Request(const Program& program, std::int64_t n)
    : stream(program.device()),
      args{{"x", Tensor::empty(f32, {n, 2}, program.device())},
           {"gain", 1},
           {"y", Tensor::empty(f32, {n, 2}, program.device())}},
      workspace(
          Tensor::empty(u8, {static_cast<std::int64_t>(program.workspace_bytes(args))}, program.device())),
      launch{stream.get(), workspace.data(), workspace.size()} {}

Names work_in(const std::function<void()>& body) {
  Names names;
  for (const mock_cuda::Call& call : mock_cuda::record(body)) {
    if (!call.name.starts_with("cuCtx") || !call.name.ends_with("Current")) names.push_back(call.name);
  }
  return names;
}

Names launches_of(const Program& program, const Request& request) {
  Names names(program.kernel_count(request.args), "cuLaunchKernelEx");
  names.at(0) = "cuLaunchKernel";
  return names;
}

std::size_t capture_strictly(Device device, const std::function<void(void* stream)>& body) {
  const runtime::ContextScope scope(runtime::primary_context(runtime::Access::backend(device).ordinal()));
  CUstream stream = nullptr;
  KERF_DRIVER(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
  KERF_DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  body(stream);
  CUgraph graph = nullptr;
  const CUresult result = cuStreamEndCapture(stream, &graph);
  KERF_DRIVER(cuStreamDestroy, stream);
  runtime::check_driver(result, "cuStreamEndCapture");
  std::size_t nodes = 0;
  KERF_DRIVER(cuGraphGetNodes, graph, nullptr, &nodes);
  KERF_DRIVER(cuGraphDestroy, graph);
  return nodes;
}

}  // namespace kerf::test
