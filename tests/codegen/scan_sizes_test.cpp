// Scans at the sizes where warps, tiles and grids end.
#include <doctest/doctest.h>

#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

HostTensor distances_from_starts(const Ragged& ragged) {
  Integers distances(ragged.size);
  for (const auto [start, length] : ragged.spans) {
    for (std::int64_t i = 0; i < length; ++i) distances[start + i] = i;
  }
  return {f32, {ragged.size}, distances};
}

Programs exclusive_sum(std::optional<Form> form) {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("n")});
  graph.output(
      "y", cumsum(x, form ? Axis(declare_segments(graph, *form, x.size(0))) : Axis(0), {.exclusive = true}));
  return Programs(graph);
}

void check_distances(const Programs& programs, std::optional<Form> form, const Integers& lengths) {
  const Ragged ragged = tight(form.value_or(Form::offsets), lengths);
  Inputs inputs = form ? describe(ragged, *form) : Inputs();
  inputs.emplace_back("x", filled(f32, {ragged.size}, 1));
  programs.check(inputs, {{"y", distances_from_starts(ragged)}}, {.layouts = {Layout::misaligned}});
}

/// Around every size that a warp or a tile can have.
Integers edges() {
  Integers sizes;
  for (std::int64_t tile = 32; tile <= 8192; tile *= 2)
    sizes.insert(sizes.end(), {tile - 1, tile, tile + 1, 2 * tile + 1});
  return sizes;
}

TEST_CASE("a row may end at any edge of a warp or tile") {
  const Programs programs = exclusive_sum(std::nullopt);
  for (const std::int64_t edge : edges()) check_distances(programs, std::nullopt, {edge});
}

TEST_CASE("a segment may start and end at any edge of a warp or tile") {
  for (const Form form : all_forms) {
    INFO(name_of(form));
    const Programs programs = exclusive_sum(form);
    for (const std::int64_t edge : edges()) check_distances(programs, form, {edge, edge});
  }
}

TEST_CASE("there may be more rows, columns or segments than a grid's second axis holds") {
  constexpr std::int64_t many = 70000;
  Reals down(many, 1);
  down.resize(2 * many, 2);
  Reals across;
  for (std::int64_t i = 0; i < many; ++i) across.insert(across.end(), {1, 2});
  Examples e;
  e.expect_values(cumsum(e.given(filled(f32, {2, many}, 1)), 0), down);
  e.expect_values(cumsum(e.given(filled(f32, {many, 2}, 1)), 1), across);
  e.check();
  check_distances(exclusive_sum(Form::offsets), Form::offsets, Integers(many, 2));
  check_distances(exclusive_sum(Form::packed_info), Form::packed_info, Integers(many, 2));
}

TEST_CASE("packed_info finds short segments beside long ones, which its summary tells apart only roughly") {
  const Programs programs = exclusive_sum(Form::packed_info);
  const auto check = [&](std::int64_t first) {
    Integers lengths(129, 3);
    lengths[0] = first;
    check_distances(programs, Form::packed_info, lengths);
  };
  // All rows together just fit into 16 bits, and just do not.
  for (const std::int64_t total : {65536, 65537}) check(total - 384);
  // Two chunks of 64 rows meet near a tile's edge, within one cell of the summary.
  for (const std::int64_t meeting : {-2, 0, 2}) check((1 << 18) + meeting - 189);
}

TEST_CASE("the workspace of a scan is a small part of its input") {
  constexpr std::int64_t count = std::int64_t{1} << 26;
  for (const Program& program : exclusive_sum(std::nullopt).with_kernels()) {
    CHECK(program.workspace_bytes({{"x", View(nullptr, f32, {count})}}) <=
          count * sizeof(float) / 100 + 65536);
  }
}

}  // namespace
}  // namespace kerf::test
