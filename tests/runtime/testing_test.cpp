// <kerf/testing.hpp>: each check passes what is right, and fails what is wrong.
#include "kerf/testing.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "dsl/ops/build.hpp"
#include "harness/errors.hpp"
#include "runtime/program/profiles.hpp"
#include "runtime/testing/trial_sizes.hpp"

namespace kerf::test {
namespace {

void check_fails(const Status& status, const std::string& part, Where where = Where::here()) {
  check_contains(status.message(), part, where);
  CHECK_FALSE(status);
}

Graph of_vector(const std::function<Value(const Value&)>& function, DType type = f32) {
  Graph g;
  g.output("y", function(g.input("x", type, {g.dim("n")})));
  return g;
}

Args argument_x(const std::vector<float>& x) {
  return {{"x", Tensor::from(x, {std::ssize(x)}, Device::cpu())}};
}

Sizes integers_in(const Args& args, std::string_view name) {
  return testing::tensor_in(args, name).to_vector<std::int64_t>();
}

std::vector<Sizes> sizes_tried(const Graph& graph, const Options& options = {}) {
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  const runtime::TrialSizes sizes(data, Sizes(data.declarations.size_names.size(), -1),
                                  std::vector<const View*>(data.inputs.size()));
  return sizes.spread(runtime::make_requests(data, options));
}

}  // namespace

TEST_CASE("random inputs keep what is given, draw the rest, and follow the seed") {
  Graph g;
  const Dim n = g.dim("n");
  const Segments runs = Segments::from_offsets(g.input("offsets", i32, {g.dim("count") + 1}));
  const Values parts = g.input_list("parts", 2, f32, {n, g.dim("width")});
  g.output("y", sum(parts[0] * parts[1] * g.scalar("gain", f32), runs));
  const std::vector<float> every_other{1, 0, 2, 0, 3, 0};
  const Args given{{"parts_1", View(every_other.data(), f32, {3, 1}, {2, 1})}, {"count", 40}};
  const Args args = testing::random_inputs(g, given, Device::cpu());
  CHECK(testing::tensor_in(args, "parts_1").to_vector<float>() == std::vector<float>{1, 2, 3});
  CHECK(integers_in(args, "offsets").back() == 3);
  CHECK(compile(g, Device::cpu())(args)["y"].shape() == Sizes{40, 1});

  const auto drawn = [&](std::uint64_t seed) {
    const Args all =
        testing::random_inputs(g, {{"parts_0", View(nullptr, f32, {90, 2})}}, Device::cpu(), seed);
    return std::pair(testing::tensor_in(all, "parts_0").to_vector<float>(), integers_in(all, "offsets"));
  };
  CHECK(drawn(1).first.size() == 180);
  CHECK(drawn(1) == drawn(1));
  CHECK(drawn(1).first != drawn(2).first);
  CHECK(drawn(1).second != drawn(2).second);

  const auto with = [&](const Args& some) { return testing::random_inputs(g, some, Device::cpu()); };
  CHECK_REFUSED(with({{"gian", 1}}), ArgumentError, "did you mean \"gain\"");
  CHECK_REFUSED(with({{"n", -1}}), ArgumentError, "\"n\"");
  CHECK_REFUSED(with({{"offsets", View(nullptr, f32, {3})}}), ArgumentError, "but the graph says i32");
  CHECK_REFUSED(with({{"n", 2}, given[0]}), ArgumentError, "input \"parts_1\" has shape [3, 1]");
  CHECK_REFUSED(with({{"offsets", Tensor::from({0, 2, 1}, {3}, Device::cpu())}}), DataError, "entry 2 is 1");
  CHECK_REFUSED(testing::tensor_in(args, "gain"), ArgumentError, "not one tensor");
}

TEST_CASE("random inputs are valid even where the graph computes its indices from them") {
  Graph g;
  const Value table = g.input("table", f32, {g.dim("rows")});
  const auto index = [&](const char* name, DType type) { return g.input(name, type, {50}); };
  g.output("a", take(table, index("scaled", i32) * 4 + 3, 0));
  g.output("b", take(table, cast(index("real", f32) * 1000, i32), 0));
  g.output("c", take(table, index("plain", i64), 0));
  const Args args = testing::random_inputs(g, {{"rows", 100}}, Device::cpu());
  CHECK_NOTHROW(compile(g, Device::cpu())(args));
  CHECK(std::ranges::max(integers_in(args, "scaled")) > 10);
  CHECK(std::ranges::max(integers_in(args, "plain")) > 90);
  CHECK_REFUSED(testing::random_inputs(g, {{"rows", 2}}, Device::cpu()), DataError,
                "no valid values could be drawn for \"scaled\"");

  Graph empty;
  empty.output("y", take(empty.input("table", f32, {0}), empty.input("index", i32, {2}), 0));
  CHECK(integers_in(testing::random_inputs(empty, {}, Device::cpu()), "index") == Sizes{-1, -1});
}

TEST_CASE("random inputs fit capacities, parts and promises, and are not all zeros for it") {
  Graph g;
  const Dim n = g.dim("n");
  const auto lengths = [&](const char* name) { return Segments::from_lengths(g.input(name, i32, {4})); };
  const auto ragged = [&](const char* name) {
    return kerf::Ragged{g.input(std::string("x of ") + name, f32, {n}), lengths(name)};
  };
  const Value x = g.input("x", f32, {n});
  g.output("kept", compact(x, g.input("keep", boolean, {n}), 20).values);
  g.output("taken", take(ragged("source"), g.input("which", i32, {6}), n).values);
  g.output("part", split(ragged("whole"), {lengths("first"), lengths("second")}, {n, n})[1].values);
  g.output("put", put(x, g.input("places", i32, {50}), 1.0, 0, {.unique = true}));
  g.output("ranks", bucket(g.input("ids", i32, {50}), 3).rank);
  g.output("found", searchsorted(g.input("keys", i32, {2, 30}), g.input("queries", i32, {2, 5})));
  g.output("cut", cutoff(g.input("logits", f32, {n}), g.input("weights", f32, {n}), 0.5, 0));
  for (const std::uint64_t seed : {0, 1, 2}) {
    const Args args = testing::random_inputs(g, {{"n", 200}}, Device::cpu(), seed);
    CHECK_NOTHROW(compile(g, Device::cpu())(args));
    for (const char* name : {"keep", "source", "whole", "places", "ids"})
      CHECK_MESSAGE(std::ranges::max(integers_in(args, name)) > 0, name);
    CHECK(std::ranges::is_sorted(integers_in(args, "keys")));
    CHECK(std::ranges::min(testing::tensor_in(args, "weights").to_vector<float>()) > 0);
  }
}

TEST_CASE("open sizes are tried from empty to long, within the graph's conditions and the profiles") {
  const auto firsts = [](const std::vector<Sizes>& all) {
    std::set<std::int64_t> values;
    for (const Sizes& sizes : all) values.insert(sizes[0]);
    return values;
  };
  const Graph plain = of_vector([](const Value& x) { return cumsum(x, 0); });
  CHECK(firsts(sizes_tried(plain)) == std::set<std::int64_t>{0, 1, 13, 67, 128, 20011});
  CHECK(firsts(
            sizes_tried(plain, {.profiles = {{{"n", 100, 500, 30000}}, {{"n", 40000, 40000, 1LL << 40}}}})) ==
        std::set<std::int64_t>{100, 128, 500, 20011, 30000, 40000});

  Graph g;
  const Value x = g.input("x", f32, {g.dim("n")});
  const Value sum = x + g.input("other", f32, {3 * g.dim("m")});
  g.output("y", topk(reshape(sum, {-1, 8}), 50, 0).values);
  const std::vector<Sizes> tried = sizes_tried(g);
  CHECK(tried.size() >= 2);
  for (const Sizes& sizes : tried) CHECK((sizes[0] == 3 * sizes[1] && sizes[0] % 8 == 0 && sizes[0] >= 400));
}

TEST_CASE("check passes right kernels, and names the sizes, output and element of a difference") {
  const Graph g = of_vector([](const Value& x) { return cumsum(x, 0); });
  CHECK(testing::check(g));
  // The reference device sums in double, so with no tolerance f32 kernels differ from it.
  const Status strict = testing::check(g, {}, {.rtol = 0});
  for (const char* part : {"with n = ", "output \"y\"", "the first, at ["}) check_fails(strict, part);
  check_contains(doctest::toString(strict).c_str(), strict.message());
  check_fails(testing::check(g, {{"m", 3}}), "called \"m\"");
  check_fails(testing::check(g, {}, {.atol = -1}), "must be 0 or more");
  check_fails(testing::check(Graph()), "no outputs");
}

TEST_CASE("the checks leave an updated input as it was, and check compares what it becomes") {
  Graph g;
  const Value x = g.input("x", f32, {g.dim("n")});
  const Value next = cumsum(x, 0);
  g.update(x, next);
  const Args given = testing::random_inputs(g, {{"n", 5000}}, Device::cpu());
  const Tensor before = testing::tensor_in(given, "x");
  check_fails(testing::check(g, given, {.rtol = 0}), "input \"x\"");
  g.output("y", amax(next, 0));
  CHECK(testing::check_gradients(g, {{"n", 5}}));
  CHECK(testing::find_nan(g, given));
  CHECK(testing::compare(testing::tensor_in(given, "x"), before, {.rtol = 0}));
}

TEST_CASE("compare allows for the dtype, and for nothing else") {
  const auto tensor = [](const std::vector<double>& values, DType type) {
    return Tensor::from(values, type, {std::ssize(values)}, Device::cpu());
  };
  CHECK(testing::compare(tensor({0.1, 2}, bf16), tensor({0.1, 2}, f64)));
  check_fails(testing::compare(tensor({0.1, 2.1}, f32), tensor({0.1, 2}, f64)), "the first, at [1]");
  check_fails(testing::compare(tensor({1}, i32), tensor({1.5}, f64)), "is 1 and should be 1.5");
  check_fails(testing::compare(tensor({1}, f32), tensor({1, 1}, f32)), "the shape is [1] and should be [2]");
}

TEST_CASE("check_gradients passes right gradients in any float type, and at kinks") {
  Graph g;
  const Value x = g.input("x", bf16, {g.dim("n"), 2});
  const Segments runs = Segments::from_lengths(g.input("lengths", i32, {g.dim("count")}));
  const Value weights = g.input("w", f32, {2}) * g.constant({1.5F, 2.0F}, {2});
  g.output("y", cast(softmax(x * weights * g.scalar("gain", f32), runs), f16));
  g.output("best", argmax(x, 1));
  g.output("z", cumprod(x, 0));
  CHECK(testing::check_gradients(g));
  CHECK(testing::check_gradients(of_vector([](const Value& v) { return sum(log(v)); })));
  CHECK(testing::check_gradients(of_vector([](const Value& v) { return relu(v) + amax(v, 0); }),
                                 argument_x({0, 1, 1, -2})));
}

TEST_CASE("check_gradients fails a wrong rule, and what it cannot check") {
  const auto squared = [](double factor) {
    return of_vector([=](const Value& x) {
      return custom_gradient({x * x}, {x}, [&](const Values& g) { return Values{g[0] * x * factor}; })[0];
    });
  };
  CHECK(testing::check_gradients(squared(2)));
  check_fails(testing::check_gradients(squared(2.001)), "of output \"y\" by input \"x\"");
  check_fails(testing::check_gradients(squared(3), argument_x({0, 0, 4})), "at [2]");
  CHECK(testing::check_gradients(squared(2.001), {}, {.rtol = 0.01}));
  check_fails(testing::check_gradients(of_vector([](const Value& x) { return x * stop_gradient(x); })),
              "central differences give");
  check_fails(testing::check_gradients(of_vector([](const Value& x) { return sqrt(x - 5); })),
              "sqrt: made NaN");
  check_fails(testing::check_gradients(of_vector([](const Value& x) { return x + 1; }, i32)), "no element");
}

TEST_CASE("find_nan names the op that made a NaN, and not those that passed it on") {
  const Graph g =
      of_vector([](const Value& x) { return cumsum(log(Operand(x * 2, {"model.cpp", 12})), 0) + 1; });
  CHECK(testing::find_nan(g, argument_x({1, 2, 3})));
  CHECK(std::string(testing::find_nan(g, argument_x({1, -2, 3})).message()) ==
        "model.cpp:12: log: made NaN at [1], from operands that had none");
  check_fails(testing::find_nan(g, argument_x({0, INFINITY})), "cumsum: made NaN at [1]");
  check_fails(testing::find_nan(g, argument_x({1, NAN})), "input \"x\" holds one at [1]");
  const Graph gradient = of_vector([](const Value& x) { return grad(sum(sqrt(x * x)), x); });
  check_fails(testing::find_nan(gradient, argument_x({0, 1})), "gradient of");
  // It masks what it makes of infinities.
  CHECK(testing::find_nan(of_vector([](const Value& x) { return logsumexp(x, 0); }),
                          argument_x({-INFINITY, -INFINITY})));
}

}  // namespace kerf::test
