// kerf run: builds a model, gathers its inputs, times it, and hands over the results.
#include <algorithm>
#include "cli/commands/building.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/memory.hpp"
#include "cli/commands/verify.hpp"
#include "cli/io/console.hpp"
#include "cli/io/destinations.hpp"
#include "codegen/planner.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments/input_generator.hpp"
#include "runtime/arguments/npy.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/testing/valid_inputs.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf::cli {
using runtime::shape_text;
namespace {

/// Its PTX serves every later GPU.
constexpr std::string_view oldest_arch = "sm_75";

Options options_to_run(const Model& model, const CommandLine& line, const Builder& builder,
                       const NamedSizes& given) {
  if (!model.bundle) return builder.options(model, given);
  if (line.has("saveEngine"))
    throw ArgumentError("--saveEngine cannot go with a bundle; `kerf precompile` builds one again");
  for (const std::string_view flag : {"minShapes", "optShapes", "maxShapes", "best", "timingCacheFile"}) {
    if (line.has(flag)) note("--{} changes nothing: a bundle is already built", flag);
  }
  return model.bundle->options();
}

Program build(const Model& model, const CommandLine& line, const Builder& builder, const Options& options,
              Device device) {
  if (model.bundle) return model.bundle->program(device);
  if (const auto path = line.text("saveEngine")) {
    std::vector<std::string> archs = builder.archs();
    if (archs.empty()) {
      note("no GPU is in use, so the bundle is for {} and, through PTX, later ones; see --arch", oldest_arch);
      archs.emplace_back(oldest_arch);
    }
    const Bundle bundle = precompile(model.graph, archs, options);
    save_bundle(bundle, *path);
    if (device.is_cuda() && !line.has("arch")) return bundle.program(device);
  }
  return compile(model.graph, device, options);
}

void check_memory(const dsl::GraphData& graph, const NamedSizes& sizes, Device device, std::size_t streams) {
  double bytes = 0;
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const auto& [name, node] : *ports) {
      bytes += static_cast<double>(runtime::element_count(runtime::evaluate(node->shape, sizes))) *
               static_cast<double>(size_of(node->dtype));
    }
  }
  // Each stream has a copy to transfer and one to compute on, beside the one that is read or reported.
  const double needed = bytes * static_cast<double>(1 + streams * (device.is_cuda() ? 1 : 2));
  const auto present = static_cast<double>(host_memory_bytes());
  if (needed > present) {
    throw DeviceError(fmt::format("these shapes need {:.1f} GB of host memory, and there are {:.1f} GB",
                                  needed / 1e9, present / 1e9));
  }
}

NamedTensors gather_inputs(const Model& model, const NamedSizes& sizes) {
  const runtime::InputGenerator generator(model.data(), sizes);
  NamedTensors inputs;
  for (const auto& [name, node] : model.data().inputs) {
    const Sizes shape = runtime::evaluate(node->shape, sizes);
    const auto file = model.files.find(name);
    const bool is_loaded = file != model.files.end();
    inputs.push_back(
        {name, is_loaded ? file->second.read(node->dtype, shape) : generator.generate(inputs.size())});
    say("Input {}: {} {}, {}", quote(name), to_string(node->dtype), shape_text(shape),
        is_loaded ? "from " + quote(file->second.path().string()) : "generated");
  }
  return inputs;
}

/// For when the graph computes bad data from generated inputs. If it comes from a file, this throws again.
void draw_again(const Model& model, const NamedSizes& sizes, Job& job) {
  std::vector<Tensor> tensors;
  std::vector<bool> is_generated;
  for (const auto& [name, tensor] : job.inputs) {
    tensors.push_back(tensor);
    is_generated.push_back(!model.files.contains(name));
  }
  runtime::InputGenerator generator(model.data(), sizes);
  runtime::redraw_until_valid(model.data(), generator, job.numbers, is_generated, tensors);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (std::exchange(job.inputs[i].tensor, tensors[i]).data() != tensors[i].data())
      note("input {} is generated from a narrower range, so that it is valid", quote(job.inputs[i].name));
  }
}

void report_profiles(const std::vector<Profile>& profiles) {
  if (profiles.empty()) say("Profile 0: takes every shape that the model does");
  for (std::size_t number = 0; number < profiles.size(); ++number) {
    for (const auto& [dim, min, opt, max] : profiles[number])
      say("Profile {}: {} has min {}, opt {} and max {}", number, quote(dim), min, opt, max);
  }
}

void report_plan(const Program& program, const CommandLine& line, const RunOptions& run, std::size_t profile,
                 const NamedSizes& sizes) {
  if (line.has("dumpLayerInfo") || line.has("verbose")) fmt::print("{}", program.explain());
  if (line.has("verbose")) say("Cache: {}", cache_activity());
  const auto path = line.text("exportLayerInfo");
  if (!path) return;
  const runtime::Compiled& compiled = runtime::Access::compiled(program);
  // The cpu device has no plan, so it reports the one that a GPU would run.
  const codegen::Plan plan = compiled.executor
                                 ? compiled.executor->plans()[profile]
                                 : codegen::make_plan(*compiled.graph, compiled.requests[profile]);
  write_in_place(*path, layer_info_json(plan, sizes, run.verbosity));
}

void report_times(const Contexts& contexts, const CommandLine& line, const RunOptions& run) {
  const Context& first = contexts.front();
  std::fflush(stdout);
  const Trace trace = time_queries(contexts, run.timing);
  fmt::print("{}", summary(trace, first.bytes_moved(), run.summary));
  if (first.device().is_cuda()) {
    for (const std::string& caveat : timing_caveats(trace, contexts.size())) note("{}", caveat);
  }
  if (const auto path = line.text("exportTimes")) write_in_place(*path, times_json(trace));
  if (!line.has("exportProfile") && !line.has("dumpProfile")) return;
  const std::vector<LayerTimes> layers = time_layers(first, run.timing.iterations);
  if (line.has("dumpProfile")) fmt::print("\n{}", layer_table(layers));
  if (const auto path = line.text("exportProfile"))
    write_in_place(*path, profile_json(layers, run.timing.iterations));
}

void report_outputs(const NamedTensors& outputs, const CommandLine& line) {
  if (line.has("dumpOutput")) fmt::print("\n=== Outputs ===\n{}", outputs_json(outputs));
  if (const auto path = line.text("exportOutput")) write_in_place(*path, outputs_json(outputs));
  const auto folder = line.text("saveOutputs");
  for (std::size_t i = 0; folder && i < outputs.size(); ++i) {
    // Replacing, unlike writing, never follows a link out of the folder.
    const auto path = std::filesystem::path(*folder) / output_file_name(outputs[i].name, i);
    replace_file(path, runtime::to_npy(outputs[i].tensor));
    say("Saved output {} as {}", quote(outputs[i].name), quote(path.string()));
  }
}

}  // namespace

void run_command(const CommandLine& line) {
  const RunOptions run(line);
  const std::filesystem::path path = only_model_path(line);
  const Device device = chosen_device(line);
  const Builder builder(line, device);
  const Model model = open_model(path, line, builder.site());
  check_destinations(line, model);
  const NamedSizes given = given_sizes(model, line);
  const Options options = options_to_run(model, line, builder, given);
  say("Model: {} ({})", quote(path.string()), model.kind);
  say("Device: {}{}", device.name(),
      line.has("device") || device.is_cuda() ? "" : " (the reference interpreter, since no GPU was found)");

  if (line.has("dumpOptimizationProfile")) report_profiles(options.profiles);
  const std::size_t profile = chosen_profile(model, given, options, run.profile);
  if (line.has("skipInference"))
    return report_plan(build(model, line, builder, options, device), line, run, profile, given);

  const NamedSizes sizes = complete_sizes(model, given, options, run.profile);
  check_memory(model.data(), sizes, device, run.streams);
  Args numbers = number_arguments(model, line, sizes);
  NamedTensors inputs = gather_inputs(model, sizes);
  Job job{build(model, line, builder, options, device), std::move(inputs), std::move(numbers), profile};
  if (options.profiles.size() > 1) say("Profile: {}", profile);
  report_plan(job.program, line, run, profile, sizes);

  if (run.uses_cuda_graph && !device.is_cuda()) note("--useCudaGraph changes nothing without a GPU");
  Contexts contexts;
  try {
    contexts.emplace_back(job, run.uses_cuda_graph);
  } catch (const DataError&) {
    draw_again(model, sizes, job);
  }
  while (contexts.size() < run.streams) contexts.emplace_back(job, run.uses_cuda_graph);
  for (const auto& [name, tensor] : contexts.front().outputs())
    say("Output {}: {} {}", quote(name), to_string(tensor.dtype()), shape_text(tensor.shape()));
  const NamedTensors references = read_references(model, contexts.front().outputs());
  report_times(contexts, line, run);
  if (!model.data().updates.empty()) std::ranges::for_each(contexts, &Context::compute_afresh);
  report_outputs(contexts.front().outputs(), line);
  if (!references.empty()) check_against_references(contexts.front().outputs(), references, run);
  if (line.has("check")) check_kernels(model, options, job, contexts, run.tolerance);
}

}  // namespace kerf::cli
