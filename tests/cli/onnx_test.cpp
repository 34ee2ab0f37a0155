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
  fetch_case(shell, "test_lstm_defaults");
  shell.fails("kerf --onnx=model.onnx", 1, "LSTM");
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

TEST_CASE("a size that the flags pin to 1 broadcasts") {
  const Shell shell;
  ModelBuilder model(18);
  model.output(model.op("Sum", {model.input("a", f32, {"N", "C"}), model.input("b", f32, {"N", ""}),
                                model.input("c", f32, {"M", "C"})}));
  shell.write("m.onnx", model.bytes());
  const std::string ranges = "m.onnx --minShapes=a:1x3 --maxShapes=a:8x3 ";
  CHECK(shell.output_of("m.onnx --minShapes=a:1x3,b:1x1,c:1x3 --maxShapes=a:8x3,b:8x1,c:1x3").size() == 24);
  // N stays open, although b has only one shape.
  shell.ok("kerf precompile " + ranges + "--shapes=b:2x1,c:1x3 --arch=sm_90 --saveEngine=m.kerf");
  CHECK(shell.output_of("m.kerf --shapes=a:5x3").size() == 15);
  CHECK(shell.output_of("m.onnx --shapes=b:2x1,c:1x3").size() == 6);
  shell.fails(
      "kerf run m.onnx --profile=0 --optShapes=a:2x3,c:1x3 --profile=1 --optShapes=a:2x3,c:2x3 "
      "--shapes=b:2x1",
      2, "needs M == 2");
}

TEST_CASE(
    "a model and its data may both be links, as in the Hugging Face cache, and slow products get a note") {
  const Shell shell;
  StoredTensor weights(code_of(f32), {512, 512});
  weights.external = {{"location", "model.onnx_data"}};
  ModelBuilder model(18);
  model.output(model.op("MatMul", {model.input("x", f32, {512, 512}), model.initializer(weights)}));
  shell.ok(
      "mkdir blobs snapshot; head -c 1048576 /dev/zero >blobs/2; cd snapshot; ln -s ../blobs/1 model.onnx; "
      "ln -s ../blobs/2 model.onnx_data");
  shell.write("blobs/1", model.bytes());
  CHECK(occurrences(shell.ok("kerf explain snapshot/model.onnx").err, "1 large matrix product") == 1);
}

}  // namespace kerf::test
