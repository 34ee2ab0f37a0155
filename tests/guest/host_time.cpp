// Prints the host's time for one call with 8 tensors, beside that of a bare cuLaunchKernel. It uses whichever
// driver it finds, the mock too.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>

#include "kerf/kerf.hpp"
#include "runtime/backends/cuda/driver.hpp"
#include "runtime/backends/cuda/gpu.hpp"
#include "runtime/backends/streams.hpp"

namespace {
using namespace kerf;

/// The mean of a batch that is too short to fill the driver's queue.
double microseconds(const runtime::Stream& stream, const std::function<void()>& call) {
  constexpr int batch = 100;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < batch; ++i) call();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  stream.synchronize();
  return time.count() / batch;
}

double median(const std::function<double()>& sample) {
  std::array<double, 201> samples{};
  std::ranges::generate(samples, sample);
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

CUfunction idle_kernel() {
  const std::string binary = runtime::gpu_backend(0).runner()->toolchain()->compile(
      R"(struct P { long long slots[16]; }; extern "C" __global__ void idle(P) {})");
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  KERF_DRIVER(cuModuleLoadData, &module, binary.data());
  KERF_DRIVER(cuModuleGetFunction, &function, module, "idle");
  return function;
}

double bare_launch(const runtime::Stream& stream) {
  static CUfunction function = idle_kernel();
  std::array<std::int64_t, 16> slots{};
  void* parameters = slots.data();
  return microseconds(stream, [&] {
    KERF_DRIVER(cuLaunchKernel, function, 1, 1, 1, 256, 1, 1, 0, static_cast<CUstream>(stream.get()),
                &parameters, nullptr);
  });
}

void measure(const char* title, const runtime::Stream& stream, Value (*finish)(const Value&)) {
  const Device device = stream.device();
  Graph graph;
  graph.output("y", finish(cat(graph.input_list("x", 7, f32, {graph.dim("n"), 64}), 1)));
  const Program program = compile(graph, device);
  std::vector<Tensor> x;
  x.reserve(7);
  for (int i = 0; i < 7; ++i) x.push_back(Tensor::empty(f32, {128, 64}, device));
  const Tensor y = Tensor::empty(f32, {128, 7 * 64}, device);
  const auto arguments = [&](const auto& view) {
    return Args{{"x_0", view(x[0])}, {"x_1", view(x[1])}, {"x_2", view(x[2])}, {"x_3", view(x[3])},
                {"x_4", view(x[4])}, {"x_5", view(x[5])}, {"x_6", view(x[6])}, {"y", view(y)}};
  };
  const auto new_view = [](const Tensor& tensor) { return View(tensor.data(), f32, tensor.shape()); };
  const Args args = arguments(std::identity());
  const Tensor workspace =
      Tensor::empty(u8, {static_cast<std::int64_t>(program.workspace_bytes(args))}, device);
  const Launch launch{stream.get(), workspace.data(), workspace.size()};
  const Binding binding = program.bind(args, launch);

  const std::size_t launches = program.kernel_count(args);
  fmt::print("{}, in us over {} bare launch(es):\n", title, launches);
  const auto report = [&](const char* name, const std::function<void()>& call) {
    // The driver's own time drifts by more than kerf adds, so the two take turns.
    const double extra = median(
        [&] { return microseconds(stream, call) - bare_launch(stream) * static_cast<double>(launches); });
    fmt::print("  {:<30}{:5.2f}\n", name, extra);
  };
  report("Binding::launch", [&] { binding.launch(); });
  report("run, with Args kept", [&] { program.run(args, launch); });
  report("run, with new Args", [&] { program.run(arguments(std::identity()), launch); });
  report("run, with new Args and Views", [&] { program.run(arguments(new_view), launch); });
}

}  // namespace

int main() try {
  const runtime::Stream stream(Device::cuda());
  const runtime::ContextScope scope(runtime::primary_context(0));
  const double bare = median([&] { return bare_launch(stream); });
  fmt::print("{}: a bare launch takes {:.2f} us\n", stream.device().name(), bare);
  measure("cat of 7 tensors", stream, [](const Value& joined) { return joined; });
  measure("the same, then a scan", stream, [](const Value& joined) { return cumsum(joined, 0); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
