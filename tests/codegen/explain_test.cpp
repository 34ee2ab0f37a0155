// What `explain` says of ops, bytes and boundaries.
#include <set>

#include "harness/errors.hpp"
#include "kerf/kerf.hpp"
#include "runtime/access.hpp"
#include "runtime/program/compiled.hpp"

namespace kerf::test {
namespace {

std::string explained(const Graph& graph, const Profile& profile = {}) {
  return compile(graph, Device::cpu(), {.profiles = {profile}}).explain();
}

codegen::Plan planned(const Graph& graph) {
  return runtime::Access::compiled(compile(graph, Device::cpu())).plans()[0];
}

Graph softmax_of_rows() {
  Graph g;
  const Value x = g.input("x", f32, {g.dim("rows"), g.dim("n")});
  g.output("y", softmax(tanh(Operand(x, {"model.cpp", 3})), 1, {"model.cpp", 4}));
  return g;
}

}  // namespace

TEST_CASE("each kernel lists the user's ops and lines, and has a name of its own") {
  check_contains(explained(softmax_of_rows(), {{"n", 1, 64, 64}}),
                 "ops: tanh at model.cpp:3; softmax at model.cpp:4\n");

  Graph g;
  const Value x = g.input("x", f32, {1000, 1000});
  const Value down = cumsum(sin(x), 0);
  g.output("y", cat({cos(x), exp(cummax(down, 1))}, 0));
  std::multiset<std::string> ops;
  std::set<std::string> names;
  const codegen::Plan plan = planned(g);
  for (const codegen::Kernel& kernel : plan.kernels) {
    for (const dsl::OriginRef& call : kernel.ops) ops.insert(call->op);
    names.insert(kernel.name);
    check_contains(kernel.general.source, kernel.name);
  }
  for (const char* op : {"sin", "cumsum", "cos", "cummax", "exp"}) CHECK_MESSAGE(ops.count(op) == 1, op);
  CHECK(names.size() == plan.kernels.size());
  check_contains(plan.kernels.back().name, "cummax");
}

TEST_CASE("bytes count the gathered rows of a table, and each pass over a tensor") {
  Graph lookup;
  lookup.output("y", take(lookup.input("table", f32, {1'000'000, 64}), lookup.input("ids", i32, {1000}), 0));
  lookup.input("unread", f32, {1'000'000});
  check_contains(explained(lookup), "the least that the inputs and outputs need is 516.0 kB");
  check_contains(explained(lookup), "checks the data of: take at explain_test.cpp");
  const std::int64_t read = planned(lookup).kernels.at(0).bytes_read.constant().value();
  CHECK((read >= 260'000 && read <= 264'000));

  // Nothing lets a sum of rows and one of columns share their loads.
  Graph sums;
  const Value x = sums.input("x", f32, {1000, 1000});
  sums.output_list("y", {sum(x, 0), sum(x, 1)});
  check_contains(explained(sums), "total: moves 8.");
  check_contains(explained(sums), "need is 4.0 MB");
}

TEST_CASE("merges that short segments leave idle move no bytes") {
  Graph graph;
  const Segments segments = Segments::from_offsets(graph.input("offsets", i32, {100'001}));
  graph.output("y", sort(graph.input("x", f32, {1'000'000}), segments));
  const codegen::Plan plan = planned(graph);
  CHECK(plan.kernels.size() > 5);
  CHECK(plan.kernels.back().bytes_read == 0);
}

TEST_CASE("a cat before a collective is read once") {
  Graph graph;
  const Value joined = cat({graph.input("a", f32, {1000, 499}), graph.input("b", f32, {1000, 501})}, 1);
  graph.output("y", joined - amax(joined, 1, {.keep = true}));
  check_contains(explained(graph), "total: moves 8.0 MB");
}

TEST_CASE("a boundary names a cure that works") {
  const Profile long_row{{"rows", 1, 1, 1}, {"n", 1, 1'000'000, 1'000'000}};
  check_contains(explained(softmax_of_rows(), long_row), "separate because");
  check_contains(explained(softmax_of_rows()),
                 "cure: a profile in which n is at most 16384 keeps each row of softmax");
  check_contains(explained(softmax_of_rows(), {{"rows", 1, 1, 1}, {"n", 1, 16384, 16384}}), "\n1 kernel,");
  CHECK(explained(softmax_of_rows(), {{"n", 1 << 20, 1 << 20, 1 << 20}}).find("cure") == std::string::npos);

  Graph g;
  g.output("y", cumsum(g.input("x", f32, {g.dim("n")}),
                       Segments::from_lengths(g.input("lengths", i32, {g.dim("m")}))));
  check_contains(explained(g), "cure: offsets that are an input");
}

TEST_CASE("sizes that no profile gives make formulas, and no made-up numbers") {
  Graph g;
  g.output("y", exp(g.input("x", f32, {g.dim("a"), g.dim("b"), g.dim("c")})));
  const std::string text = explained(g, {{"a", 1, 10, 20}});
  check_contains(text, "leaves b, c open");
  check_contains(text, "reads 40 * b * c bytes, writes 40 * b * c bytes");
  CHECK(text.find("TB") == std::string::npos);
}

}  // namespace kerf::test
