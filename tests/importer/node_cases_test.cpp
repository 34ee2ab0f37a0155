// ONNX's own cases. Debian's set has one for each form of each operator up to opset 17.
#include <fmt/core.h>
#include <onnx.pb.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "importer/reading/protobuf.hpp"
#include "importer/reading/protobuf_functions.hpp"
#include "support/files.hpp"
#include "trial.hpp"

namespace kerf::test {
namespace {

namespace fs = std::filesystem;

/// Cases whose expected results are at fault, by a part of their names.
constexpr std::string_view faulty_cases[] = {
    // Their data are stored as uint16.
    "BFLOAT16",
    // They align the corners of a length that is no whole number, unlike onnxruntime, PyTorch and later ONNX.
    "downsample_scales_cubic_align_corners",
    "downsample_scales_linear_align_corners",
};

/// By the rule of ONNX's test runner: atol 1e-7, and rtol 1e-3, or 2^-6 for bf16.
std::string mismatch(const HostTensor& actual, const HostTensor& expected) {
  if (!is_float(expected.dtype) || actual.dtype != expected.dtype || actual.shape != expected.shape)
    return difference(actual, expected);
  const double rtol = expected.dtype == bf16 ? 0x1p-6 : 1e-3;
  const Reals got = actual.reals();
  const Reals wanted = expected.reals();
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool is_close =
        std::isfinite(wanted[i]) && std::fabs(got[i] - wanted[i]) <= 1e-7 + rtol * std::fabs(wanted[i]);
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

fs::path file_of(const fs::path& folder, std::string_view kind, std::size_t index) {
  return folder / "test_data_set_0" / fmt::format("{}_{}.pb", kind, index);
}

/// In order, with a sequence as its tensors.
std::vector<HostTensor> expected_outputs(const fs::path& folder) {
  onnx::ModelProto model;
  REQUIRE(model.ParseFromString(*read_file(folder / "model.onnx")));
  std::vector<HostTensor> outputs;
  for (int i = 0; i < model.graph().output_size(); ++i) {
    const fs::path file = file_of(folder, "output", i);
    if (!model.graph().output(i).type().has_sequence_type()) {
      outputs.push_back(to_host(load_onnx_tensor(file)));
      continue;
    }
    constexpr int tensors_of_a_sequence = 3;
    onnx::OperatorSetIdProto sequence;  // Any message keeps the fields that it does not know.
    REQUIRE(sequence.ParseFromString(*read_file(file)));
    for (const std::string& bytes : importer::field_of(sequence, tensors_of_a_sequence)) {
      const auto [dtype, shape, data] = importer::parse_tensor(bytes, {});
      std::ranges::copy(std::as_bytes(std::span(data)), outputs.emplace_back(dtype, shape).bytes.begin());
    }
  }
  return outputs;
}

/// Nothing if the case has an operator or a dtype that kerf lacks.
std::optional<std::pair<Graph, Inputs>> import_case(const fs::path& folder) {
  try {
    const OnnxModel model = OnnxModel::load(folder / "model.onnx");
    OnnxOptions options;
    Inputs inputs;
    for (const OnnxInput& input : model.inputs()) {
      const Tensor tensor =
          load_onnx_tensor(file_of(folder, "input", inputs.size() + options.constants.size()));
      if (input.must_be_constant) {
        options.constants.emplace(input.name, tensor);
      } else {
        inputs.emplace_back(input.name, to_host(tensor));
      }
    }
    return std::pair(model.to_graph(options), inputs);
  } catch (const GraphError& error) {
    for (const std::string_view reason :
         {"unknown operator", "at random", "has the element type", "is no dense tensor"}) {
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
  const std::vector<HostTensor> expected = expected_outputs(folder);
  REQUIRE(outputs.size() == expected.size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    CHECK(mismatch(results.at(outputs[i].name), expected[i]) == std::string());
}

TEST_CASE("ONNX's node cases pass") {
  constexpr int sample_step = 11;
  const bool other_cases = environment("KERF_ONNX_NODE_CASES").has_value();
  int count = 0;
  for (const fs::path& folder : node_cases()) {
    const std::string name = folder.filename();
    const auto is_in_name = [&](std::string_view part) { return name.find(part) != std::string::npos; };
    if (!other_cases && std::ranges::any_of(faulty_cases, is_in_name)) continue;
    INFO(name);
    try {
      const auto imported = import_case(folder);
      if (!imported) continue;
      for (const Device device : devices_for(count++ % sample_step == 0 && !other_cases))
        check_case(folder, imported->first, imported->second, device);
    } catch (const std::exception& error) {
      FAIL_CHECK(std::string(error.what()));
    }
  }
  // The count in ONNX 1.12. Later releases add cases.
  MESSAGE(count, " cases");
  CHECK(count >= 794);
}

}  // namespace
}  // namespace kerf::test
