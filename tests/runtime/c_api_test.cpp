// <kerf/kerf.h>. tests/packaging calls it from C.
#include <array>
#include <fstream>
#include <future>

#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "harness/run.hpp"
#include "kerf/dlpack.hpp"
#include "kerf/kerf.h"
#include "kerf/kerf.hpp"
#include "runtime/warnings.hpp"

namespace kerf::test {
namespace {

/// y = cumsum(x) * gain down the rows, and `count` numbers from 0.
Graph model() {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f32, {graph.dim("n"), 2}), 0) * graph.scalar("gain", f32));
  graph.output("numbers", graph.iota(graph.dim("count")));
  return graph;
}

using Handle = std::unique_ptr<kerf_program, decltype(&kerf_free)>;

Handle load(const std::filesystem::path& path, const char* device) {
  kerf_program* program = nullptr;
  const kerf_status status = kerf_load(path.c_str(), device, &program);
  REQUIRE_MESSAGE(status == KERF_SUCCESS, std::string(kerf_last_error()));
  return {program, kerf_free};
}

Handle load_model() {
  const ScratchFolder folder;
  model().save(folder.path() / "graph");
  return load(folder.path() / "graph", "cpu");
}

template <class T>
DLTensor number(T& value) {
  return {&value, {kDLCPU, 0}, 0, to_dlpack(dtype_of<T>()), nullptr, nullptr, 0};
}

void check_fails(kerf_status status, kerf_status expected, const char* message, Where where = Where::here()) {
  CHECK(status == expected);
  check_contains(kerf_last_error(), message, where);
}

void run_model(const kerf_program* program, Device device) {
  const Tensor x = filled(f32, {20000, 2}, 1).to(device);
  double gain = 0.5;
  int count = 3;
  const std::array inputs{to_dlpack(x, device), number(gain), number(count)};
  std::vector<kerf_arg> args{{"x", inputs.data()}, {"gain", &inputs[1]}, {"count", &inputs[2]}};

  Sizes shape(2);
  REQUIRE(kerf_output_shape(program, args.data(), args.size(), "y", shape.data(), 2) == KERF_SUCCESS);
  std::size_t bytes = 0;
  REQUIRE(kerf_workspace_bytes(program, args.data(), args.size(), &bytes) == KERF_SUCCESS);
  const Tensor workspace = Tensor::empty(u8, {static_cast<std::int64_t>(bytes)}, device);
  const Tensor y = Tensor::empty(f32, shape, device);
  const Tensor numbers = Tensor::empty(i32, {count}, device);
  const std::array outputs{to_dlpack(y, device), to_dlpack(numbers, device)};
  args.insert(args.end(), {{"y", outputs.data()}, {"numbers", &outputs[1]}});

  check_fails(kerf_run(program, args.data(), args.size(), nullptr, nullptr, 0), KERF_ARGUMENT_ERROR,
              std::to_string(bytes).c_str());
  REQUIRE(kerf_run(program, args.data(), args.size(), nullptr, workspace.data(), bytes) == KERF_SUCCESS);
  CHECK(y.to_vector<float>().front() == 0.5);
  CHECK(y.to_vector<float>().back() == 10000);
  CHECK(numbers.to_vector<int>() == std::vector{0, 1, 2});
}

TEST_CASE("C runs a graph file and a bundle, whatever they are called") {
  const ScratchFolder folder;
  model().save(folder.path() / "graph.kerf");
  precompile(model(), {"sm_75"}, {.profiles = {{{"n", 1, 20000, 20000}, {"count", 0, 3, 9}}}})
      .save(folder.path() / "bundle.json");
  for (const Device device : all_devices()) {
    const std::string name = device.is_cuda() ? "cuda:0" : device.name();
    run_model(load(folder.path() / "graph.kerf", name.c_str()).get(), device);
    const Handle bundle = load(folder.path() / "bundle.json", name.c_str());
    run_model(bundle.get(), device);
    std::size_t bytes = 0;
    CHECK(kerf_max_workspace_bytes(bundle.get(), &bytes) == KERF_SUCCESS);
    CHECK(bytes > 0);
  }
}

TEST_CASE("C loads a bundle from memory") {
  const std::vector<std::byte> bytes = precompile(model(), {"sm_75"}).to_bytes();
  kerf_program* program = nullptr;
  REQUIRE(kerf_load_bytes(bytes.data(), bytes.size(), "cpu", &program) == KERF_SUCCESS);
  const Handle handle(program, kerf_free);
  run_model(program, Device::cpu());
  check_fails(kerf_load_bytes(bytes.data(), 100, "cpu", &program), KERF_FILE_ERROR, "it has 100 bytes");
  CHECK(program == nullptr);
  check_fails(kerf_load_bytes(nullptr, 100, "cpu", &program), KERF_ARGUMENT_ERROR, "`bundle` is null");
}

TEST_CASE("C takes a run's bad data from its faults, once") {
  const ScratchFolder folder;
  Graph graph;
  graph.output("y", take(graph.constant(std::vector{1.0F, 2.0F}, {2}), graph.input("at", i32, {1}), 0));
  graph.save(folder.path() / "graph");
  for (const Device device : all_devices()) {
    const std::string name = device.is_cuda() ? "cuda:0" : device.name();
    const Handle program = load(folder.path() / "graph", name.c_str());
    kerf_faults* made = nullptr;
    REQUIRE(kerf_create_faults(name.c_str(), &made) == KERF_SUCCESS);
    const std::unique_ptr<kerf_faults, decltype(&kerf_free_faults)> faults(made, kerf_free_faults);
    const Tensor at = filled(i32, {1}, 2).to(device);
    const Tensor y = Tensor::empty(f32, {1}, device);
    const std::array tensors{to_dlpack(at, device), to_dlpack(y, device)};
    const std::array<kerf_arg, 2> args{{{"at", tensors.data()}, {"y", &tensors[1]}}};
    REQUIRE(kerf_run_reporting(program.get(), args.data(), args.size(), nullptr, nullptr, 0, made) ==
            KERF_SUCCESS);
    REQUIRE(kerf_synchronize(program.get(), nullptr) == KERF_SUCCESS);
    check_fails(kerf_take_faults(made), KERF_ARGUMENT_ERROR, "entry 0 is 2");
    CHECK(kerf_take_faults(made) == KERF_SUCCESS);
  }
}

TEST_CASE("C sees a program's ports") {
  const Handle program = load_model();
  const kerf_port* ports = nullptr;
  REQUIRE(kerf_inputs(program.get(), &ports) == 1);
  CHECK(std::string(ports[0].name) == "x");
  CHECK(Sizes(ports[0].shape, ports[0].shape + ports[0].ndim) == Sizes{-1, 2});
  REQUIRE(kerf_scalars(program.get(), &ports) == 1);
  CHECK(std::string(ports[0].name) == "gain");
  CHECK(ports[0].ndim == 0);
  REQUIRE(kerf_outputs(program.get(), &ports) == 2);
  CHECK(ports[0].dtype.code == kDLFloat);
  CHECK(ports[1].dtype.code == kDLInt);
  CHECK(kerf_outputs(program.get(), nullptr) == 2);
  CHECK(kerf_inputs(nullptr, &ports) == 0);
  CHECK(ports == nullptr);
}

TEST_CASE("a load that fails gives a code, a message and no program") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder.path() / "model";
  const Handle earlier = load_model();
  kerf_program* program = earlier.get();
  check_fails(kerf_load(path.c_str(), "cpu", &program), KERF_FILE_ERROR, path.c_str());
  CHECK(program == nullptr);
  check_fails(kerf_load(folder.path().c_str(), "cpu", &program), KERF_FILE_ERROR, folder.path().c_str());
  std::ofstream(path) << "no model";
  check_fails(kerf_load(path.c_str(), "cpu", &program), KERF_FILE_ERROR, path.c_str());
  model().save(path);
  for (const char* device : {"gpu", "", "cuda:", "cuda:0x", "cuda:99999999999"})
    check_fails(kerf_load(path.c_str(), device, &program), KERF_ARGUMENT_ERROR, "use cuda, cuda:N, cpu");
  CHECK(kerf_load(path.c_str(), "cuda:999", &program) == KERF_DEVICE_ERROR);
  check_fails(kerf_load(nullptr, "cpu", &program), KERF_ARGUMENT_ERROR, "`path` is null");
  check_fails(kerf_load(path.c_str(), nullptr, &program), KERF_ARGUMENT_ERROR, "`device` is null");
  check_fails(kerf_load(path.c_str(), "cpu", nullptr), KERF_ARGUMENT_ERROR, "`program` is null");
  kerf_free(nullptr);
}

TEST_CASE("bad arguments from C are errors that name them") {
  const Handle program = load_model();
  const View shape_only(nullptr, f32, {5, 2});
  const DLTensor x = to_dlpack(shape_only, Device::cpu());
  int count = 3;
  const DLTensor on_cpu = number(count);
  DLTensor on_gpu = on_cpu;
  on_gpu.device = {kDLCUDA, 0};
  const auto refuses = [&](kerf_arg arg, const char* message) {
    check_fails(kerf_run(program.get(), &arg, 1, nullptr, nullptr, 0), KERF_ARGUMENT_ERROR, message);
  };
  refuses({nullptr, &x}, "argument 0 has a null name");
  refuses({"x", nullptr}, "argument \"x\": `tensor` is null");
  refuses({"gian", &on_cpu}, "did you mean \"gain\"?");
  refuses({"gain", &x}, "argument \"gain\": a number must be a tensor of rank 0 on the CPU");
  refuses({"gain", &on_gpu}, "rank 0 on the CPU");
  check_fails(kerf_run(program.get(), nullptr, 2, nullptr, nullptr, 0), KERF_ARGUMENT_ERROR,
              "2 arguments is null");
  check_fails(kerf_run(nullptr, nullptr, 0, nullptr, nullptr, 0), KERF_ARGUMENT_ERROR, "`program` is null");

  const std::array<kerf_arg, 2> args{{{"x", &x}, {"count", &on_cpu}}};
  std::int64_t size = 0;
  check_fails(kerf_output_shape(program.get(), args.data(), 2, "y", &size, 1), KERF_ARGUMENT_ERROR,
              "room for 1");
  check_fails(kerf_workspace_bytes(program.get(), args.data(), 2, nullptr), KERF_ARGUMENT_ERROR,
              "`bytes` is null");
  CHECK(kerf_output_shape(program.get(), args.data(), 2, "numbers", &size, 1) == KERF_SUCCESS);
  CHECK(size == 3);
}

TEST_CASE("each thread has its own last error, which is cut between characters") {
  std::string device;
  for (int i = 0; i < 3000; ++i) device += "é";
  kerf_program* program = nullptr;
  for (const std::string& name : {device, "x" + device}) {
    CHECK(kerf_load("model", name.c_str(), &program) == KERF_ARGUMENT_ERROR);
    CHECK(std::string(kerf_last_error()).ends_with("é"));
  }
  CHECK(std::async(std::launch::async, [] { return std::string(kerf_last_error()); }).get().empty());
}

TEST_CASE("C hears warnings") {
  std::string heard;
  kerf_set_warning_handler(
      [](const char* message, void* text) { *static_cast<std::string*>(text) += message; }, &heard);
  runtime::warn(std::string_view("first and more").substr(0, 5));
  kerf_set_warning_handler(nullptr, nullptr);
  runtime::warn("second");
  CHECK(heard == "first");
}

}  // namespace
}  // namespace kerf::test
