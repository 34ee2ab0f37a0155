#include "measure.hpp"

#include <fmt/core.h>
#include <llvm/ADT/ScopeExit.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <semaphore>
#include <span>
#include <thread>

#include "kerf/testing.hpp"
#include "timer.hpp"

namespace kerf::bench {
namespace {

std::size_t bytes_of(const Tensor& tensor) { return tensor.size() * size_of(tensor.dtype()); }

Tensor copy_of(const Tensor& tensor) {
  static const Program copy = [&] {
    Graph graph;
    graph.output("to", graph.input("from", u8, {graph.dim("bytes")}));
    return compile(graph, tensor.device());
  }();
  const Tensor twin = Tensor::empty(tensor.dtype(), tensor.shape(), tensor.device());
  const Sizes bytes{static_cast<std::int64_t>(bytes_of(tensor))};
  copy.run({{"from", View(tensor.data(), u8, bytes)}, {"to", View(twin.data(), u8, bytes)}});
  return twin;
}

Tensor copy_to_host(const Tensor& tensor) {
  Tensor host = Tensor::empty(tensor.dtype(), tensor.shape(), Device::cpu());
  tensor.to_host(host.data(), tensor.dtype());
  return host;
}

Args arguments(const Workload& workload, const std::vector<Tensor>& inputs) {
  Args args = workload.scalars;
  for (std::size_t i = 0; i < inputs.size(); ++i) args.emplace_back(workload.inputs[i].name, inputs[i]);
  return args;
}

std::string compare(const Tensor& result, const Tensor& reference, double tolerance) {
  if (tolerance == 0)
    return std::memcmp(result.data(), reference.data(), bytes_of(result)) == 0 ? "" : "the bits differ";
  const auto got = result.to_vector<float>();
  const auto wanted = reference.to_vector<float>();
  double squares = 0;
  for (const double x : wanted) squares += std::isfinite(x) ? x * x : 0;
  const double typical = std::sqrt(squares / static_cast<double>(wanted.size()));
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    if (std::abs(got[i] - wanted[i]) <= tolerance * (std::abs(wanted[i]) + typical)) continue;
    return fmt::format("element {} is {}, not {}", i, got[i], wanted[i]);
  }
  return "";
}

std::string find_mismatch(const Program& reference, const Args& inputs, const std::vector<Tensor>& results,
                          double tolerance) {
  // Each check holds gigabytes while it runs.
  static std::counting_semaphore<> free_cores(std::thread::hardware_concurrency());
  free_cores.acquire();
  const auto release = llvm::make_scope_exit([] { free_cores.release(); });
  const Outputs wanted = reference(inputs);
  std::vector<std::pair<std::string, Tensor>> all;
  for (const Port& port : reference.outputs()) all.emplace_back(port.name, wanted[port.name]);
  for (const Port& port : reference.updated())
    all.emplace_back(port.name, testing::tensor_in(inputs, port.name));
  for (std::size_t i = 0; const auto& [name, tensor] : all) {
    std::string fault = compare(results[i++], tensor, tolerance);
    if (!fault.empty()) return fault.insert(0, name + ": ");
  }
  return "";
}

/// All of a measurement but its floor.
std::pair<Measurement, Rotation> time_workload(const Workload& workload, Device device, bool check) {
  const Program program = compile(workload.graph, device, options_for(workload));
  std::vector<Tensor> drawn;
  std::size_t input_bytes = 0;
  double moved = 0;
  for (const Input& input : workload.inputs) {
    const std::size_t bytes = bytes_of(drawn.emplace_back(input.draw(device)));
    input_bytes += bytes;
    moved += (input.share_read + input.share_written) * static_cast<double>(bytes);
  }

  const Rotation rotation(input_bytes);
  std::vector<std::vector<Tensor>> sets(rotation.sets, drawn);
  for (std::vector<Tensor>& set : std::span(sets).subspan(1)) {
    for (Tensor& input : set) input = copy_of(input);
  }
  const std::size_t workspace_bytes = program.workspace_bytes(arguments(workload, sets[0]));
  const Tensor workspace = Tensor::empty(u8, {static_cast<std::int64_t>(workspace_bytes)}, device);
  std::vector<Binding> calls;
  std::vector<Tensor> outputs;
  for (std::size_t call = 0; call < rotation.calls; ++call) {
    Args args = arguments(workload, sets[call % rotation.sets]);
    outputs.clear();
    for (const Port& port : program.outputs())
      outputs.push_back(Tensor::empty(port.dtype, program.output_shape(port.name, args), device));
    for (std::size_t i = 0; const Port& port : program.outputs()) args.emplace_back(port.name, outputs[i++]);
    calls.push_back(program.bind(args, {nullptr, workspace.data(), workspace_bytes}));
  }
  for (const Tensor& output : outputs) moved += static_cast<double>(bytes_of(output));

  device.synchronize();
  const Timing timing =
      time_calls(rotation.calls, [&](std::size_t call, void* stream) { calls[call].launch(stream); });
  Measurement result{timing.microseconds, 0, timing.launches, moved, {}};
  if (check) {
    // The timed calls may have updated their inputs, so the last is made again from what those hold now.
    const std::vector<Tensor>& last = sets[(rotation.calls - 1) % rotation.sets];
    std::ranges::transform(last, drawn.begin(), copy_to_host);
    calls.back().launch();
    for (const Port& port : program.updated())
      outputs.push_back(
          last[std::ranges::find(workload.inputs, port.name, &Input::name) - workload.inputs.begin()]);
    for (Tensor& output : outputs) output = copy_to_host(output);
    result.mismatch = std::async(std::launch::async, find_mismatch, compile(workload.graph, Device::cpu()),
                                 arguments(workload, drawn), outputs, workload.tolerance);
  }
  return {std::move(result), rotation};
}

}  // namespace

Options options_for(const Workload& workload) { return {.profiles = {workload.profile}}; }

Measurement measure(const Workload& workload, Device device, bool check) {
  // The largest jobs leave no room for the floor's tensors beside their own.
  auto [result, rotation] = time_workload(workload, device, check);
  // Many neighbours of a workload move the same bytes.
  static std::map<std::tuple<double, std::size_t, bool>, double> floors;
  double& floor = floors[{result.bytes, rotation.sets, workload.mostly_reads}];
  if (floor == 0)
    floor = measure_floor(device, rotation, static_cast<std::size_t>(result.bytes), workload.mostly_reads);
  result.floor_us = floor;
  return std::move(result);
}

}  // namespace kerf::bench
