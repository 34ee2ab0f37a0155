// A graph error names the caller's line, the op and what is wrong.
#include "harness/errors.hpp"

#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

#define CHECK_GRAPH_ERROR(expression, text) \
  CHECK_REFUSED(expression, GraphError,     \
                ("errors_test.cpp:" + std::to_string(__LINE__) + ": " + (text)).c_str())

struct Operands {
  Graph graph;
  Dim batch = graph.dim("B");
  Value x = graph.input("x", f32, {batch, 128});
  Value y = graph.input("y", f32, {batch, 96});
  Value row = graph.input("row", f32, {6});
  Value ids = graph.input("ids", i32, {6});
};

TEST_CASE_FIXTURE(Operands, "pointwise ops refuse operands that do not fit") {
  CHECK_GRAPH_ERROR(x + y, "+: operand 1 has shape [B, 96], which does not broadcast against [B, 128]");
  CHECK_GRAPH_ERROR(x & x, "&: it takes integers or booleans, not f32");
  CHECK_GRAPH_ERROR(-(x > 0), "-: it takes no boolean operands");
  CHECK_GRAPH_ERROR(where(x, x, 0), "where: the condition is f32, not boolean");
  CHECK_GRAPH_ERROR(clamp(x, y, 1), "clamp: ");
  CHECK_GRAPH_ERROR(x * Graph().input("z", f32, {}), "*: the operands belong to different graphs");
  CHECK_GRAPH_ERROR(x -= y, "-: ");
}

TEST_CASE_FIXTURE(Operands, "views refuse shapes that do not fit") {
  CHECK_GRAPH_ERROR(cat({x, x, y}, 0), "cat: operand 2 has shape [B, 96], but operand 0 has [B, 128]");
  CHECK_GRAPH_ERROR(cat({}, 0), "cat: it needs at least one operand");
  CHECK_GRAPH_ERROR(stack({x, y}, 0), "stack: operand 1 has shape [B, 96]");
  CHECK_GRAPH_ERROR(flip(x, 2), "flip: there is no axis 2 in a shape of rank 2");
  CHECK_GRAPH_ERROR(x.size(-3), "size: there is no axis -3");
  CHECK_GRAPH_ERROR(reshape(row, {4}), "reshape: the number of elements changes");
  CHECK_GRAPH_ERROR(reshape(row, {4, -1}), "reshape: ");
  CHECK_GRAPH_ERROR(reshape(x, {-1, -1}), "reshape: only one size may be -1");
  CHECK_GRAPH_ERROR(permute(x, {0, 0}), "permute: axis 0 occurs twice");
  CHECK_GRAPH_ERROR(broadcast_to(row, {4}), "broadcast_to: ");
  CHECK_GRAPH_ERROR(slice(x, 0, 0, 4, 0), "slice: the step is 0");
  CHECK_GRAPH_ERROR(select(row, 0, 6), "select: ");
  CHECK_GRAPH_ERROR(pad(row, 0, -7, 0), "pad: ");
  CHECK_GRAPH_ERROR(split(x, 2, 0), "split: axis 0 of the shape [B, 128] must be a constant");
  CHECK_GRAPH_ERROR(split_with_sizes(row, {2, 3}, 0), "split: the sizes add up to 5");
  CHECK_GRAPH_ERROR(chunk(row, 0, 0), "chunk: the count is 0");
}

TEST_CASE_FIXTURE(Operands, "segments and indices are checked") {
  CHECK_GRAPH_ERROR(Segments::from_offsets(row), "from_offsets: the descriptor is f32");
  CHECK_GRAPH_ERROR(Segments::from_packed_info(ids), "from_packed_info: the descriptor has shape [6]");
  CHECK_GRAPH_ERROR(Segments::from_flags(ids), "from_flags: the flags are i32");
  const Segments runs = Segments::from_indices(ids);
  CHECK_GRAPH_ERROR(sum(row, runs), "sum: a value per segment needs the number of segments");
  CHECK_GRAPH_ERROR(cumsum(row, runs, {.init = 1}), "cumsum: a value per segment needs");
  CHECK_GRAPH_ERROR(runs.lengths(), "lengths: a value per segment needs");
  CHECK_GRAPH_ERROR(cumsum(pad(row, 0, 1, 0), runs), "cumsum: the segments describe 6 elements");
  CHECK_GRAPH_ERROR(cumsum(x, 1, {.init = x}), "cumsum: ");
  CHECK_GRAPH_ERROR(sum(x, {0, -2}), "sum: axis ");
  CHECK_GRAPH_ERROR(take(x, row, 0), "take: the index is f32");
  CHECK_GRAPH_ERROR(gather(x, ids, 0), "gather: the index has shape [6]");
}

TEST_CASE_FIXTURE(Operands, "a monoid must be a pointwise function of its operands") {
  const auto with = [](const std::function<Values(const Value&, const Value&)>& combine) {
    return Monoid{{0}, [=](const Values& a, const Values& b) { return combine(a[0], b[0]); }};
  };
  const Monoid captures = with([&](const Value& a, const Value& b) { return Values{a + b + sum(row)}; });
  const Monoid doubles = with([](const Value& a, const Value& b) { return Values{a, b}; });
  const Monoid divides = with([](const Value& a, const Value& b) { return Values{a / b}; });
  CHECK_GRAPH_ERROR(scan({row}, captures, 0), "scan: a monoid's combine must be pointwise");
  CHECK_GRAPH_ERROR(scan({row}, doubles, 0), "scan: the monoid's combine returns 2 values");
  CHECK_GRAPH_ERROR(reduce({row, row}, doubles, 0), "reduce: the monoid's identity has 1 values");
  CHECK_GRAPH_ERROR(scan({ids}, divides, 0), "scan: the monoid's combine turns operand 0 from i32 into f32");
  CHECK_GRAPH_ERROR(scan({row}, Monoid{{0}, {}}, 0), "scan: the monoid has no combine");
}

TEST_CASE_FIXTURE(Operands, "gradients need a scalar loss of floats") {
  CHECK_GRAPH_ERROR(grad(x, x), "grad: the loss has shape [B, 128], but must be a scalar");
  CHECK_GRAPH_ERROR(grad(sum(x), ids), "grad: ");
  CHECK_GRAPH_ERROR(vjp({x, y}, {x}, {x}), "vjp: there are 2 outputs, but 1 cotangents");
  CHECK_GRAPH_ERROR(grad(sum(lgamma(x)), x), "grad: the gamma functions have no derivative");
}

TEST_CASE_FIXTURE(Operands, "names are unique, and shapes possible") {
  CHECK_GRAPH_ERROR(graph.input("x", f32, {}), "input: the name \"x\" is already in use");
  CHECK_GRAPH_ERROR(graph.output("B", x), "output: the name \"B\" is already in use");
  CHECK_GRAPH_ERROR(graph.scalar("", f32), "scalar: the name is empty");
  CHECK_GRAPH_ERROR(graph.input("a", f32, {-2}), "input: the shape [-2] has a negative size");
  CHECK_GRAPH_ERROR(graph.input("b", f32, {INT64_MAX / 2, 8}), "input: ");
  CHECK_GRAPH_ERROR(graph.constant({1, 2, 3}, {2}), "constant: 3 elements do not fill the shape [2]");
  CHECK_GRAPH_ERROR(Graph().input("c", f32, {batch}), "input: the named size ");
  CHECK_GRAPH_ERROR(Graph().output("d", x), "output: the value belongs to another graph");
  CHECK_REFUSED(compile(graph, Device::cpu()), GraphError, "the graph has no outputs");
}

}  // namespace
}  // namespace kerf::test
