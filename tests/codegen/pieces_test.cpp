// Splits and cats with awkward pieces: repeated, empty, misaligned, or very many.
#include <doctest/doctest.h>

#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::test {
namespace {

TEST_CASE("parts may be reordered, repeated, empty or alone") {
  Examples e;
  const auto [a, b, c] = split(e.given(counting(f32, {1, 6})), {1, 2, 3}, 1);
  e.expect(cat({b, a, c}, 1), HostTensor(f32, {1, 6}, {1, 2, 0, 3, 4, 5}));
  e.expect(cat({a, a, c}, 1), HostTensor(f32, {1, 5}, {0, 0, 3, 4, 5}));
  e.expect(cat(split(e.given(counting(f32, {3, 2})), 1, 0), -1), counting(f32, {1, 6}));
  e.expect(cat({e.given(HostTensor(f32, {2, 0})), e.given(counting(f16, {2, 2}))}, 1), counting(f32, {2, 2}));

  const Value x = e.given(f32, {1, 2, 3});
  e.expect_values(x + 1, {2, 3, 4});
  e.expect_values(x + 1, {2, 3, 4});
  e.expect_values(cat({x}, 0), {1, 2, 3});
  e.check();
}

TEST_CASE("pieces of odd widths are joined at any alignment") {
  const auto joined_plus_one = [](std::int64_t width) {
    Reals values;
    for (std::int64_t row = 0; row < 4; ++row) {
      for (std::int64_t i = 0; i < width; ++i) values.push_back(static_cast<double>(row * width + i + 1));
      for (std::int64_t i = 0; i < 64; ++i) values.push_back(static_cast<double>(row * 64 + i + 1));
    }
    return HostTensor(f16, {4, width + 64}, values);
  };
  const HostTensor wide = counting(f16, {4, 64});
  Examples fixed;
  Graph graph;
  graph.output(
      "out",
      cat({graph.input("narrow", f16, {4, graph.dim("w")}), graph.input("wide", f16, {4, 64})}, 1) + 1);
  const Programs named(graph);
  for (std::int64_t width = 1; width <= 9; ++width) {
    const HostTensor narrow = counting(f16, {4, width});
    fixed.expect(cat({fixed.given(narrow), fixed.given(wide)}, 1) + 1, joined_plus_one(width));
    named.check({{"narrow", narrow}, {"wide", wide}}, {{"out", joined_plus_one(width)}});
  }
  fixed.check();
}

TEST_CASE("a hundred columns of odd widths are joined in one launch") {
  constexpr std::int64_t rows = 21;
  Examples e;
  Values columns;
  for (int i = 0; i < 100; ++i) columns.push_back(e.given(uniform(f16, {rows, 1 + i * 37 % 61}, i)));
  e.graph.output("out", cat(columns, 1));
  const Programs programs(e.graph);
  programs.check(e.inputs);
  programs.check_launches(e.inputs, 1);
}

TEST_CASE("many pieces may have named widths whose sum is constant") {
  constexpr std::int64_t width = 12;
  for (const std::int64_t others : {1, 6, 7, 30}) {
    Graph graph;
    const Dim cut = graph.dim("cut");
    const Values parts = split_with_sizes(graph.input("x", f32, {2, width}), {cut, width - cut}, 1);
    Values pieces{parts[1], parts[0] + 100};
    for (std::int64_t i = 0; i < others; ++i) pieces.push_back(graph.full(f32, {2, 1}, -i));
    graph.output("y", cat(pieces, 1));
    const Programs programs(graph, {.profiles = {{{"cut", 0, 5, width}}}});
    for (const std::int64_t at : {0, 1, 5, 12}) {
      Reals y;
      for (const std::int64_t first : {std::int64_t{0}, width}) {
        for (std::int64_t i = at; i < width; ++i) y.push_back(static_cast<double>(first + i));
        for (std::int64_t i = 0; i < at; ++i) y.push_back(static_cast<double>(first + i + 100));
        for (std::int64_t i = 0; i < others; ++i) y.push_back(static_cast<double>(-i));
      }
      programs.check({{"x", counting(f32, {2, width})}, {"cut", at}},
                     {{"y", HostTensor(f32, {2, width + others}, y)}});
    }
  }
}

TEST_CASE("features of three tables are regrouped in one launch") {
  constexpr std::array widths{4, 8, 16, 32, 64, 128};
  Examples e;
  Values features;
  for (std::size_t table = 0; table < 3; ++table) {
    Shape sizes;
    std::int64_t total = 0;
    for (std::size_t i = 0; i < 80; ++i) {
      sizes.emplace_back(widths.at((table * 80 + i) % widths.size()));
      total += widths.at((table * 80 + i) % widths.size());
    }
    for (const Value& feature : split_with_sizes(e.given(uniform(f32, {5, total}, table)), sizes, 1))
      features.push_back(feature);
  }
  std::array<Values, 2> groups;
  for (std::size_t i = 0; i < features.size(); ++i)
    groups.at(i / 120).push_back(features[i * 77 % features.size()]);
  e.graph.output_list("out", {cat(groups[0], 1), cat(groups[1], 1)});
  const Programs programs(e.graph);
  programs.check(e.inputs);
  programs.check_launches(e.inputs, 1);
}

/// The source's size stands for the compile time, as a clock would make the test depend on the machine.
void check_many_pieces(std::int64_t count) {
  CAPTURE(count);
  Examples joining;
  Examples splitting;
  Values pieces;
  for (std::int64_t i = 0; const Value& part : split(splitting.given(counting(f32, {count})), 1, 0)) {
    const HostTensor piece = filled(f32, {1}, static_cast<double>(i++));
    pieces.push_back(joining.given(piece));
    splitting.expect(part, piece);
  }
  joining.expect(cat(pieces, 0), counting(f32, {count}));
  for (const Examples& e : {joining, splitting}) {
    const Programs programs(e.graph);
    programs.check(e.inputs, e.expected, {.layouts = {Layout::odd_strides}});
    CHECK(programs.reference().explain({.source = true}).size() < 20000 + 100 * count);
  }
}

TEST_CASE("hundreds of tensors are joined and split") {
  for (const std::int64_t count : {511, 512, 513}) check_many_pieces(count);
}

TEST_CASE("thousands of tensors are joined and split" * doctest::test_suite("large")) {
  check_many_pieces(5000);
}

TEST_CASE("matrices of one width share their code, whatever their heights") {
  Examples e;
  for (std::int64_t i = 0; i < 20; ++i)
    e.graph.output("y" + std::to_string(i), e.given(uniform(f32, {2 + i, 12 + i % 2 * 8}, i)) * 2);
  const Programs programs(e.graph);
  check_contains(programs.reference().explain(), "20 pieces in 2 forms");
  programs.check(e.inputs);
}

}  // namespace
}  // namespace kerf::test
