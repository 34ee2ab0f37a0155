// The command on ONNX's own test cases. The importer's tests cover the operators.
#include "../importer/model_builder.hpp"
#include "shell.hpp"

namespace kerf::test {
namespace {

using Numbers = std::vector<double>;

/// Brings a case's model.onnx, input_N.pb and output_N.pb into the folder.
void fetch_case(const Shell& shell, const std::string& name) {
  const std::filesystem::path folder = std::filesystem::path(KERF_ONNX_NODE_CASES) / name;
  std::filesystem::copy(folder / "model.onnx", shell / "model.onnx");
  std::filesystem::copy(folder / "test_data_set_0", shell / "");
}

}  // namespace

TEST_CASE("the line that Polygraphy's runner makes works, with raw inputs") {
  const Shell shell;
  fetch_case(shell, "test_concat_1d_axis_0");
  shell.write_raw("tmpa", {1, 2}, f32);
  shell.write_raw("tmpb", {3, 4}, f32);
  const Ended ended = shell.ok(
      "kerf --onnx=model.onnx --exportOutput=tmpo --duration=0 --warmUp=0 --noTF32 "
      "--shapes=value0:2 --loadInputs=value0:tmpa,value1:tmpb");
  check_contains(ended.out, "\nLatency: min = ");
  CHECK(shell.json("tmpo").dump() ==
        R"([{"name": "output", "dimensions": "4", "values": [1.0, 2.0, 3.0, 4.0]}])");
  check_contains(shell.ok("kerf doctor").out, "with ONNX import");
}

TEST_CASE("ONNX tensor files are inputs, and one that decides a shape is built in") {
  const Shell shell;
  fetch_case(shell, "test_top_k");
  CHECK(shell.output_of("model.onnx --loadInputs=x:input_0.pb,k:input_1.pb") ==
        Numbers{3, 2, 1, 7, 6, 5, 11, 10, 9});
  shell.write_raw("k", {1}, i64);
  shell.write_npy("k.npy", {2}, i32, {1});
  CHECK(shell.output_of("model.onnx --loadInputs=x:input_0.pb,k:k") == Numbers{3, 7, 11});
  shell.ok("kerf precompile model.onnx --loadInputs=k:k.npy --arch=sm_90 --saveEngine=m.kerf");
  CHECK(shell.output_of("m.kerf --loadInputs=x:input_0.pb") == Numbers{3, 2, 7, 6, 11, 10});
  shell.fails("kerf run model.onnx", 2, "--loadInputs=k:FILE");
}

TEST_CASE("an ONNX model that cannot be imported ends with status 1") {
  const Shell shell;
  fetch_case(shell, "test_matmul_2d");
  shell.fails("kerf --onnx=model.onnx", 1, "MatMul");
  shell.fails("head -c 40 model.onnx >cut.onnx; kerf run cut.onnx", 1, "\"cut.onnx\"");
}

TEST_CASE("no flag writes over a model's external data") {
  const Shell shell;
  StoredTensor weights(code_of(f32), {2});
  weights.external = {{"location", "weights"}};
  ModelBuilder model(18);
  model.output(model.initializer(weights));
  shell.write("m.onnx", model.bytes());
  shell.write_raw("weights", {3, 4}, f32);
  shell.fails("kerf run m.onnx --saveEngine=weights", 2, "which is the model's external data");
  CHECK(shell.output_of("m.onnx") == Numbers{3, 4});
}

}  // namespace kerf::test
