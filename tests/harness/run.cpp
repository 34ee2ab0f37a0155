#include "harness/run.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "kerf/bundle.hpp"

namespace kerf::test {
namespace {

/// One assertion, which a failure attributes to the caller's line.
void report(const std::string& problem, const std::string& subject, Where where) {
  if (problem.empty()) {
    CHECK(problem.empty());
  } else {
    ADD_FAIL_CHECK_AT(where.file, where.line, subject, ": ", problem);
  }
}

}  // namespace

Input::Input(std::string port, HostTensor data) : name(std::move(port)), tensor(std::move(data)) {}

Args shapes_of(const Inputs& inputs) {
  Args args;
  for (const auto& [name, tensor, number] : inputs)
    args.push_back(number ? *number : Arg(name, View(nullptr, tensor.dtype, tensor.shape)));
  return args;
}

Results run(const Program& program, const Inputs& inputs, Layout layout, const Faults* faults) {
  const Device device = program.device();
  const Args shapes = shapes_of(inputs);
  Args args;
  std::map<std::string, Guarded> memory;
  for (const auto& [name, tensor, number] : inputs) {
    args.push_back(number ? *number
                          : Arg(name, memory.try_emplace(name, tensor, layout, device).first->second.view()));
  }
  std::map<std::string, Guarded> outputs;
  for (const auto& [name, dtype, shape] : program.outputs()) {
    args.emplace_back(name,
                      outputs.try_emplace(name, dtype, program.output_shape(name, shapes), layout, device)
                          .first->second.view());
  }
  const std::size_t workspace_bytes = program.workspace_bytes(shapes);
  const Guarded workspace(u8, {static_cast<std::int64_t>(workspace_bytes)}, Layout::dense, device);

  program.run(args, {.workspace = workspace.data(), .workspace_bytes = workspace_bytes, .faults = faults});
  device.synchronize();

  workspace.read();
  Results results;
  for (const Port& input : program.updated()) results.emplace(input.name, memory.at(input.name).read());
  for (const auto& [name, tensor, number] : inputs) {
    if (!number && !results.contains(name) && memory.at(name).read().bytes != tensor.bytes)
      throw std::runtime_error("a run changed its input " + name);
  }
  for (const auto& [name, output] : outputs) results.emplace(name, output.read());
  return results;
}

Results run_reference(const Graph& graph, const Inputs& inputs) {
  return run(compile(graph, Device::cpu()), inputs);
}

void check_results(const Results& actual, const Results& expected, Tolerance tolerance, Where where) {
  for (const auto& [name, tensor] : expected)
    report(difference(actual.at(name), tensor, tolerance), name, where);
}

Programs::Programs(const Graph& graph, const Options& options) {
  for (const Device device : all_devices()) all_.push_back(compile(graph, device, options));
  if (!has_gpu()) precompile(graph, {"sm_90"}, options);
}

void Programs::check(const Inputs& inputs, const Results& expected, const Comparison& comparison,
                     Where where) const {
  Results wanted = expected;
  for (const Program& program : all_) {
    INFO("on ", program.device().name());
    const Results dense = run(program, inputs);
    check_results(dense, wanted, comparison.tolerance, where);
    if (program.device() == Device::cpu()) {
      wanted.insert(dense.begin(), dense.end());
      continue;
    }
    for (const Layout layout : comparison.layouts) {
      for (const auto& [name, tensor] : run(program, inputs, layout)) {
        report(bit_difference(tensor, dense.at(name)),
               fmt::format("{}, {} against dense", name, name_of(layout)), where);
      }
    }
  }
}

void Programs::check_launches(const Inputs& inputs, std::size_t count, Where where) const {
  for (const Program& program : with_kernels()) {
    const std::size_t actual = program.kernel_count(shapes_of(inputs));
    report(actual == count ? "" : fmt::format("{} launches, not {}\n{}", actual, count, program.explain()),
           program.device().name(), where);
  }
}

}  // namespace kerf::test
