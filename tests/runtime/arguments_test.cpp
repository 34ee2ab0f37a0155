// A run refuses arguments that do not fit before it launches anything, and takes all that do.
#include "harness/errors.hpp"
#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

/// y = gain * x + bias, on [n, 2].
Graph affine() {
  Graph graph;
  const Dim n = graph.dim("n");
  const Value x = graph.input("x", f32, {n, 2});
  graph.output("y", graph.scalar("gain", i8) * x + graph.input("bias", f32, {n, 2}));
  return graph;
}

float* floats(const Tensor& tensor) { return static_cast<float*>(tensor.data()); }

TEST_CASE("missing, unknown and mistyped arguments are refused") {
  for (const Device device : all_devices()) {
    const Program program = compile(affine(), device);
    const Tensor x = counting(f32, {3, 2}).to(device);
    const Tensor y = filled(f32, {3, 2}, -1).to(device);
    // Runs with this argument in place of the one of that name.
    const auto with = [&](const std::string& name, const Args& others) {
      Args args = others;
      for (const auto& [own, arg] : std::map<std::string, Arg>{
               {"x", {"x", x}}, {"bias", {"bias", x}}, {"gain", {"gain", 2}}, {"y", {"y", y}}}) {
        if (own != name) args.push_back(arg);
      }
      program.run(args);
    };
    const auto view = [&](DType type, const Sizes& shape) { return View(x.data(), type, shape); };
    CHECK_REFUSED(with("x", {}), ArgumentError, "run: input \"x\" is missing");
    CHECK_REFUSED(with("y", {}), ArgumentError, "output \"y\" is missing");
    CHECK_REFUSED(with("gain", {}), ArgumentError, "scalar \"gain\" is missing");
    CHECK_REFUSED(with("bias", {{"bais", x}}), ArgumentError, "did you mean \"bias\"?");
    CHECK_REFUSED(with("", {{"x", x}}), ArgumentError, "\"x\" is given twice");
    CHECK_REFUSED(with("x", {{"x", 1}}), ArgumentError, "\"x\" is a tensor, but was given a number");
    CHECK_REFUSED(with("x", {{"x", std::vector{x}}}), ArgumentError,
                  "\"x\" is one tensor, but was given a list");
    CHECK_REFUSED(with("gain", {{"gain", x}}), ArgumentError, "\"gain\" is a number, but was given a tensor");
    CHECK_REFUSED(with("gain", {{"gain", 0.5}}), ArgumentError,
                  "\"gain\" is i8, but was given the float 0.5");
    CHECK_REFUSED(with("gain", {{"gain", 128}}), ArgumentError, "outside its range of -128..127");
    CHECK_REFUSED(with("x", {{"x", view(i32, {3, 2})}}), ArgumentError,
                  "input \"x\" is i32, but the graph says f32");
    CHECK_REFUSED(with("x", {{"x", view(f32, {6})}}), ArgumentError,
                  "input \"x\" has shape [6], but the graph says [n, 2]");
    CHECK_REFUSED(with("bias", {{"bias", view(f32, {1, 2})}}), ArgumentError,
                  "input \"bias\" has shape [1, 2]");
    CHECK_REFUSED(with("", {{"n", 4}}), ArgumentError, "input \"x\" has shape [3, 2]");
    CHECK_REFUSED(with("x", {{"x", View(nullptr, f32, {3, 2})}}), ArgumentError, "has a null address");
    CHECK_REFUSED(with("x", {{"x", View(static_cast<char*>(x.data()) + 1, f32, {3, 2})}}), ArgumentError,
                  "not aligned");
    CHECK_REFUSED(with("y", {{"y", View(y.data(), f32, {2, 2})}}), ArgumentError,
                  "but these inputs give [3, 2]");
    CHECK_REFUSED(with("y", {{"y", View(static_cast<const void*>(y.data()), f32, {3, 2})}}), ArgumentError,
                  "const memory");
    CHECK_REFUSED(with("y", {{"y", View(y.data(), f32, {3, 2}, {1, 1})}}), ArgumentError,
                  "output \"y\" overlaps itself");
    CHECK_REFUSED(with("y", {{"y", x}}), ArgumentError, "output \"y\" overlaps input");
    CHECK(y.to_vector<float>() == std::vector<float>(6, -1));
  }
}

TEST_CASE("column slices of one buffer overlap only if they share a column") {
  for (const Device device : all_devices()) {
    const Program program = compile(affine(), device);
    const Tensor buffer = counting(f32, {2, 4}).to(device);
    const auto columns_from = [&](int first) { return View(floats(buffer) + first, f32, {2, 2}, {4, 1}); };
    const auto into = [&](int first) {
      program.run(
          {{"x", columns_from(0)}, {"bias", columns_from(0)}, {"gain", 9}, {"y", columns_from(first)}});
    };
    CHECK_REFUSED(into(1), ArgumentError, "overlaps");
    into(2);
    CHECK(buffer.to_vector<int>() == std::vector{0, 1, 0, 10, 4, 5, 40, 50});
  }
}

TEST_CASE("an input may have strides of 0") {
  for (const Device device : all_devices()) {
    const Tensor pair = Tensor::from({1.0F, 2.0F}, {2}, device);
    const View rows(pair.data(), f32, {2, 2}, {0, 1});
    const View columns(pair.data(), f32, {2, 2}, {1, 0});
    CHECK(compile(affine(), device)({{"x", rows}, {"bias", columns}, {"gain", 10}})["y"].to_vector<int>() ==
          std::vector{11, 21, 12, 22});
  }
}

TEST_CASE("a workspace must be large enough, aligned and apart") {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f32, {graph.dim("n")}), 0));
  for (const Device device : all_devices()) {
    const Program program = compile(graph, device);
    const Tensor x = filled(f32, {100000}, 1).to(device);
    const Args args{{"x", x}, {"y", Tensor::empty(f32, x.shape(), device)}};
    const std::size_t bytes = program.workspace_bytes({{"x", x}});
    REQUIRE(bytes > 0);
    const Tensor space = Tensor::empty(u8, {static_cast<std::int64_t>(bytes) + 256}, device);
    const auto with = [&](void* workspace, std::size_t size) {
      program.run(args, {.workspace = workspace, .workspace_bytes = size});
    };
    CHECK_REFUSED(with(nullptr, bytes), ArgumentError, "need a workspace of");
    CHECK_REFUSED(with(space.data(), bytes - 1), ArgumentError, "need a workspace of");
    CHECK_REFUSED(with(floats(space) + 4, bytes), ArgumentError, "not aligned to 256 bytes");
    CHECK_REFUSED(with(x.data(), bytes), ArgumentError, "the workspace overlaps input \"x\"");
  }
}

TEST_CASE("a tensor on another device is refused" * doctest::skip(!has_gpu())) {
  const Tensor x = counting(f32, {3, 2}).to(Device::cpu());
  const Args args{{"x", x}, {"bias", x}, {"gain", 1}};
  CHECK_REFUSED(compile(affine())(args), ArgumentError, "input \"x\" is on cpu");
}

TEST_CASE("a name may hold any text") {
  Graph graph;
  Inputs inputs;
  Value total = 0;
  const Dim size = graph.dim("size */ \"\n");
  for (const char* name :
       {"onnx::Cat_0", "say \"x\"", "*/ #error", "two\nlines", "ends in \\", "größe", "{0}", "int"}) {
    total = total + graph.input(name, f32, {size});
    inputs.emplace_back(name, counting(f32, {3}));
  }
  graph.output("sum\n#error \\", total * graph.scalar("// \\\n", f32));
  inputs.emplace_back("// \\\n", 2);
  Programs(graph).check(inputs, {{"sum\n#error \\", vector_of(f32, {0, 16, 32})}});
}

}  // namespace
}  // namespace kerf::test
