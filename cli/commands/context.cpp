#include "cli/commands/context.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/explain.hpp"
#include "runtime/access.hpp"
#include "runtime/program/bound_run.hpp"
#include "support/text.hpp"

namespace kerf::cli {
using namespace runtime;
namespace {

std::size_t bytes_of(const Tensor& tensor) { return tensor.size() * size_of(tensor.dtype()); }

}  // namespace

Args Job::arguments(const NamedTensors& tensors) const {
  Args args = numbers;
  for (const auto& [name, tensor] : tensors) args.emplace_back(name, tensor);
  return args;
}

Context::Context(const Job& job, bool as_cuda_graph)
    : program_(job.program), streams_{Stream(device()), Stream(device()), Stream(device())} {
  for (const auto& [name, tensor] : job.inputs) {
    inputs_.push_back({name, Tensor::empty(tensor.dtype(), tensor.shape(), device())});
    tensor.to_host(host_inputs_.emplace_back(device(), bytes_of(tensor)).data(), tensor.dtype());
  }
  upload();
  streams_.upload.synchronize();

  const Compiled& compiled = Access::compiled(program_);
  Args args = job.arguments(inputs_);
  Resolved chosen = compiled.signature.resolve_sizes(args);
  chosen.profile = job.profile;
  const std::size_t workspace_bytes = std::max<std::size_t>(
      program_.workspace_bytes(args), compiled.plans()[chosen.profile].workspace_bytes(chosen.sizes));
  workspace_ = Tensor::empty(u8, {static_cast<std::int64_t>(workspace_bytes)}, device());
  for (const auto& [name, dtype, shape] : program_.outputs()) {
    outputs_.push_back({name, Tensor::empty(dtype, evaluate(shape, chosen.sizes), device())});
    host_outputs_.emplace_back(device(), bytes_of(outputs_.back().tensor));
    args.emplace_back(name, outputs_.back().tensor);
  }

  for (const dsl::Update& update : compiled.graph->updates) {
    outputs_.push_back(inputs_[update.input]);
    host_outputs_.emplace_back(device(), bytes_of(outputs_.back().tensor));
  }

  // A binding checks the arguments, but always takes the first profile that fits.
  binding_ = program_.bind(args, {streams_.compute.get(), workspace_->data(), workspace_bytes});
  resolved_ = Access::bound(*binding_).resolved;
  resolved_.profile = chosen.profile;
  if (compiled.executor)
    launches_ = compiled.executor->lay_out(resolved_, workspace_->data(), Access::bound(*binding_).faults);
  // Bad data in the inputs is reported here, outside the timing.
  if (compiled.reporter) {
    binding_->launch();
    device().synchronize();
  }
  if (as_cuda_graph) graph_.emplace(streams_.compute, [this] { launch(); });
}

void Context::compute_afresh() const {
  device().synchronize();
  upload();
  streams_.upload.synchronize();
  compute();
  streams_.compute.synchronize();
}

void Context::upload() const {
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    streams_.upload.upload(inputs_[i].tensor.data(), host_inputs_[i].data(), host_inputs_[i].size());
}

void Context::download() const {
  for (std::size_t i = 0; i < outputs_.size(); ++i)
    streams_.download.download(host_outputs_[i].data(), outputs_[i].tensor.data(), host_outputs_[i].size());
}

void Context::launch() const {
  if (device() == Device::cpu()) {
    binding_->launch();
  } else {
    launches_.enqueue(streams_.compute.get());
  }
}

void Context::compute() const {
  if (graph_) {
    graph_->replay(streams_.compute);
  } else {
    launch();
  }
}

std::vector<std::string> Context::layer_names() const {
  if (device() == Device::cpu()) return {"reference interpreter"};
  const codegen::Plan& running = Access::compiled(program_).executor->plans()[resolved_.profile];
  std::vector<std::string> names;
  names.reserve(launches_.size());
  for (std::size_t i = 0; i < launches_.size(); ++i)
    names.push_back(layer_name(running, launches_.kernel(i)));
  return names;
}

void Context::compute_layer(std::size_t layer) const {
  if (device() == Device::cpu()) {
    launch();
  } else {
    launches_.enqueue_one(layer, streams_.compute.get());
  }
}

std::int64_t Context::bytes_moved() const {
  if (device() == Device::cpu())
    return dsl::evaluate(Access::compiled(program_).plans()[resolved_.profile].least_bytes, resolved_.sizes);
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < launches_.size(); ++i)
    bytes +=
        dsl::evaluate(launches_.kernel(i).bytes_read + launches_.kernel(i).bytes_written, resolved_.sizes);
  return bytes;
}

std::string layer_name(const codegen::Plan& plan, const codegen::Kernel& kernel) {
  return fmt::format("kernel {}: {}", &kernel - plan.kernels.data() + 1, codegen::ops_of(kernel));
}

}  // namespace kerf::cli
