// ONNX's own cases, one for each form of each operator up to opset 17.
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "support/files.hpp"
#include "trial.hpp"

namespace kerf::test {
namespace {

namespace fs = std::filesystem;

/// By the rule of ONNX's test runner: rtol 1e-3 and atol 1e-7.
std::string mismatch(const HostTensor& actual, const HostTensor& expected) {
  if (!is_float(expected.dtype) || actual.dtype != expected.dtype || actual.shape != expected.shape)
    return difference(actual, expected);
  const Reals got = actual.reals();
  const Reals wanted = expected.reals();
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool is_close =
        std::isfinite(wanted[i]) && std::fabs(got[i] - wanted[i]) <= 1e-7 + 1e-3 * std::fabs(wanted[i]);
    if (!is_close && got[i] != wanted[i] && !(std::isnan(got[i]) && std::isnan(wanted[i])))
      return fmt::format("element {} is {}, not {}", i, got[i], wanted[i]);
  }
  return {};
}

/// The emulator compiles each case, so it runs only a sample unless KERF_TEST_DEVICES names it.
std::vector<Device> devices_for(bool is_in_sample) {
  std::vector<Device> devices = all_devices();
  if (!is_in_sample && !environment("KERF_TEST_DEVICES")) std::erase(devices, Device::emulator());
  return devices;
}

Tensor tensor_of(const fs::path& folder, std::string_view kind, std::size_t index) {
  return load_onnx_tensor(folder / "test_data_set_0" / fmt::format("{}_{}.pb", kind, index));
}

/// Nothing if the case has an operator or a dtype that kerf lacks.
std::optional<std::pair<Graph, Inputs>> import_case(const fs::path& folder) {
  try {
    const OnnxModel model = OnnxModel::load(folder / "model.onnx");
    OnnxOptions options;
    Inputs inputs;
    for (const OnnxInput& input : model.inputs()) {
      const Tensor tensor = tensor_of(folder, "input", inputs.size() + options.constants.size());
      if (input.must_be_constant) {
        options.constants.emplace(input.name, tensor);
      } else {
        inputs.emplace_back(input.name, to_host(tensor));
      }
    }
    return std::pair(model.to_graph(options), inputs);
  } catch (const GraphError& error) {
    for (const std::string_view reason :
         {"kerf cannot import", "has the element type", "is no dense tensor"}) {
      if (std::string_view(error.what()).find(reason) != std::string_view::npos) return std::nullopt;
    }
    throw;
  }
}

void check_case(const fs::path& folder, const Graph& graph, const Inputs& inputs, Device device) {
  INFO("on ", device.name());
  const Program program = compile(graph, device);
  const Results results = run(program, inputs);
  const std::vector<Port> outputs = program.outputs();
  for (std::size_t i = 0; i < outputs.size(); ++i)
    CHECK(mismatch(results.at(outputs[i].name), to_host(tensor_of(folder, "output", i))) == std::string());
}

TEST_CASE("ONNX's node cases pass") {
  constexpr int sample_step = 7;
  int count = 0;
  for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(KERF_ONNX_NODE_CASES), {})) {
    const std::string name = folder.filename();
    // The six casts of bf16 store their data as uint16.
    if (name.find("BFLOAT16") != std::string::npos) continue;
    INFO(name);
    try {
      const auto imported = import_case(folder);
      if (!imported) continue;
      for (const Device device : devices_for(count++ % sample_step == 0))
        check_case(folder, imported->first, imported->second, device);
    } catch (const std::exception& error) {
      FAIL_CHECK(std::string(error.what()));
    }
  }
  // The count in ONNX 1.12. Later releases add cases.
  CHECK(count >= 454);
}

}  // namespace
}  // namespace kerf::test
