// Models that are wrong, past a limit or damaged.
#include <algorithm>
#include <random>

#include "importer/limits.hpp"
#include "support/files.hpp"
#include "trial.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t huge = std::int64_t{1} << 62;

std::string refusal_of(const ModelBuilder& model) {
  try {
    graph_of(model);
  } catch (const GraphError& error) {
    return error.what();
  }
  return "no error";
}

/// Of one node, whose operands are a float input of shape [2, 3] and lists of integers.
std::string refusal_of(const std::string& op, const std::vector<Integers>& lists,
                       const Attributes& attributes = {}) {
  ModelBuilder model(18);
  Names operands{model.input("x", f32, {2, 3})};
  for (const Integers& list : lists) operands.push_back(model.list(list));
  model.output(model.op(op, operands, attributes));
  return refusal_of(model);
}

TEST_CASE("one error lists the unknown operators and attributes, and counts the nodes of each") {
  ModelBuilder model(17);
  const auto x = model.input_of_open_rank("x", 8);
  for (const std::string name : {"/first", "/second"}) model.node("LSTM", {x, x}, {name}, {}, name);
  model.node("Relu", {x}, {"c"}, {{"alpha", 1.0}, {"beta", 1.0}});
  model.node("com.microsoft:Gelu", {x}, {"d"});
  model.node("Gelu", {x}, {"e"});
  model.node("Split", {x}, {"f"}, {{"num_outputs", 1}});
  model.node("Add", {x, ""}, {"g", "h"});
  model.node("Neg", {x, x}, {});
  CHECK(refusal_of(model) == R"(the model: kerf cannot import 8 nodes of this model, which names opset 17:
  node 0 "/first" (LSTM), the first of 2: unknown operator
  node 2 (Relu): unknown attribute "alpha"; unknown attribute "beta"
  node 3 (com.microsoft.Gelu): unknown operator
  node 4 (Gelu): the operator needs opset 20 or later
  node 5 (Split): unknown attribute "num_outputs"
  node 6 (Add): operand 1 is missing; it has 2 results, but gives at most 1
  node 7 (Neg): it has 2 operands, but takes at most 1; it has no result)");
  for (int i = 0; i < 1000; ++i) model.op("Op" + std::to_string(i % 100), {x});
  CHECK(std::ranges::count(refusal_of(model), '\n') == 21);
  check_contains(refusal_of(model), "and 87 more operators");
}

TEST_CASE("an opset is refused if it is too new, or gives a node an older meaning") {
  const auto in_opset = [](int opset, const std::string& op) {
    ModelBuilder model(opset);
    model.output(model.op(op, {model.input("x", f32, {2})}));
    return refusal_of(model);
  };
  check_contains(in_opset(30, "Abs"), "it has opset 30, and kerf knows 7 to 29");
  check_contains(in_opset(5, "Abs"), "the operator needs opset 6 or later");
  check_contains(in_opset(0, "Abs"), "which names no opset");
  CHECK(in_opset(1, "Softplus") == "no error");
}

TEST_CASE("every name is defined once, and not by what reads it") {
  ModelBuilder model(18);
  model.node("Neg", {model.input("x", f32, {})}, {"y"});
  check_contains(refusal_of(model), "it has no outputs");
  model.output("z");
  check_contains(refusal_of(model), "nothing gives the output \"z\"");
  SUBCASE("a cycle") {
    model.node("Neg", {"z"}, {"z"});
    check_contains(refusal_of(model), "node 1 (Neg) reads \"z\", which depends on its result");
  }
  SUBCASE("never") {
    model.node("Neg", {"w"}, {"z"});
    check_contains(refusal_of(model), "node 1 (Neg) reads \"w\", which no input, initializer or node gives");
  }
  SUBCASE("twice") {
    model.node("Neg", {"y"}, {"x"});
    check_contains(refusal_of(model), "node 1 (Neg) gives \"x\", which is already defined");
  }
}

TEST_CASE("operands and attributes that do not fit are an error of their node") {
  CHECK(refusal_of("Add", {{1}}) == "node 0 (Add): operand 1, \"t0\", is i64, but must be f32");
  CHECK(refusal_of("Reshape", {{4, 2}}) ==
        "node 0 (Reshape): the number of elements changes from [2, 3] to [4, 2]");
  check_contains(refusal_of("Not", {}), "is f32, but must be boolean");
  check_contains(refusal_of("Reshape", {{1, 6, 0}}), "size 2 is 0, which copies the operand's");
  check_contains(refusal_of("Concat", {}), "the attribute \"axis\" is missing");
  check_contains(refusal_of("Softmax", {}, {{"axis", 1.0}}), "the attribute \"axis\" must be an integer");
  check_contains(refusal_of("Softmax", {}, {{"axis", huge}}), "there is no axis 4611686018427387904");
  check_contains(refusal_of("ReduceSum", {{1, -1}}), "axis 1 occurs twice");
  check_contains(refusal_of("Cast", {}, {{"to", 18}}), "its result has the element type float8e4m3fnuz");
  check_contains(refusal_of("Pad", {{0, 0, 0, 0}}, {{"mode", "wrap"}}),
                 "must be one of: constant, reflect, edge");
  check_contains(refusal_of("Pad", {{1, 1}}), "it has 2 pads for 2 axes");
  check_contains(refusal_of("Pad", {{0, -4, 0, 0}}), "to crop no more than the axis holds");
  check_contains(refusal_of("Slice", {{0}, {1}, {0}, {0}}), "a step is 0");
  check_contains(refusal_of("Slice", {{0, 0}, {1}}), "it has 2 starts, 1 ends");
  check_contains(refusal_of("Gather", {{0, -3}}), "the index -3 is outside axis 0, of size 2");
  check_contains(refusal_of("Squeeze", {{0}}), "should have size 1");
  check_contains(refusal_of("Tile", {{1, -1}}), "has the negative size -1");
  check_contains(refusal_of("Expand", {{-1, 3}}), "has the negative size -1");
  check_contains(refusal_of("Split", {{3}}), "the sizes add up to 3");
  check_contains(refusal_of("Split", {}, {{"num_outputs", 2}}), "num_outputs is 2, but it has 1 results");
  check_contains(refusal_of("TopK", {{4}}), "k = 4");
  check_contains(refusal_of("Einsum", {}, {{"equation", "ijk->i"}}),
                 "the term \"ijk\" does not fit the shape [2, 3]");
  check_contains(refusal_of("Einsum", {}, {{"equation", "ij->k"}}), "one that no operand has");
  check_contains(refusal_of("GatherND", {{0, 0, 0}}), "its tuples have 3 indices");
  check_contains(refusal_of("DepthToSpace", {}, {{"blocksize", 2}}), "must have rank 4");
  check_contains(refusal_of("LRN", {}, {{"size", 0}}), "holds 0, but must be from 1 to 2^40");
}

TEST_CASE("a size past the limits is refused") {
  check_contains(refusal_of("Expand", {{1 << 20, 1 << 20, 1, 1}}), "the limit is 2^40 elements");
  check_contains(refusal_of("Tile", {{huge, huge}}), "the limit is 2^40 elements");
  check_contains(refusal_of("Pad", {{INT64_MIN, 0, INT64_MAX, 0}}), "past the limit of 2^40 elements");
  check_contains(refusal_of("Reshape", {Integers(17, 1)}), "has rank 17, and the limit is 16");

  ModelBuilder model(18);
  SUBCASE("of an input") {
    model.output(model.input("x", f32, {huge, "N", huge}));
    check_contains(refusal_of(model), "the limit is 2^40 elements");
  }
  SUBCASE("of a range") {
    model.output(model.op("Range", {model.number(0), model.number(huge), model.number(1)}));
    check_contains(refusal_of(model), "the limit is 2^40 elements");
  }
  SUBCASE("of a sparse tensor") {
    model.output(model.sparse_initializer({vector_of(f32, {1}), vector_of(i64, {0}), {1 << 30}}));
    check_contains(refusal_of(model), "the limit is 64 MiB");
  }
  SUBCASE("of a tensor that a shape is computed from") {
    const auto ones = model.op("ConstantOfShape", {model.list({1 << 30})}, {{"value", vector_of(i64, {1})}});
    model.output(model.op("ConstantOfShape", {model.op("ReduceMax", {ones})}));
    check_contains(refusal_of(model), "a tensor of 1073741824 elements, and the limit is 65536");
  }
}

TEST_CASE("expressions of sizes cannot grow without bound") {
  ModelBuilder model(18);
  std::string x = model.input("x", f32, {"A", "B", "C"});
  SUBCASE("by squaring") {
    x = model.op("ReduceSum", {model.op("Shape", {x})});
    for (int i = 0; i < 60; ++i) x = model.op("Mul", {x, x});
    model.output(model.op("ConstantOfShape", {x}));
    check_contains(refusal_of(model), "its expression of named sizes is too large");
  }
  SUBCASE("by slicing") {
    for (int i = 0; i < 60; ++i) {
      const auto most = model.op("Slice", {x, model.list({1}), model.list({-1})});
      x = model.op("Concat", {x, most}, {{"axis", 0}});
    }
    model.output(x);
    check_contains(refusal_of(model), "too large an expression of named sizes");
  }
}

TEST_CASE("arithmetic on constants has a limit, which counts only where a shape needs it") {
  ModelBuilder model(18);
  std::string x = model.op("Range", {model.number(0), model.number(1 << 16), model.number(1)});
  for (int i = 0; i < 40; ++i) x = model.op("Neg", {x});
  const auto greatest = model.op("ReduceMax", {x});
  model.output(greatest);
  model.output(model.op("ConstantOfShape", {model.op("Abs", {model.list({-2, 3})})}));
  CHECK(refusal_of(model) == "no error");
  model.output(model.op("ConstantOfShape", {greatest}));
  check_contains(refusal_of(model), "it passes the limit of 4000000 steps");
}

TEST_CASE("open sizes have a limit") {
  ModelBuilder model(18);
  for (int i = 0; i <= importer::max_named_sizes / 4; ++i)
    model.input("x" + std::to_string(i), f32, {"", "", "", ""});
  model.output("x0");
  check_contains(refusal_of(model), "more than the limit of 10000 open sizes");
}

TEST_CASE("nodes and entries are counted before they are parsed") {
  // Protobuf merges messages that follow each other. Each piece is a graph with one empty entry.
  const auto repeated = [](char field, std::int64_t count) {
    std::string bytes;
    for (std::int64_t i = 0; i < count; ++i) bytes += {7 << 3 | 2, 2, static_cast<char>(field << 3 | 2), 0};
    return OnnxModel::from_bytes(bytes);
  };
  CHECK_REFUSED(repeated(1, importer::max_nodes + 1), GraphError, "more than the limit of 100000 nodes");
  CHECK_REFUSED(repeated(5, importer::max_entries), GraphError, "more than the limit of 2000000 names");
}

TEST_CASE("a model with changed bytes is imported or refused, and nothing else") {
  std::mt19937 random(1);
  int imported = 0;
  int refused = 0;
  for (const std::filesystem::path& folder : node_cases()) {
    INFO(folder.string());
    const std::string whole = *read_file(folder / "model.onnx");
    for (int i = 0; i < 20; ++i) {
      std::string bytes = whole;
      // Small numbers are the sizes, axes and dtypes that get past the parser.
      bytes[random() % bytes.size()] = static_cast<char>(random() % (i % 2 == 0 ? 256 : 10));
      try {
        OnnxModel::from_bytes(bytes).to_graph();
        ++imported;
      } catch (const Error& error) {
        CHECK(!dynamic_cast<const InternalError*>(&error));
        ++refused;
      }
    }
  }
  CHECK(imported > 0);
  CHECK(refused > 0);
}

}  // namespace
}  // namespace kerf::test
