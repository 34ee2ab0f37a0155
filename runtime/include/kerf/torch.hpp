// A graph as a differentiable function of libtorch tensors, on PyTorch's current stream and allocator.
// All of it is in this header: libkerf never links libtorch, so include it where your own program does.
#pragma once
#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <span>

#include "kerf/kerf.hpp"

#if __has_include(<c10/cuda/impl/cuda_cmake_macros.h>) && __has_include(<cuda_runtime_api.h>)
#include <c10/cuda/CUDAStream.h>
#define KERF_TORCH_HAS_CUDA
#endif

namespace kerf {
namespace detail {

inline at::ScalarType torch_type_of(DType type) {
  switch (type) {
    case boolean: return at::kBool;
    case u8: return at::kByte;
    case i8: return at::kChar;
    case i16: return at::kShort;
    case i32: return at::kInt;
    case i64: return at::kLong;
    case f16: return at::kHalf;
    case bf16: return at::kBFloat16;
    case f32: return at::kFloat;
    case f64: return at::kDouble;
#if __has_include(<c10/util/Float8_e4m3fn.h>)
    case f8e4m3: return at::kFloat8_e4m3fn;
    case f8e5m2: return at::kFloat8_e5m2;
#endif
    default: throw ArgumentError("TorchFunction: this PyTorch has no " + std::string(to_string(type)));
  }
}

inline void* current_stream_of(c10::Device device) {
  if (device.is_cpu()) return nullptr;
#ifdef KERF_TORCH_HAS_CUDA
  if (device.is_cuda()) return c10::cuda::getCurrentCUDAStream(device.index()).stream();
#endif
  throw ArgumentError("TorchFunction: a tensor is on " + device.str() +
                      ", but it takes the cpu, and cuda if it is compiled with the headers of CUDA");
}

/// A graph, and what has been made of it so far: its programs, and its backward graphs.
class TorchGraph {
 public:
  /// `order` is how often it has been differentiated.
  TorchGraph(const Graph& graph, const Options& options, std::vector<std::string> saved, int order = 0)
      : TorchGraph(compile(graph, Device::cpu(), options), graph, options, std::move(saved), order) {}

  const std::vector<Port> inputs;
  const std::vector<Port> scalars;
  const std::vector<Port> outputs;

  /// As constants, since autograd would not notice an update.
  Args arguments_of(at::TensorList tensors, Args numbers) const {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const void* data = tensors[i].data_ptr();
      numbers.emplace_back(inputs[i].name,
                           View(data, inputs[i].dtype, tensors[i].sizes().vec(), tensors[i].strides().vec()));
    }
    return numbers;
  }

  void check(at::TensorList tensors) const {
    if (tensors.size() != inputs.size()) {
      throw ArgumentError("TorchFunction: the graph has " + std::to_string(inputs.size()) +
                          " inputs, but was given " + std::to_string(tensors.size()));
    }
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const at::Tensor& tensor = tensors[i];
      const auto refuse = [&](const std::string& why) {
        throw ArgumentError("TorchFunction: input \"" + inputs[i].name + "\" " + why);
      };
      if (!tensor.defined() || tensor.layout() != at::kStrided || tensor.is_nested())
        refuse("is undefined, sparse or nested");
      if (tensor.scalar_type() != torch_type_of(inputs[i].dtype)) {
        refuse("is " + std::string(c10::toString(tensor.scalar_type())) + ", but the graph says " +
               std::string(to_string(inputs[i].dtype)));
      }
      if (tensor.device() != tensors[0].device())
        refuse("is on " + tensor.device().str() + ", but the first is on " + tensors[0].device().str());
    }
  }

  std::vector<at::Tensor> run(c10::Device device, Args args) {
    void* const stream = current_stream_of(device);
    const Program program = program_for(device);
    const auto allocate = [&](const Sizes& shape, at::ScalarType type) {
      return at::empty(shape, at::TensorOptions(type).device(device));
    };
    std::vector<at::Tensor> results;
    results.reserve(outputs.size());
    for (const Port& port : outputs)
      results.push_back(allocate(program.output_shape(port.name, args), torch_type_of(port.dtype)));
    // PyTorch reuses memory in stream order, so the workspace may be dropped once the run is enqueued.
    constexpr std::size_t alignment = 256;
    const std::size_t bytes = program.workspace_bytes(args);
    std::size_t room = bytes + alignment;
    const at::Tensor workspace = allocate({static_cast<std::int64_t>(room)}, at::kByte);
    void* start = workspace.data_ptr();
    for (std::size_t i = 0; i < results.size(); ++i)
      args.emplace_back(outputs[i].name,
                        View(results[i].data_ptr(), outputs[i].dtype, results[i].sizes().vec()));
    program.run(args, {stream, std::align(alignment, bytes, start, room), bytes});
    return results;
  }

  Args named_sizes(const Args& args) const { return reference_.named_sizes(args); }

  /// From all float outputs to these inputs.
  std::shared_ptr<TorchGraph> backward_to(const std::vector<std::string>& wrt) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<TorchGraph>& made = backwards_[wrt];
    if (made) return made;
    Backward names{
        .of = {}, .wrt = wrt, .saved = saved_, .prefix = "gradient " + std::to_string(order_ + 1) + " of "};
    for (const Port& port : outputs) {
      if (is_float(port.dtype)) names.of.push_back(port.name);
    }
    return made = std::make_shared<TorchGraph>(backward(graph_, names), options_, std::vector<std::string>(),
                                               order_ + 1);
  }

 private:
  TorchGraph(const Program& reference, Graph graph, Options options, std::vector<std::string> saved,
             int order)
      : inputs(reference.inputs()),
        scalars(reference.scalars()),
        outputs(reference.outputs()),
        graph_(std::move(graph)),
        options_(std::move(options)),
        saved_(std::move(saved)),
        order_(order),
        reference_(reference) {}

  Program program_for(c10::Device device) {
    if (device.is_cpu()) return reference_;
    const std::lock_guard lock(mutex_);
    auto found = programs_.find(device.index());
    if (found == programs_.end())
      found =
          programs_.emplace(device.index(), compile(graph_, Device::cuda(device.index()), options_)).first;
    return found->second;
  }

  Graph graph_;
  Options options_;
  std::vector<std::string> saved_;
  int order_;
  Program reference_;
  std::mutex mutex_;
  std::map<c10::DeviceIndex, Program> programs_;
  std::map<std::vector<std::string>, std::shared_ptr<TorchGraph>> backwards_;
};

/// One call, and what its backward pass needs besides tensors.
struct TorchCall : torch::CustomClassHolder {
  std::shared_ptr<TorchGraph> graph;
  Args numbers;
  /// The inputs that need a gradient, by number.
  std::vector<std::size_t> variables;
  std::shared_ptr<TorchGraph> backward;
  Args backward_numbers;
};

inline std::vector<at::Tensor> call_torch_graph(std::shared_ptr<TorchGraph>, std::vector<at::Tensor>, Args);

struct TorchAutograd : torch::autograd::Function<TorchAutograd> {
  using Context = torch::autograd::AutogradContext;

  static std::vector<at::Tensor> forward(Context* context, at::TensorList inputs,
                                         const c10::intrusive_ptr<TorchCall>& call) {
    TorchGraph& graph = *call->graph;
    const Args args = graph.arguments_of(inputs, call->numbers);
    std::vector<at::Tensor> outputs = graph.run(inputs.empty() ? at::kCPU : inputs[0].device(), args);
    if (!call->backward) return outputs;

    call->backward_numbers = graph.named_sizes(args);
    for (const Arg& number : call->numbers) {
      if (std::ranges::count(call->backward->scalars, number.name(), &Port::name) > 0)
        call->backward_numbers.push_back(number);
    }
    // The backward graph takes forward inputs, then saved outputs, and then cotangents.
    std::map<std::string_view, const at::Tensor*> by_name;
    for (std::size_t i = 0; i < inputs.size(); ++i) by_name[graph.inputs[i].name] = &inputs[i];
    for (std::size_t i = 0; i < outputs.size(); ++i) by_name[graph.outputs[i].name] = &outputs[i];
    const auto cotangents = std::ranges::count_if(graph.outputs, is_float, &Port::dtype);
    std::vector<at::Tensor> kept;
    for (const Port& port :
         std::span(call->backward->inputs.begin(), call->backward->inputs.end() - cotangents))
      kept.push_back(*by_name.at(port.name));
    context->save_for_backward(std::move(kept));
    context->saved_data["call"] = c10::IValue::make_capsule(call);
    return outputs;
  }

  static std::vector<at::Tensor> backward(Context* context, const std::vector<at::Tensor>& cotangents) {
    const auto call = c10::static_intrusive_pointer_cast<TorchCall>(context->saved_data["call"].toCapsule());
    std::vector<at::Tensor> inputs = context->get_saved_variables();
    for (std::size_t i = 0; i < cotangents.size(); ++i) {
      if (is_float(call->graph->outputs[i].dtype)) inputs.push_back(cotangents[i]);
    }
    const std::vector<at::Tensor> found =
        call_torch_graph(call->backward, std::move(inputs), call->backward_numbers);
    // The last is for `call`.
    std::vector<at::Tensor> gradients(call->graph->inputs.size() + 1);
    for (std::size_t i = 0; i < found.size(); ++i) gradients[call->variables[i]] = found[i];
    return gradients;
  }
};

inline std::vector<at::Tensor> call_torch_graph(std::shared_ptr<TorchGraph> graph,
                                                std::vector<at::Tensor> inputs, Args numbers) {
  graph->check(inputs);
  const auto call = c10::make_intrusive<TorchCall>();
  std::vector<std::string> wrt;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = inputs[i].resolve_neg();  // PyTorch may negate a view lazily.
    if (!at::GradMode::is_enabled() || !inputs[i].requires_grad()) continue;
    call->variables.push_back(i);
    wrt.push_back(graph->inputs[i].name);
  }
  if (!wrt.empty() && std::ranges::any_of(graph->outputs, is_float, &Port::dtype))
    call->backward = graph->backward_to(wrt);
  call->graph = std::move(graph);
  call->numbers = std::move(numbers);
  return TorchAutograd::apply(at::TensorList(inputs), call);
}

}  // namespace detail

/// Copies share their programs, and threads may share one.
class TorchFunction {
 public:
  /// The graph must not change afterwards. `saved` names the outputs that the backward pass reads instead of
  /// computing them again.
  explicit TorchFunction(const Graph& graph, const Options& options = {}, std::vector<std::string> saved = {})
      : graph_(std::make_shared<detail::TorchGraph>(graph, options, std::move(saved))) {}

  /// Takes the inputs and gives the outputs in the graph's order, and copies none. `numbers` are its scalars,
  /// and the named sizes that no shape gives. The first call on a GPU compiles, as does the first backward
  /// pass to each set of inputs. Tensors on the cpu run on the reference device.
  std::vector<at::Tensor> operator()(std::vector<at::Tensor> inputs, Args numbers = {}) const {
    return detail::call_torch_graph(graph_, std::move(inputs), std::move(numbers));
  }

 private:
  std::shared_ptr<detail::TorchGraph> graph_;
};

}  // namespace kerf
