// Buffers with far more room than their segments use.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/examples.hpp"
#include "harness/partly_readable.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t capacity = 1 << 17;

/// Two scans and a sum, which read `x` only within its segments.
Values scans_and_sum(const Value& x, const Segments& segments) {
  return {cumsum(x, segments), cummax(x, segments, {.reverse = true}), sum(x * x, segments)};
}

/// Their stores read `x` too, but give 0 in the gaps.
Values softmax_and_gradient(const Value& x, const Segments& segments) {
  const Value total = sum(cumsum(x, segments) * x, segments);
  return {softmax(x, segments), vjp({total}, {total}, {x})[0], segments.mask(x + 1)};
}

struct RaggedJob {
  Values (*build)(const Value&, const Segments&);
  /// The largest element of `x` with which its sums stay exact.
  int largest;
  Tolerance tolerance;
};
constexpr RaggedJob ragged_jobs[]{{scans_and_sum, 3, {}}, {softmax_and_gradient, 1, {.epsilons = 4}}};

/// Runs the job where the elements of `x` from `first` up to `end` cannot be read.
void check_without(const RaggedJob& job, Form form, const Ragged& segments, const char* family,
                   std::int64_t first, std::int64_t end) {
  INFO(name_of(form), " in the family ", family);
  Graph graph;
  graph.output_list("out",
                    job.build(graph.input("x", f32, {capacity}), declare_segments(graph, form, capacity)));
  const HostTensor x = whole_numbers(f32, {capacity}, 1, -job.largest, job.largest);
  PartlyReadable guarded(x);
  guarded.forbid(first, end);
  Inputs inputs = describe(segments, form);
  inputs.emplace_back("x", x);
  const Device device = Device::emulator();
  const Outputs outputs = compile(graph, device, small_family(family))(
      {{"x", guarded.view()}, {"segments", descriptor_of(segments, form).to(device)}});
  for (const auto& [name, wanted] : run_reference(graph, inputs))
    CHECK(difference(to_host(outputs[name]), wanted, job.tolerance) == "");
}

TEST_CASE("what lies far past the last segment is not loaded") {
  for (const auto& [form, family] : {std::pair(Form::offsets, "loop"),
                                     {Form::offsets, "window"},
                                     {Form::offsets, "tile"},
                                     {Form::packed_info, "tile"}}) {
    for (const RaggedJob& job : ragged_jobs)
      check_without(job, form, tight(form, {3000, 0, 17, 1079, 0}), family, capacity / 4, capacity);
  }
}

TEST_CASE("what lies far within a gap of a packed_info is not loaded") {
  const Ragged segments{{{capacity - 900, 900}, {5, 3000}, {capacity / 2, 0}}, capacity};
  for (const RaggedJob& job : ragged_jobs)
    check_without(job, Form::packed_info, segments, "tile", capacity / 4, capacity / 4 * 3);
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
