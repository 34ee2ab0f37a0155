// What one stream of queries needs: its own buffers, its streams, and the launches over them.
#pragma once
#include <deque>

#include "kerf/program.hpp"
#include "runtime/backends/streams.hpp"
#include "runtime/program/executor.hpp"

namespace kerf::cli {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};
using NamedTensors = std::vector<NamedTensor>;

/// What every query runs.
struct Job {
  Program program;
  /// On the cpu device.
  NamedTensors inputs;
  /// The scalars and named sizes.
  Args numbers;
  /// It takes the inputs, but need not be the first that does.
  std::size_t profile;

  /// The numbers, and these tensors.
  Args arguments(const NamedTensors&) const;
};

class Context {
 public:
  /// It has the inputs on the device already.
  Context(const Job&, bool as_cuda_graph);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  struct Streams {
    runtime::Stream upload;
    runtime::Stream compute;
    runtime::Stream download;
  };
  const Streams& streams() const { return streams_; }
  Device device() const { return program_.device(); }

  /// Each only enqueues, on its own stream.
  void upload() const;
  void compute() const;
  void download() const;

  /// One run on the job's own inputs, whatever earlier runs have updated. It waits for the results.
  void compute_afresh() const;

  /// The launches of a run. On the cpu device the interpreter is the only one.
  std::vector<std::string> layer_names() const;
  void compute_layer(std::size_t) const;

  /// Those of the last run, on the device, and then its updated inputs.
  const NamedTensors& outputs() const { return outputs_; }
  /// What a run reads and writes: by the plan, or on the cpu device the least that a plan could.
  std::int64_t bytes_moved() const;

 private:
  void launch() const;

  Program program_;
  Streams streams_;
  NamedTensors inputs_;
  NamedTensors outputs_;
  std::vector<runtime::PinnedBuffer> host_inputs_;
  std::vector<runtime::PinnedBuffer> host_outputs_;
  std::optional<Tensor> workspace_;
  std::optional<Binding> binding_;
  runtime::Resolved resolved_;
  runtime::Launches launches_;
  std::optional<runtime::CapturedGraph> graph_;
};
using Contexts = std::deque<Context>;

/// "kernel 2: exp, sum", for the second of a plan.
std::string layer_name(const codegen::Plan&, const codegen::Kernel&);

}  // namespace kerf::cli
