// Naive chains of splits and cats, as models write them, become one copy of the fewest pieces.
#include <doctest/doctest.h>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/views.hpp"

namespace kerf::test {
namespace {

/// Columns of a named input, seen as [rows, width].
struct Columns {
  std::string input;
  std::int64_t first;
  std::int64_t count;
};

/// A graph of f32 inputs that share their first axis, and the columns that each output should be.
struct Model {
  std::map<std::string, Sizes> row_shapes;
  Values (*build)(const std::map<std::string, Value>&);
  std::vector<std::vector<Columns>> outputs;
};

HostTensor side_by_side(const Results& data, const std::vector<Columns>& pieces, std::int64_t rows) {
  Reals values;
  std::int64_t width = 0;
  for (const Columns& piece : pieces) width += piece.count;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const auto& [input, first, count] : pieces) {
      const Reals source = data.at(input).reals();
      const auto start = source.begin() + row * (std::ssize(source) / rows) + first;
      values.insert(values.end(), start, start + count);
    }
  }
  return {f32, {rows, width}, values};
}

void check_one_copy(const Programs& programs, const Inputs& inputs, const Results& expected) {
  programs.check(inputs, expected);
  programs.check_launches(inputs, 1);
  for (const Program& program : programs.with_kernels())
    CHECK(program.workspace_bytes(shapes_of(inputs)) == 0);
}

/// Gives the explanation.
std::string check_model(const Model& model, bool batch_is_named) {
  constexpr std::int64_t fixed_batch = 9;
  Graph graph;
  std::map<std::string, Value> ports;
  for (const auto& [name, row_shape] : model.row_shapes) {
    Shape shape = as_shape(row_shape);
    shape.insert(shape.begin(), batch_is_named ? graph.dim("B") : fixed_batch);
    ports.emplace(name, graph.input(name, f32, shape));
  }
  graph.output_list("out", model.build(ports));
  const Programs programs(graph);
  for (const std::int64_t batch : batch_is_named ? Sizes{1, 14} : Sizes{fixed_batch}) {
    Results data;
    Inputs inputs;
    for (auto [name, shape] : model.row_shapes) {
      shape.insert(shape.begin(), batch);
      inputs.emplace_back(name, data[name] = uniform(f32, shape, inputs.size()));
    }
    Results expected;
    for (const auto& pieces : model.outputs)
      expected.emplace("out_" + std::to_string(expected.size()), side_by_side(data, pieces, batch));
    check_one_copy(programs, inputs, expected);
  }
  return programs.reference().explain();
}

int count_after(const std::string& explanation, const std::string& label) {
  return std::stoi(explanation.substr(explanation.find(label)).substr(label.size()));
}

Values split_cat(const std::map<std::string, Value>& in) {
  const Values parts = split(cat({in.at("x"), in.at("y")}, 1), 32, 1);
  return {cat({cat(parts, 1), cat({parts[0], in.at("z")}, 1)}, 1)};
}

Values split_cat_partial(const std::map<std::string, Value>& in) {
  const Values a = split_with_sizes(in.at("x1"), Shape(21, 96), 1);
  const Values b = split(in.at("x2"), 96, 1);
  const Value& y = in.at("y");
  const Value& z = in.at("z");
  return {cat({z,     a[0],  a[1],  a[2],  a[3],  a[4], a[5], a[15], a[16], a[17], y,
               a[10], a[11], a[12], a[13], a[14], y,    b[0], b[1],  b[2],  b[3],  z},
              1)};
}

Values select_cat(const std::map<std::string, Value>& in) {
  const auto picked = [&](const char* name, const Sizes& rows) {
    Values parts;
    for (const std::int64_t row : rows) parts.push_back(select(in.at(name), 1, row));
    return cat(parts, 1);
  };
  return {picked("x", {0, 1, 2, 3, 4, 5}), picked("x", {0, 1, 2, 3, 4}), picked("x", {0, 2, 4}),
          picked("y", {0, 1, 2, 3, 4})};
}

TEST_CASE("a cat that is split and joined again is four pieces") {
  const Model model{{{"x", {128}}, {"y", {128}}, {"z", {32}}},
                    split_cat,
                    {{{"x", 0, 128}, {"y", 0, 128}, {"x", 0, 32}, {"z", 0, 32}}}};
  for (const bool batch_is_named : {false, true}) {
    const std::string explanation = check_model(model, batch_is_named);
    check_contains(explanation, "kernel 1: 4 pieces");
    CHECK(count_after(explanation, "ops normalised") > 0);
    CHECK(count_after(explanation, "split/cat pairs cancelled") > 0);
  }
}

TEST_CASE("runs of neighbouring parts merge into eight pieces") {
  const Model model{{{"x1", {2016}}, {"x2", {384}}, {"y", {96}}, {"z", {96}}},
                    split_cat_partial,
                    {{{"z", 0, 96},
                      {"x1", 0, 576},
                      {"x1", 1440, 288},
                      {"y", 0, 96},
                      {"x1", 960, 480},
                      {"y", 0, 96},
                      {"x2", 0, 384},
                      {"z", 0, 96}}}};
  for (const bool batch_is_named : {false, true}) {
    const std::string explanation = check_model(model, batch_is_named);
    check_contains(explanation, "kernel 1: 8 pieces");
    CHECK(count_after(explanation, "split/cat pairs cancelled") > 0);
  }
}

TEST_CASE("selects of neighbouring rows merge") {
  const Model model{
      {{"x", {6, 128}}, {"y", {6, 128}}},
      select_cat,
      {{{"x", 0, 768}}, {{"x", 0, 640}}, {{"x", 0, 128}, {"x", 256, 128}, {"x", 512, 128}}, {{"y", 0, 640}}}};
  for (const bool batch_is_named : {false, true})
    CHECK(count_after(check_model(model, batch_is_named), "selects merged") > 0);
}

TEST_CASE("views move past a cat") {
  for (const bool batch_is_named : {false, true}) {
    Graph graph;
    const Dim batch = batch_is_named ? graph.dim("B") : 8;
    Values views;
    for (const Value& part : split(graph.input("x", f32, {7, batch, 96}), 1, 0))
      views.push_back(reshape(part, {batch, 96}));
    graph.output("out", cat({views[0], cat({views[0], cat(views, 1)}, 1)}, 1));

    const HostTensor x = counting(f32, {7, 8, 96});
    Reals expected;
    for (int row = 0; row < 8; ++row) {
      for (const int part : {0, 0, 0, 1, 2, 3, 4, 5, 6}) {
        for (int column = 0; column < 96; ++column) expected.push_back((part * 8 + row) * 96 + column);
      }
    }
    const Programs programs(graph);
    check_one_copy(programs, {{"x", x}}, {{"out", HostTensor(f32, {8, 864}, expected)}});
    CHECK(count_after(programs.reference().explain(), "views moved past a cat") > 0);
  }
}

TEST_CASE("parts of named sizes cancel too") {
  Graph graph;
  const Dim left = graph.dim("L");
  const Dim right = graph.dim("R");
  const Value joined = cat({graph.input("a", f32, {2, left}), graph.input("b", f32, {2, right})}, 1);
  const Values parts = split_with_sizes(joined, {left, right}, 1);
  graph.output("out", cat({parts[1], parts[0]}, 1));
  const Programs programs(graph);
  check_one_copy(programs, {{"a", counting(f32, {2, 2})}, {"b", filled(f32, {2, 1}, 9)}},
                 {{"out", HostTensor(f32, {2, 3}, {9, 0, 1, 9, 2, 3})}});
  check_one_copy(programs, {{"a", counting(f32, {2, 0})}, {"b", counting(f32, {2, 2})}},
                 {{"out", counting(f32, {2, 2})}});
  check_contains(programs.reference().explain(), "kernel 1: 2 pieces");
}

}  // namespace
}  // namespace kerf::test
