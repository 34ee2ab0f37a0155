// The plain streaming kernels that workloads are measured against.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/access.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "timer.hpp"
#include "workload.hpp"

namespace kerf::bench {
namespace {

constexpr const char* stream_source = R"(
struct Args { const uint4* in; uint4* out; long long count; };
extern "C" __global__ __launch_bounds__(threads) void stream(const Args args) {
  const long long first = (long long)blockIdx.x * threads * unroll + threadIdx.x;
  uint4 x[unroll] = {};
  for (int i = 0; i < unroll; ++i) {
    if (first + i * threads < args.count) x[i] = __ldg(args.in + first + i * threads);
  }
  for (int i = 0; i < unroll; ++i) {
    // The data never passes this test, but the compiler cannot drop loads that it depends on.
    const bool stores = !only_reads || (x[i].x == 0x6b657266 && x[i].y + x[i].z + x[i].w == 1);
    if (stores && first + i * threads < args.count) args.out[only_reads ? 0 : first + i * threads] = x[i];
  }
}
)";

struct Form {
  int threads;
  int unroll;
};
constexpr std::array<Form, 7> forms{{{128, 1}, {256, 1}, {512, 1}, {128, 2}, {256, 2}, {128, 4}, {256, 4}}};

/// Random bits, since zeros can move faster than real data.
Tensor noise(std::int64_t vectors, Device device) {
  static const Program fill = [&] {
    Graph g;
    g.output("bits", random_bits(g.iota(g.dim("n"), i64)));
    return compile(g, device);
  }();
  return fill({{"n", 2 * vectors}})["bits"];
}

}  // namespace

double measure_floor(Device device, const Rotation& rotation, std::size_t bytes, bool only_reads) {
  const auto vectors = static_cast<std::int64_t>(std::max<std::size_t>(bytes / (only_reads ? 16 : 32), 1));
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  inputs.reserve(rotation.sets);
  outputs.reserve(rotation.calls);
  for (std::size_t i = 0; i < rotation.sets; ++i) inputs.push_back(noise(vectors, device));
  for (std::size_t i = 0; i < rotation.calls; ++i)
    outputs.push_back(Tensor::empty(i64, {only_reads ? 2 : 2 * vectors}, device));
  device.synchronize();

  const runtime::KernelRunner& runner = *runtime::Access::backend(device).runner();
  double least = HUGE_VAL;
  for (const Form& form : forms) {
    const std::string source = fmt::format("constexpr int threads = {}, unroll = {}, only_reads = {};{}",
                                           form.threads, form.unroll, only_reads, stream_source);
    const auto kernel =
        runner.load(*runtime::compile_all({{runner.toolchain().get(), &source}}, {})[0], "stream");
    const std::int64_t per_block = std::int64_t{form.threads} * form.unroll;
    least = std::min(least, time_calls(rotation.calls, [&](std::size_t call, void* stream) {
                              const std::array<std::int64_t, 3> arguments{
                                  reinterpret_cast<std::intptr_t>(inputs[call % rotation.sets].data()),
                                  reinterpret_cast<std::intptr_t>(outputs[call].data()), vectors};
                              kernel->launch((vectors + per_block - 1) / per_block, form.threads, arguments,
                                             stream);
                            }).microseconds);
  }
  return least;
}

}  // namespace kerf::bench
