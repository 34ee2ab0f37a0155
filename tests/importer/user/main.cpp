// Uses kerf::onnx through its public header alone. Graphs and errors must cross between the two libraries.
#include <iostream>
#include <kerf/onnx.hpp>
#include <kerf/program.hpp>

using namespace kerf;

namespace {

bool runs_cumsum(const std::filesystem::path& folder) {
  const auto tensor = [&](const char* name) { return load_onnx_tensor(folder / "test_data_set_0" / name); };
  const Graph graph =
      OnnxModel::load(folder / "model.onnx").to_graph({.constants = {{"axis", tensor("input_1.pb")}}});
  const Outputs outputs = compile(graph, Device::cpu())({{"x", tensor("input_0.pb")}});
  return outputs["y"].to_vector<double>() == tensor("output_0.pb").to_vector<double>();
}

bool is_refused(const std::filesystem::path& folder) {
  try {
    OnnxModel::load(folder / "model.onnx");
  } catch (const GraphError&) {
    return true;
  }
  return false;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const std::filesystem::path cases = arguments[1];
  if (runs_cumsum(cases / "test_cumsum_1d") && is_refused(cases / "test_lstm_defaults")) return 0;
  std::cerr << "kerf::onnx gave a wrong result\n";
  return 1;
}
