#include "trial.hpp"

#include "support/files.hpp"

namespace kerf::test {

std::set<std::filesystem::path> node_cases() {
  const std::filesystem::path cases = environment("KERF_ONNX_NODE_CASES").value_or(KERF_ONNX_NODE_CASES);
  return {std::filesystem::directory_iterator(cases), {}};
}

Graph graph_of(const ModelBuilder& model, const OnnxOptions& options) {
  return OnnxModel::from_bytes(model.bytes()).to_graph(options);
}

std::string Trial::given(const HostTensor& tensor, const std::vector<DeclaredSize>& shape) {
  const std::string name = "x" + std::to_string(inputs_.size());
  inputs_.emplace_back(name, tensor);
  return input(name, tensor.dtype,
               shape.empty() ? std::vector<DeclaredSize>(tensor.shape.begin(), tensor.shape.end()) : shape);
}

void Trial::expect(const std::string& name, const HostTensor& expected) {
  output(name);
  expected_.emplace(name, expected);
}

std::string Trial::shape_of(const std::string& name) const {
  for (const Port& port : compile(graph_of(*this), Device::cpu()).outputs()) {
    if (port.name == name) return to_string(port.shape);
  }
  return "no output";
}

void Trial::check(Tolerance tolerance, Where where) const {
  const Graph graph = graph_of(*this);
  for (const Device device : all_devices()) {
    INFO("on ", device.name());
    check_results(run(compile(graph, device), inputs_), expected_, tolerance, where);
  }
}

void Trial::check_reference(Tolerance tolerance, Where where) const {
  check_results(run_reference(graph_of(*this), inputs_), expected_, tolerance, where);
}

}  // namespace kerf::test
