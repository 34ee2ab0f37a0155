#include "cli/commands/verify.hpp"

#include <algorithm>

#include "cli/io/console.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

void compare_with_reference(const Model& model, const Job& job, const Contexts& contexts,
                            const Tolerance& tolerance) {
  NamedTensors inputs = job.inputs;
  for (const dsl::Update& update : model.data().updates) {
    Tensor& input = inputs[update.input].tensor;
    input = Tensor::from_host(input.data(), input.size(), input.dtype(), input.dtype(), input.shape(),
                              Device::cpu());
  }
  const Outputs outputs = compile(model.graph, Device::cpu())(job.arguments(inputs));
  const auto expected = [&](const std::string& name) {
    const auto updated = std::ranges::find(inputs, name, &NamedTensor::name);
    return updated == inputs.end() ? outputs[name] : updated->tensor;
  };
  for (const Context& context : contexts) {
    std::string faults;
    for (const auto& [name, tensor] : context.outputs()) {
      if (const auto how = mismatch(tensor, expected(name), tolerance))
        faults += fmt::format("\n  output {}: {}", quote(name), how->text);
    }
    if (!faults.empty()) throw Error("the results differ from the reference device's:" + faults);
  }
  say("Check passed: {} of the kernels on {} as on the reference device",
      counted(contexts.front().outputs().size(), "output"), contexts.front().device().name());
}

}  // namespace

void check_kernels(const Model& model, const Options& options, Job job, const Contexts& contexts,
                   const Tolerance& tolerance) {
  if (job.program.device() != Device::cpu()) return compare_with_reference(model, job, contexts, tolerance);
  const Device emulator = Device::emulator();
  job.program = model.bundle ? model.bundle->program(emulator) : compile(model.graph, emulator, options);
  Contexts emulated;
  emulated.emplace_back(job, false).compute_afresh();
  compare_with_reference(model, job, emulated, tolerance);
}

NamedTensors read_references(const Model& model, const NamedTensors& outputs) {
  NamedTensors references;
  for (const auto& [name, tensor] : outputs) {
    if (const auto file = model.references.find(name); file != model.references.end())
      references.push_back({name, file->second.read(tensor.dtype(), tensor.shape())});
  }
  return references;
}

void check_against_references(const NamedTensors& outputs, const NamedTensors& references,
                              const RunOptions& run) {
  std::string faults;
  for (const auto& [name, expected] : references) {
    const Tensor& actual = std::ranges::find(outputs, name, &NamedTensor::name)->tensor;
    if (run.accuracy_threshold) {
      const double loss = accuracy_loss(run.accuracy_measure, actual, expected, run.tolerance);
      say("Accuracy loss of output {}: {:g} ({})", quote(name), loss,
          measure_names.at(static_cast<std::size_t>(run.accuracy_measure)));
      const bool passes = loss <= *run.accuracy_threshold;
      if (!passes)
        faults += fmt::format("\n  output {}: the loss {:g} is above the threshold {:g}", quote(name), loss,
                              *run.accuracy_threshold);
    } else if (const auto how = mismatch(actual, expected, run.tolerance)) {
      faults += fmt::format("\n  output {}: {}", quote(name), how->text);
    }
  }
  if (!faults.empty()) throw Error("the results differ from --loadRefOutputs:" + faults);
  say("Check passed: {} of {} as in --loadRefOutputs", references.size(), counted(outputs.size(), "output"));
}

}  // namespace kerf::cli
