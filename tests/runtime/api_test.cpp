// The forms of call that users write, and what handles keep alive.
#include "harness/errors.hpp"
#include "harness/run.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

static_assert(!std::is_constructible_v<Axis, bool>, "sum(x, true) must not mean axis 1");
static_assert(std::is_convertible_v<std::size_t, Axis> && std::is_convertible_v<Segments, Axis>);
static_assert(std::is_convertible_v<Tensor, View> && std::is_convertible_v<double, Value>);
static_assert(std::is_base_of_v<std::runtime_error, Error> && std::is_base_of_v<Error, GraphError>);

/// The outputs "copies" are the inputs "x", and "joined" is their cat plus "step".
Graph lists() {
  Graph graph;
  const Values x = graph.input_list("x", 2, i32, {graph.dim("n")});
  graph.output_list("copies", x);
  graph.output("joined", cat(x, 0) + graph.scalar("step", i32));
  return graph;
}

TEST_CASE("ops take the short forms of their arguments") {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("B"), 48});
  const Dim batch = x.size(0);
  const auto [q, k, v] = split(x, {32, 8, 8}, 1);
  CHECK(q.shape() == Shape{batch, 32});
  CHECK(split(x, std::size_t{16}, 1).size() == 3);
  CHECK(split_with_sizes(x, {batch / 2, batch - batch / 2}, 0)[0].size(0) == batch / 2);
  CHECK(sum(x, 0).shape() == Shape{48});
  CHECK(sum(x, {0}).shape() == Shape{48});
  CHECK(sum(x, {0, 1}, {.keep = true}).shape() == Shape{1, 1});
  CHECK(sum(x).rank() == 0);
  CHECK(cumsum(x, 1, {.exclusive = true, .init = select(k, 1, 0)}).shape() == x.shape());
  CHECK(as_value(batch).dtype() == i64);
  CHECK(graph.constant({1, 2}, {2}).dtype() == i32);
  CHECK(graph.constant(std::vector<float>{1, 2}, {1, 2}).dtype() == f32);

  const Values one = grad(sum(v), {x});
  const Value alone = grad(sum(v), x);
  CHECK(one.size() == 1);
  CHECK(alone.shape() == x.shape());
}

TEST_CASE("compound assignments apply their operator") {
  Graph graph;
  Value x = graph.input("x", i32, {});
  ((((x += 5) -= 1) *= 6) %= 25) <<= 2;
  (((x |= 3) &= 30) ^= 8) >>= 1;
  x /= 2;
  graph.output("y", x);
  check_results(run_reference(graph, {{"x", filled(i32, {}, 1)}}), {{"y", filled(f32, {}, 7.5)}});
}

TEST_CASE("lists go in and come out whole or one by one") {
  for (const Device device : all_devices()) {
    const Program program = compile(lists(), device);
    const Tensor a = Tensor::from({1, 2}, {2}, device);
    const Tensor b = Tensor::from({3, 4}, {2}, device);
    for (Args args : {Args{{"x", std::vector{a, b}}}, Args{{"x", std::vector<View>{a, b}}},
                      Args{{"x", {a, b}}}, Args{{"x_1", b}, {"x_0", a}}}) {
      args.emplace_back("step", 10);
      const Outputs outputs = program(args);
      CHECK(outputs["joined"].to_vector<int>() == std::vector{11, 12, 13, 14});
      CHECK(outputs.list("copies").at(1).to_vector<int>() == std::vector{3, 4});
      CHECK(outputs["copies_0"].data() != a.data());
      CHECK_REFUSED(outputs["copies"], ArgumentError, "is a list of outputs");
      CHECK_REFUSED(outputs.list("joined"), ArgumentError, "is not a list");
    }
    const Args too_few{{"x", std::vector{a}}, {"step", 1}};
    CHECK_REFUSED(program(too_few), ArgumentError, "\"x\" is a list of 2, but was given 1 tensor");
  }
}

TEST_CASE("a program describes its ports, and ignores later changes to its graph") {
  Graph graph = lists();
  const Program program = compile(graph, Device::cpu());
  graph.output("later", graph.input("more", f32, {}));
  REQUIRE(program.inputs().size() == 2);
  REQUIRE(program.outputs().size() == 3);
  CHECK(program.inputs()[1].name == "x_1");
  CHECK(program.scalars().at(0).dtype == i32);
  CHECK(to_string(program.outputs()[2].shape) == "[2 * n]");
  CHECK(program.device() == Device::cpu());
  const View shape_only(nullptr, i32, {5});
  CHECK(program.output_shape("joined", {{"x", std::vector{shape_only, shape_only}}}) == Sizes{10});
}

TEST_CASE("handles keep alive what they need") {
  const Value orphan = Graph().input("x", f32, {3});
  CHECK(exp(orphan).shape() == Shape{3});
  for (const Device device : all_devices()) {
    const auto inputs = [&] {
      return Args{{"x", {Tensor::from({1}, {1}, device), Tensor::from({2}, {1}, device)}}, {"step", 10}};
    };
    const Tensor survivor = compile(lists(), device)(inputs())["joined"];
    CHECK(survivor.to_vector<int>() == std::vector{11, 12});

    const Tensor joined = Tensor::from({0, 0}, {2}, device);
    const Binding binding = [&] {
      Args args = inputs();
      args.insert(args.end(),
                  {{"joined", joined},
                   {"copies", {Tensor::empty(i32, {1}, device), Tensor::empty(i32, {1}, device)}}});
      return compile(lists(), device).bind(args);
    }();
    CHECK(joined.to_vector<int>() == std::vector{0, 0});
    binding.launch();
    CHECK(joined.to_vector<int>() == std::vector{11, 12});
  }
}

TEST_CASE("tensors convert on the way in and out") {
  for (const Device device : all_devices()) {
    const Tensor halves = Tensor::from(std::vector{1.5, 2049.0, -1e9, 0.0}, f16, {2, 2}, device);
    CHECK(halves.dtype() == f16);
    CHECK(halves.strides() == Sizes{2, 1});
    CHECK(halves.device() == device);
    CHECK(halves.to_vector<double>() == Reals{1.5, 2048, -inf, 0});
    CHECK(halves.to_vector<bool>() == std::vector{true, true, true, false});
    CHECK(Tensor::from(std::vector{1.00390625F, 1.01171875F}, bf16, {2}, device).to_vector<double>() ==
          Reals{1, 1.015625});
    CHECK(Tensor::empty(f32, {0, 3}, device).to_vector<float>().empty());
    CHECK_REFUSED(Tensor::from({1, 2, 3}, {2}, device), ArgumentError,
                  "3 elements do not fill the shape [2]");
    CHECK_THROWS_AS(Tensor::empty(f32, {-1}, device), ArgumentError);
  }
  CHECK_REFUSED(View(nullptr, f32, {2, 2}, {1}), ArgumentError, "differ in rank");
}

TEST_CASE("the best device is a GPU if there is one") {
  CHECK(Device::best().is_cuda() == (Device::cuda_count() > 0));
  CHECK_THROWS_AS(Device::cuda(Device::cuda_count()), DeviceError);
  if (Device::cuda_count() == 0) CHECK_THROWS_AS(compile(lists(), Options{}), DeviceError);
}

}  // namespace
}  // namespace kerf::test
