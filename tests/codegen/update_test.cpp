// Inputs that a run overwrites.
#include <doctest/doctest.h>

#include <utility>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "harness/process.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

const Comparison also_reversed{.layouts = {Layout::reversed}};

bool is_staged(const Programs& programs) {
  return programs.reference().explain().find("staged") != std::string::npos;
}

TEST_CASE("a swap and an optimiser's step take one kernel and no workspace") {
  Examples e;
  const Value a = e.given(counting(f32, {600}));
  const Value b = e.given(filled(f32, {600}, 7));
  e.graph.update(a, b);
  e.graph.update(b, a);
  const Value weights = e.given(counting(f32, {40, 8}));
  const Value momentum = e.given(filled(f32, {40, 8}, 2));
  const Value next = momentum * 0.5 + e.given(whole_numbers(f32, {40, 8}, 1, -3, 3));
  e.graph.update(momentum, next);
  e.graph.update(weights, weights - next);
  e.graph.output("old", momentum * weights);
  const Programs programs(e.graph);
  programs.check(e.inputs, {{"given_0", filled(f32, {600}, 7)}, {"given_1", counting(f32, {600})}});
  programs.check_launches(e.inputs, 1);
  CHECK(programs.reference().workspace_bytes(shapes_of(e.inputs)) == 0);
}

TEST_CASE("an output of the values before and after a chain of scatters sees both") {
  Examples e;
  const Value x = e.given(f32, {1, 2, 3, 4});
  const Value once = put(x, e.given(i32, {0}), e.given(f32, {10}), 0, {.unique = true});
  const Value twice = put(once, e.given(i32, {2}), e.given(f32, {30}), 0, {.unique = true});
  e.graph.update(x, twice);
  e.graph.output("change", twice - x);
  Programs(e.graph).check(
      e.inputs, {{"given_0", vector_of(f32, {10, 2, 30, 4})}, {"change", vector_of(f32, {9, 0, 27, 0})}});
}

TEST_CASE("an update that reads other elements is staged, and explain says why") {
  Examples e;
  const Value x = e.given(counting(f32, {3000}));
  const Value y = e.given(counting(i32, {50, 50}));
  const Value z = e.given(whole_numbers(f32, {3000}, 1, -3, 3));
  e.graph.update(x, flip(x, 0) + shift(x, 0, 1));
  e.graph.update(y, transpose(y, 0, 1));
  e.graph.update(z, cumsum(z, 0) + x);
  const Programs programs(e.graph, small_tiles());
  programs.check(e.inputs, {}, also_reversed);
  check_contains(
      programs.reference().explain(),
      "the update of \"given_0\" is staged, since its kernel may read elements that other threads write");
}

TEST_CASE("a row is normalised where it lies, whatever its length") {
  for (const std::int64_t length : {96, 40000}) {
    Examples e;
    const Value x = e.given(uniform(f32, {3, length}, 1));
    const Value residual = e.given(uniform(f32, {3, length}, 2));
    e.graph.update(x, softmax(x, 1));
    e.graph.update(residual, residual + 1);
    e.graph.output("normed", layer_norm(residual + 1, 1));
    const Programs programs(e.graph);
    programs.check(e.inputs, {}, {.tolerance = {.epsilons = 64}, .layouts = {}});
    if (length == 96) CHECK(!is_staged(programs));
  }
}

TEST_CASE("appending to a cache touches only the new rows") {
  Graph g;
  const Dim n = g.dim("n");
  const Value cache = g.input("cache", bf16, {g.dim("pages"), 2, 4, 16});
  const Value slots = g.input("slots", i64, {n});
  const Value keys = rms_norm(g.input("keys", bf16, {n, 2, 16}), 2);
  const Value by_slot = reshape(transpose(cache, 1, 2), {-1, 2, 16});
  g.update(cache, transpose(reshape(put(by_slot, slots, keys, 0, {.unique = true}), {-1, 4, 2, 16}), 1, 2));
  const Programs programs(g);
  const Inputs inputs{{"cache", counting(bf16, {5, 2, 4, 16})},
                      {"slots", vector_of(i64, {19, -1, 0, 6})},
                      {"keys", uniform(bf16, {4, 2, 16}, 1)}};
  programs.check(inputs, {}, {.tolerance = {.epsilons = 1}});
  programs.check_launches(inputs, 1);
  CHECK(programs.reference().workspace_bytes(shapes_of(inputs)) == 0);
}

TEST_CASE("a chain of scatters sees old values, and copies nothing of the input's size") {
  Examples e;
  const Value table = e.given(whole_numbers(bf16, {20000, 4}, 1, -9, 9));
  const Value from = e.given(i32, {1, 2, 3, 19999, 5, 1, 2, 3, 4, 5});
  const Value to = e.given(i32, {2, 1, 2, -1, 3, 7, 7, 7, 19999, 1});
  const Value moved = put(table, to, take(table, from, 0), 0);
  const Value next = put(moved, from, e.given(whole_numbers(f32, {10, 4}, 2, -9, 9)), 0, {Combine::add});
  e.graph.update(table, cast(next, bf16));
  e.graph.output("evicted", take(table, to, 0));
  e.graph.output("between", take(moved, to, 0));
  const Programs programs(e.graph);
  programs.check(e.inputs, {}, also_reversed);
  CHECK(programs.reference().workspace_bytes(shapes_of(e.inputs)) < 8000);
}

TEST_CASE("old and new values of a scattered input can be used together") {
  Examples e;
  const Value counts = e.given(counting(i32, {6}));
  const Value next = scatter(counts, e.given(i32, {5, 0, 5}), 1, 0, {Combine::add});
  e.graph.update(counts, next);
  e.graph.output("added", next - counts);
  const Programs programs(e.graph);
  programs.check(
      e.inputs,
      {{"added", vector_of(i32, {1, 0, 0, 0, 0, 2})}, {"given_0", vector_of(i32, {1, 1, 2, 3, 4, 7})}},
      also_reversed);
  check_contains(programs.reference().explain(), "something needs its old value after a new one is made");
}

TEST_CASE("an update must fit its input") {
  Graph g;
  const Value x = g.input("x", f32, {4});
  CHECK_REFUSED(g.update(x + 1, x), GraphError, "only an input can be updated");
  CHECK_REFUSED(g.update(x, cast(x, f16)), GraphError, "input \"x\" is f32, but its next value is f16");
  CHECK_REFUSED(g.update(x, slice(x, 0, 0, 3)), GraphError, "has shape [4], but its next value has [3]");
  g.update(x, x + 1);
  CHECK_REFUSED(g.update(x, x + 2), GraphError, "already updated");
}

TEST_CASE("an updated argument must be writable and overlap no other, and a refused run changes nothing") {
  Graph g;
  const Value x = g.input("x", f32, {4});
  g.update(x, x + g.input("y", f32, {4}));
  const ScratchFolder folder;
  g.save(folder.path() / "graph.json");
  const Program program = compile(Graph::load(folder.path() / "graph.json"), Device::cpu());
  std::vector<float> pool{1, 2, 3, 4, 5, 6, 7, 8};
  const View evens(pool.data(), f32, {4}, {2});
  const View odds(pool.data() + 1, f32, {4}, {2});
  CHECK_REFUSED(program.run({{"x", evens}, {"y", evens}}), ArgumentError,
                "input \"y\" overlaps updated input \"x\"");
  CHECK_REFUSED(program.run({{"x", View(pool.data(), f32, {4}, {0})}, {"y", odds}}), ArgumentError,
                "overlaps itself");
  CHECK_REFUSED(program.run({{"x", View(std::as_const(pool).data(), f32, {4}, {2})}, {"y", odds}}),
                ArgumentError, "updated input \"x\" is a view of const memory");
  program.run({{"x", evens}, {"y", odds}});
  CHECK(pool == std::vector<float>{3, 2, 7, 4, 11, 6, 15, 8});
}

}  // namespace
}  // namespace kerf::test
