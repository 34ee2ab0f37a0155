// A `where` that compares an index with a limit spares the loads of what it throws away.
#include <doctest/doctest.h>

#include "harness/examples.hpp"
#include "harness/partly_readable.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

TEST_CASE("the padding of a row is not loaded") {
  constexpr std::int64_t rows = 3;
  constexpr std::int64_t width = 2048;
  const HostTensor data = whole_numbers(f32, {rows, width}, 1, -3, 3);
  const HostTensor lengths(i64, {rows, 1}, {1024, -5, 77});
  PartlyReadable padded(data);
  for (std::int64_t row = 0; row < rows; ++row) padded.forbid(row * width + 1024, (row + 1) * width);

  for (const bool is_reduced : {false, true}) {
    Graph graph;
    const Value x = graph.input("x", f32, {rows, width});
    const Value place = graph.iota(width);
    const Value kept = is_reduced ? where(place > unsqueeze(graph.iota(rows), 1) * 500, 9, x)
                                  : where(place < graph.input("lengths", i64, {rows, 1}), x * x, 7);
    graph.output("y", is_reduced ? cumsum(kept, 1) : kept);
    const Device device = Device::emulator();
    Inputs inputs{{"x", data}};
    Args args{{"x", padded.view()}};
    const Tensor limits = lengths.to(device);
    if (!is_reduced) {
      inputs.emplace_back("lengths", lengths);
      args.emplace_back("lengths", limits);
    }
    CHECK(difference(to_host(compile(graph, device)(args)["y"]), run_reference(graph, inputs).at("y")) == "");
  }
}

TEST_CASE("each comparison with a limit keeps exactly its elements") {
  for (const std::int64_t width : {24, 37}) {
    Graph graph;
    const Value place = graph.iota(width);
    const Value limits = graph.input("limits", i32, {12, 1});
    Inputs inputs{
        {"limits", HostTensor(i32, {12, 1}, {-0x1p31, -1, 0, 1, 3, 4, 5, 7, 8, 23, 36, 0x1p31 - 1})}};
    const Value row = unsqueeze(graph.iota(12), 1);
    Values parts;
    for (const Value& mask :
         {(place < limits), (place <= limits), (place > limits), (place >= limits) & (place > row)}) {
      for (const bool is_negated : {false, true}) {
        const std::string name = "x" + std::to_string(parts.size());
        const Value x = graph.input(name, f32, {12, width});
        inputs.emplace_back(name, whole_numbers(f32, {12, width}, parts.size(), 1, 9));
        parts.push_back(is_negated ? where(mask, 0, x) : where(mask, x, 0));
      }
    }
    Value total = parts[0];
    for (const Value& part : std::span(parts).subspan(1)) total = total * 3 + part;
    graph.output("y", width == 24 ? total : cumsum(total, 1));
    Programs(graph).check(inputs);
  }
}

TEST_CASE("a read is loaded wherever any of its uses needs it") {
  Examples examples;
  const Value x = examples.given(f32, {1, 2, 3, 4, 5, 6, 7, 8});
  const Value place = examples.graph.iota(8);
  const Value limit = examples.given(i32, {2});
  examples.expect_values(where(place < limit, x, 0) + where(place > 3 * limit, x * 10, 0),
                         {1, 2, 0, 0, 0, 0, 0, 80});
  examples.check();
}

}  // namespace
}  // namespace kerf::test
