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

Values dense_totals(const Value& x, const Segments& segments) {
  return {sum(segments.mask(x * x), 0), amax(segments.mask(x, -9), 0)};
}

Values dense_scan(const Value& x, const Segments& segments) { return {cumsum(segments.mask(x), 0)}; }

Values compaction_and_gradient(const Value& x, const Segments& segments) {
  const kerf::Ragged kept = compact({x, segments}, (x.rank() == 1 ? x : select(x, 1, 0)) > 0);
  return {kept.values, kept.segments.offsets(), vjp({kept.values}, {kept.values}, {x})[0]};
}

Values rankings(const Value& x, const Segments& segments) {
  const auto [best, places] = topk(x, 5, segments);
  return {sort(x, segments), argsort(x * 2, segments), best, places};
}

/// Here and below, `x` is its own cotangent.
Values gradient_of_sort(const Value& x, const Segments& segments) {
  return vjp({sort(x, segments)}, {x}, {x});
}

Values gradient_of_logcumsumexp(const Value& x, const Segments& segments) {
  return vjp({logcumsumexp(x, segments)}, {abs(x)}, {x});
}

struct RaggedJob {
  Values (*build)(const Value&, const Segments&);
  /// The largest element of `x` with which its sums stay exact.
  int largest;
  Tolerance tolerance;
  /// 0 for values of rank 1.
  std::int64_t channels = 0;
};
constexpr RaggedJob ragged_jobs[]{{scans_and_sum, 3, {}}, {softmax_and_gradient, 1, {.epsilons = 4}}};
constexpr RaggedJob other_jobs[]{{dense_totals, 3, {}},
                                 {dense_totals, 3, {}, 6},
                                 {dense_scan, 3, {}},
                                 {compaction_and_gradient, 3, {}},
                                 {compaction_and_gradient, 3, {}, 6},
                                 {rankings, 99, {}},
                                 {rankings, 99, {}, 6},
                                 {gradient_of_sort, 99, {}},
                                 {gradient_of_sort, 99, {}, 6},
                                 {gradient_of_logcumsumexp, 1, {.epsilons = 64}}};

/// Runs the job where the elements of `x` from `first` up to `end` cannot be read.
void check_without(const RaggedJob& job, Form form, const Ragged& segments, const char* family,
                   std::int64_t first, std::int64_t end) {
  INFO(name_of(form), " in the family ", family);
  const Sizes shape = job.channels == 0 ? Sizes{capacity} : Sizes{capacity, job.channels};
  Graph graph;
  graph.output_list("out", job.build(graph.input("x", f32, Shape(shape.begin(), shape.end())),
                                     declare_segments(graph, form, capacity)));
  const HostTensor x = whole_numbers(f32, shape, 1, -job.largest, job.largest);
  PartlyReadable guarded(x);
  const std::int64_t row = std::max<std::int64_t>(job.channels, 1);
  guarded.forbid(first * row, end * row);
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

TEST_CASE("nor is it by dense work on a mask, compactions, sorts or gradients") {
  for (const RaggedJob& job : other_jobs)
    check_without(job, Form::offsets, tight(Form::offsets, {300, 0, 17, 1079, 0}), "", capacity / 4,
                  capacity);
}

TEST_CASE("what lies far within a gap of a packed_info is not loaded") {
  const Ragged segments{{{capacity - 900, 900}, {5, 3000}, {capacity / 2, 0}}, capacity};
  for (const RaggedJob& job : ragged_jobs)
    check_without(job, Form::packed_info, segments, "tile", capacity / 4, capacity / 4 * 3);
  const Ragged short_ones{{{capacity - 900, 900}, {5, 300}, {capacity / 2, 0}}, capacity};
  for (const RaggedJob& job : other_jobs)
    check_without(job, Form::packed_info, short_ones, "", capacity / 4, capacity / 4 * 3);
}

TEST_CASE("the masks of two packed_infos may guard one load") {
  Examples e;
  const Value x = e.given(whole_numbers(f32, {600, 6}, 1, -3, 3));
  const Segments one = Segments::from_packed_info(e.given(HostTensor(i32, {2, 2}, {300, 200, 5, 40})));
  const Segments other = Segments::from_packed_info(e.given(HostTensor(i32, {1, 2}, {20, 400})));
  // The gradient asks whether a row is in both.
  const Value y = one.mask(other.mask(x * x));
  e.graph.output_list("out", {cumsum(y, 0), cumsum(vjp({y}, {x}, {x})[0], 0)});
  Programs(e.graph, small_tiles()).check(e.inputs);
}

TEST_CASE("stores and dense sums still see what lies past the last segment") {
  for (const auto& [form, sums] : {std::pair(Form::offsets, false),
                                   {Form::packed_info, false},
                                   {Form::offsets, true},
                                   {Form::packed_info, true}}) {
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
