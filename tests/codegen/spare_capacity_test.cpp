// Buffers with far more room than their segments use.
#include <doctest/doctest.h>
#include <sys/mman.h>

#include <algorithm>

#include "harness/along.hpp"
#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t capacity = 1 << 17;

/// Two scans and a sum, which read `x` only within its segments.
Graph over_segments(Form form) {
  Graph graph;
  const Segments segments = declare_segments(graph, form, capacity);
  const Value x = graph.input("x", f32, {capacity});
  graph.output_list("out",
                    {cumsum(x, segments), cummax(x, segments, {.reverse = true}), sum(x * x, segments)});
  return graph;
}

TEST_CASE("what lies far past the last segment is not loaded") {
  // Only a quarter of this memory can be read.
  void* const memory = mmap(nullptr, 4 * capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mprotect(memory, capacity, PROT_READ | PROT_WRITE) == 0);
  const HostTensor x = whole_numbers(f32, {capacity}, 1, -3, 3);
  std::copy_n(x.bytes.begin(), capacity, static_cast<std::byte*>(memory));

  for (const auto& [form, family] : {std::pair(Form::offsets, "loop"),
                                     {Form::offsets, "window"},
                                     {Form::offsets, "tile"},
                                     {Form::packed_info, "tile"}}) {
    CAPTURE(name_of(form));
    const Graph graph = over_segments(form);
    const Ragged segments = tight(form, {3000, 0, 17, 1079, 0});
    Inputs inputs = describe(segments, form);
    inputs.emplace_back("x", x);
    const Results expected = run_reference(graph, inputs);
    const Device device = Device::emulator();
    const Outputs outputs = compile(graph, device, small_family(family))(
        {{"x", View(memory, f32, {capacity})}, {"segments", descriptor_of(segments, form).to(device)}});
    for (const auto& [name, wanted] : expected) CHECK(difference(to_host(outputs[name]), wanted) == "");
  }
  munmap(memory, 4 * capacity);
}

TEST_CASE("what lies far within a gap of a packed_info is not loaded") {
  auto* const memory = static_cast<float*>(
      mmap(nullptr, 4 * capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::fill_n(memory, capacity, 1.0F);
  REQUIRE(mprotect(memory + capacity / 4, 2 * capacity, PROT_NONE) == 0);
  const Graph graph = over_segments(Form::packed_info);
  const HostTensor segments(i32, {3, 2}, Integers{capacity - 900, 900, 5, 3000, capacity / 2, 0});
  const Results expected = run_reference(graph, {{"x", filled(f32, {capacity}, 1)}, {"segments", segments}});
  const Device device = Device::emulator();
  const Outputs outputs = compile(graph, device, small_family("tile"))(
      {{"x", View(memory, f32, {capacity})}, {"segments", segments.to(device)}});
  for (const auto& [name, wanted] : expected) CHECK(difference(to_host(outputs[name]), wanted) == "");
  munmap(memory, 4 * capacity);
}

TEST_CASE("stores and dense sums still see what lies past the last segment") {
  for (const auto& [form, sums] :
       {std::pair(Form::offsets, false), {Form::packed_info, false}, {Form::offsets, true}}) {
    Graph graph;
    const Segments segments = declare_segments(graph, form, 5000);
    const Value x = graph.input("x", f32, {5000});
    const Value y = x + cumsum(x * graph.input("gain", f32, {5000}), segments);
    graph.output("y", sums ? sum(y) : y);
    Inputs inputs = describe(tight(form, {300, 212}), form);
    inputs.emplace_back("x", whole_numbers(f32, {5000}, 1, -3, 3));
    inputs.emplace_back("gain", whole_numbers(f32, {5000}, 2, -3, 3));
    Programs(graph, small_family("tile")).check(inputs);
  }
}

}  // namespace
}  // namespace kerf::test
