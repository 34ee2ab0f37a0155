// Running a Program.
#include "kerf/program.hpp"

#include <fmt/core.h>

#include "runtime/access.hpp"
#include "runtime/backends/cuda/nvtx.hpp"
#include "runtime/backends/reference/interpreter.hpp"
#include "runtime/program/bound_run.hpp"
#include "support/text.hpp"

namespace kerf {
namespace runtime {

struct Results {
  std::shared_ptr<const Compiled> program;
  std::vector<Tensor> tensors;
  /// Freeing it would wait for the run.
  Tensor workspace;
};

namespace {

/// Starts the message of an ArgumentError with the call that it came from.
template <class Body>
auto in_call(std::string_view call, const Body& body) {
  try {
    return body();
  } catch (const DataError&) {
    throw;  // It may come from an earlier call.
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", call, error.what()));
  }
}

std::size_t workspace_needed(const Compiled& program, const Resolved& run) {
  return program.plans()[run.profile].workspace_bytes(run.sizes);
}

FaultRoute route_faults(const Compiled& program, const Launch& launch, bool is_bound) {
  const std::shared_ptr<Mailbox> given = launch.faults ? Access::mailbox(*launch.faults) : nullptr;
  if (given && given->device() != program.device && (given->device().is_cuda() || program.device.is_cuda())) {
    throw ArgumentError(fmt::format("the Faults are for {}, but the program is on {}", given->device().name(),
                                    program.device.name()));
  }
  if (!program.reporter) return {};
  return program.reporter->route(given, program.is_checked || !program.device.is_cuda(),
                                 is_bound || Access::backend(program.device).is_capturing(launch.stream));
}

Launches lay_out(const Compiled& program, const Resolved& run, const Launch& launch, const FaultRoute& faults,
                 std::size_t needed) {
  if (needed > 0 && (!launch.workspace || launch.workspace_bytes < needed)) {
    throw ArgumentError(fmt::format("these inputs need a workspace of {} bytes, but {} were given", needed,
                                    launch.workspace ? launch.workspace_bytes : 0));
  }
  if (needed > 0 && reinterpret_cast<std::uintptr_t>(launch.workspace) % codegen::workspace_alignment != 0) {
    throw ArgumentError(
        fmt::format("the workspace is not aligned to {} bytes", codegen::workspace_alignment));
  }
  program.signature.check_outputs(run, {static_cast<std::byte*>(launch.workspace), needed});
  return program.executor ? program.executor->lay_out(run, launch.workspace, faults) : Launches();
}

/// Refuses before anything has touched the stream, so that the caller's capture stays valid.
void refuse_capture(const Compiled& program, void* stream, std::string_view reason) {
  if (Access::backend(program.device).is_capturing(stream))
    throw ArgumentError(fmt::format("the stream is capturing a CUDA graph, but {}", reason));
}

/// Has reading an output throw what this run finds, unless the run reports elsewhere.
void mark_outputs(const Compiled& program, const Resolved& run, const FaultRoute& faults) {
  const std::uint32_t writer = faults.reporting == Reporting::later ? program.reporter->number() : 0;
  const auto mark = [&](const View* written) {
    if (const Allocation* owner = Access::owner(*written))
      owner->writer.store(writer, std::memory_order_relaxed);
  };
  for (const View* output : run.outputs) mark(output);
  for (const dsl::Update& update : program.graph->updates) mark(run.inputs[update.input]);
}

void execute(const Compiled& program, const Resolved& run, const Launches& launches, const FaultRoute& faults,
             void* stream, const char* nvtx_range) {
  if (faults.reporting == Reporting::later) program.reporter->throw_pending();
  const NvtxRange range(nvtx_range);
  if (program.is_checked)
    refuse_capture(program, stream, "a checked run waits for the GPU; compile without Options::checked");
  mark_outputs(program, run, faults);
  if (program.interpreted) {
    if (const std::optional<dsl::Finding> finding = interpret(*program.interpreted, run))
      faults.mailbox->note({faults.tag, *finding});
  }
  launches.enqueue(stream);
  if (program.is_checked) Access::backend(program.device).synchronize(stream);
  if (faults.reporting == Reporting::at_once) Reporter::throw_from(*faults.mailbox);
}

std::vector<Port> ports(const std::vector<dsl::NamedNode>& nodes) {
  std::vector<Port> result;
  result.reserve(nodes.size());
  for (const auto& [name, node] : nodes) result.push_back({name, node->dtype, node->shape});
  return result;
}

}  // namespace
}  // namespace runtime

using namespace runtime;

Outputs Program::operator()(const Args& inputs, void* stream) const {
  return in_call("run", [&] {
    Resolved run = compiled_->signature.resolve_inputs(inputs);
    refuse_capture(*compiled_, stream, "this call allocates; use Program::run with your own memory");
    // Where the caller sees no workspace, the reference device has no need to plan one.
    const std::size_t bytes = compiled_->executor ? workspace_needed(*compiled_, run) : 0;
    Results results{compiled_, {}, Tensor::empty(u8, {static_cast<std::int64_t>(bytes)}, device())};
    for (std::size_t i = 0; const auto& [name, node] : compiled_->graph->outputs) {
      if (run.outputs[i++])
        throw ArgumentError(fmt::format(
            "{} is an output, which this call allocates; Program::run takes your own", quote(name)));
      results.tensors.push_back(Tensor::empty(node->dtype, evaluate(node->shape, run.sizes), device()));
    }
    const std::vector<View> views(results.tensors.begin(), results.tensors.end());
    for (std::size_t i = 0; i < views.size(); ++i) run.outputs[i] = &views[i];
    const Launch launch{stream, results.workspace.data(), bytes};
    const FaultRoute faults = route_faults(*compiled_, launch, false);
    execute(*compiled_, run, lay_out(*compiled_, run, launch, faults, bytes), faults, stream, nullptr);
    return Access::make<Outputs>(std::make_shared<const Results>(std::move(results)));
  });
}

void Program::run(const Args& inputs_and_outputs, Launch launch) const {
  in_call("run", [&] {
    const Resolved run = compiled_->signature.resolve_inputs(inputs_and_outputs);
    const FaultRoute faults = route_faults(*compiled_, launch, false);
    const Launches launches = lay_out(*compiled_, run, launch, faults, workspace_needed(*compiled_, run));
    execute(*compiled_, run, launches, faults, launch.stream, launch.nvtx_range);
  });
}

Status Program::try_run(const Args& inputs_and_outputs, Launch launch) const noexcept {
  try {
    run(inputs_and_outputs, launch);
    return {};
  } catch (...) {
    return Access::caught();
  }
}

Binding Program::bind(const Args& inputs_and_outputs, Launch launch) const {
  return in_call("bind", [&] {
    const auto run = std::make_shared<BoundRun>(BoundRun{compiled_, inputs_and_outputs, launch.stream});
    if (launch.nvtx_range) run->nvtx_range = launch.nvtx_range;
    run->resolved = compiled_->signature.resolve_inputs(run->args);
    run->faults = route_faults(*compiled_, launch, true);
    run->launches =
        lay_out(*compiled_, run->resolved, launch, run->faults, workspace_needed(*compiled_, run->resolved));
    return Access::make<Binding>(run);
  });
}

void Binding::launch(void* stream) const {
  in_call("launch", [&] {
    execute(*run_->program, run_->resolved, run_->launches, run_->faults, stream ? stream : run_->stream,
            run_->nvtx_range ? run_->nvtx_range->c_str() : nullptr);
  });
}

Sizes Program::output_shape(std::string_view name, const Args& inputs) const {
  return in_call("output_shape", [&] {
    const Shape& shape = compiled_->graph->outputs[compiled_->signature.output_index(name)].node->shape;
    return evaluate(shape, compiled_->signature.resolve_sizes(inputs).sizes);
  });
}

Args Program::named_sizes(const Args& inputs) const {
  return in_call("named_sizes", [&] {
    const Sizes sizes = compiled_->signature.resolve_sizes(inputs).sizes;
    Args args;
    for (std::size_t slot = 0; slot < sizes.size(); ++slot) {
      if (sizes[slot] != SizeSolver::unknown)
        args.emplace_back(compiled_->graph->declarations.size_names[slot], sizes[slot]);
    }
    return args;
  });
}

std::size_t Program::workspace_bytes(const Args& inputs) const {
  return in_call("workspace_bytes",
                 [&] { return workspace_needed(*compiled_, compiled_->signature.resolve_sizes(inputs)); });
}

std::size_t Program::max_workspace_bytes(std::optional<std::size_t> profile) const {
  return in_call("max_workspace_bytes", [&] {
    const std::size_t count = compiled_->requests.size();
    if (profile && *profile >= count) {
      throw ArgumentError(fmt::format("there is no profile {}: the program has {}, counted from 0", *profile,
                                      counted(count, "profile")));
    }
    std::size_t most = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (profile.value_or(i) == i)
        most = std::max(most, runtime::max_workspace_bytes(*compiled_->graph, compiled_->plans()[i],
                                                           compiled_->requests[i]));
    }
    return most;
  });
}

std::size_t Program::kernel_count(const Args& inputs) const {
  return in_call("kernel_count", [&] {
    const Resolved run = compiled_->signature.resolve_sizes(inputs);
    return compiled_->executor ? compiled_->executor->launch_count(run) : 0;
  });
}

std::vector<Port> Program::updated() const {
  std::vector<dsl::NamedNode> nodes;
  for (const dsl::Update& update : compiled_->graph->updates)
    nodes.push_back(compiled_->graph->inputs[update.input]);
  return ports(nodes);
}

std::vector<Port> Program::inputs() const { return ports(compiled_->graph->inputs); }
std::vector<Port> Program::scalars() const { return ports(compiled_->graph->scalars); }
std::vector<Port> Program::outputs() const { return ports(compiled_->graph->outputs); }
Device Program::device() const { return compiled_->device; }

std::string Program::explain(Explain options) const {
  const Compiled& program = *compiled_;
  std::string text = runtime::explain(*program.graph, program.requests, program.plans(), options.source);
  if (!program.executor) return "The cpu device interprets the graph. A GPU would run this plan:\n" + text;
  for (const std::string& line : program.executor->unoptimised()) text += line + '\n';
  return text;
}

Tensor Outputs::operator[](std::string_view name) const {
  return results_->tensors[results_->program->signature.output_index(name)];
}

std::vector<Tensor> Outputs::list(std::string_view name) const {
  const auto [first, length] = results_->program->signature.output_list(name);
  const auto items = std::span(results_->tensors).subspan(first, length);
  return {items.begin(), items.end()};
}

}  // namespace kerf
