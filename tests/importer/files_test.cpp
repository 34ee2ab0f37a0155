// Model files, tensor files and external data.
#include <sys/stat.h>

#include "harness/process.hpp"
#include "support/files.hpp"
#include "trial.hpp"

namespace kerf::test {
namespace {

namespace fs = std::filesystem;
using Entries = std::map<std::string, std::string>;

const std::string two_floats = StoredTensor(vector_of(f32, {1.5, -2})).raw;

/// A model in a folder of its own, whose output is an external tensor.
struct ExternalModel {
  ExternalModel() { publish_file(folder / "data.bin", two_floats); }

  static std::string bytes(const Entries& entries, const Sizes& shape = {2}) {
    StoredTensor tensor(code_of(f32), shape);
    tensor.external = entries;
    ModelBuilder model(18);
    model.output(model.initializer(tensor, "w"));
    return model.bytes();
  }

  Reals load(const Entries& entries, const Sizes& shape = {2}) const {
    publish_file(folder / "model.onnx", bytes(entries, shape));
    return run_reference(OnnxModel::load(folder / "model.onnx").to_graph(), {}).at("w").reals();
  }

  ScratchFolder scratch;
  fs::path folder = scratch.path() / "model";
};

TEST_CASE_FIXTURE(ExternalModel, "external data is read from the model's folder") {
  const Reals expected{1.5, -2};
  CHECK(load({{"location", "data.bin"}}) == expected);
  publish_file(folder / "sub" / "all.bin", "abc" + two_floats + "tail");
  CHECK(load({{"location", "./sub/all.bin"}, {"offset", "3"}, {"length", "8"}}) == expected);

  CHECK(OnnxModel::load(folder / "model.onnx").data_files() == std::vector{folder / "./sub/all.bin"});

  fs::create_directory_symlink(folder, scratch.path() / "alias");
  CHECK_NOTHROW(OnnxModel::load(scratch.path() / "alias" / "model.onnx"));
  CHECK_NOTHROW(OnnxModel::from_bytes(bytes({{"location", "data.bin"}}), folder));
  CHECK_REFUSED(OnnxModel::from_bytes(bytes({{"location", "data.bin"}})), FileError, "needs a folder");
}

TEST_CASE_FIXTURE(ExternalModel,
                  "external data may be a link into the folder of the model, or of the model's target") {
  fs::create_symlink("data.bin", folder / "link.bin");
  CHECK(load({{"location", "link.bin"}}) == Reals{1.5, -2});

  const fs::path snapshot = scratch.path() / "snapshot";
  fs::create_directory(snapshot);
  fs::create_symlink("../model/model.onnx", snapshot / "linked.onnx");
  fs::create_symlink("../model/data.bin", snapshot / "link.bin");
  CHECK_NOTHROW(OnnxModel::load(snapshot / "linked.onnx"));
  fs::copy_file(folder / "model.onnx", snapshot / "copied.onnx");
  CHECK_REFUSED(OnnxModel::load(snapshot / "copied.onnx"), FileError, "leads out of the model's folder");
}

TEST_CASE_FIXTURE(ExternalModel, "external data cannot leave the model's folder") {
  const fs::path outside = scratch.path() / "outside.bin";
  publish_file(outside, two_floats);
  fs::create_directory(folder / "sub");
  for (const std::string& location : Names{"../outside.bin", "sub/../../outside.bin", outside})
    CHECK_REFUSED(load({{"location", location}}), FileError, "must stay in the model's folder");

  fs::create_symlink(outside, folder / "link.bin");
  fs::create_directory_symlink(scratch.path(), folder / "up");
  for (const char* location : {"link.bin", "up/outside.bin"})
    CHECK_REFUSED(load({{"location", location}}), FileError, "is behind a symbolic link");
  CHECK_REFUSED(load({{"location", std::string("..\0/outside.bin", 15)}}), FileError, "is not a file name");
}

TEST_CASE_FIXTURE(ExternalModel, "external data must be a plain file that holds what the shape needs") {
  CHECK_REFUSED(load({{"location", "gone.bin"}}), FileError,
                "initializer \"w\": the external data \"gone.bin\" cannot be read: No such file");
  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_REFUSED(load({{"location", "pipe"}}), FileError, "is not a plain file");
  CHECK_REFUSED(load({{"location", "."}}), FileError, "is not a plain file");
  CHECK_REFUSED(load({{"offset", "0"}}), FileError, "is not a file name");

  const auto with = [&](const std::string& key, const std::string& value) {
    return load({{"location", "data.bin"}, {key, value}});
  };
  CHECK_REFUSED(with("offset", "4"), FileError, "has 4 bytes at offset 4, but the shape needs 8");
  CHECK_REFUSED(with("offset", "9223372036854775807"), FileError, "has 0 bytes");
  CHECK_REFUSED(with("length", "12"), FileError, "has 12 bytes at offset 0, but the shape needs 8");
  for (const char* count : {"-4", "8 ", "", "99999999999999999999"})
    CHECK_REFUSED(with("length", count), FileError, "which is no count of bytes");
  CHECK_REFUSED(load({{"location", "data.bin"}}, {1 << 30}), FileError, "the shape needs 4294967296");
  CHECK_REFUSED(load({{"location", "data.bin"}}, {1 << 30, 4}), GraphError, "the limit is 8 GiB");
}

TEST_CASE("tensor files hold raw bytes or the numbers of any dtype") {
  const ScratchFolder scratch;
  const auto load = [file = scratch.path() / "x.pb"](const StoredTensor& tensor) {
    publish_file(file, tensor.bytes());
    return to_host(load_onnx_tensor(file));
  };
  for (const DType type : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
    INFO(to_string(type));
    const HostTensor expected(type, {1, 2}, {0, type == u8 ? 255.0 : -2.0});
    CHECK(load(expected).bytes == expected.bytes);
    StoredTensor listed(code_of(type), expected.shape);
    listed.numbers = type == f16 || type == bf16 ? Reals{0, 0xc000} : expected.reals();
    CHECK(difference(load(listed), expected) == std::string());
  }
  CHECK(load(HostTensor(f32, {0, 3})).shape == Sizes{0, 3});
  StoredTensor flags(code_of(boolean), {2});
  flags.raw = {2, 0};
  CHECK(load(flags).bytes == vector_of(boolean, {1, 0}).bytes);
  CHECK_REFUSED(load({code_of(f32), {1 << 20, 1 << 20}}), FileError,
                "x.pb\": the tensor has 0 bytes of data, but its shape needs 4398046511104");
  CHECK_REFUSED(load({12, {}}), FileError, "has the element type uint32");
}

TEST_CASE("a file that is no model gets a message that names it and the cause") {
  const ScratchFolder scratch;
  const fs::path file = scratch.path() / "m.onnx";
  CHECK_REFUSED(OnnxModel::load(file), FileError, "m.onnx\": the file cannot be read: No such file");
  CHECK_REFUSED(OnnxModel::load(scratch.path()), FileError, "is not a plain file");
  const auto load = [&](std::string_view bytes) {
    publish_file(file, bytes);
    return OnnxModel::load(file);
  };
  CHECK_REFUSED(load(""), FileError, "it is empty");
  CHECK_REFUSED(load("{\"graph\": {}}"), FileError, "it is not an ONNX model");
  CHECK_REFUSED(load_onnx_tensor(file), FileError, "it is not an ONNX tensor");
  CHECK_REFUSED(load("version https://git-lfs.github.com/spec/v1\n"), FileError, "run git lfs pull");
  CHECK_REFUSED(load(ExternalModel::bytes({}).substr(0, 12)), FileError, "damaged or cut short");
  fs::resize_file(file, std::uintmax_t{1} << 31);
  CHECK_REFUSED(OnnxModel::load(file), FileError, "protobuf's limit is 2 GiB");
}

}  // namespace
}  // namespace kerf::test
