// A run with bad descriptors reports them, ends, and leaves alone all that is not its own.
#include <set>

#include <doctest/doctest.h>

#include "harness/examples.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t element_total = 900;

std::vector<HostTensor> garbage_like(const HostTensor& valid) {
  const Integers extremes =
      valid.dtype == i32 ? Integers{INT32_MIN, INT32_MAX, -1, 0, 1, element_total, INT32_MAX - 5}
                         : Integers{INT64_MIN, INT64_MAX, -1, 0, 1, std::int64_t{1} << 32, INT64_MAX - 5};
  Integers picks = whole_numbers(i64, valid.shape, 1, 0, 6).integers();
  for (std::int64_t& pick : picks) pick = extremes[pick];
  const Integers ascending = valid.integers();
  return {HostTensor(valid.dtype, valid.shape, picks),
          HostTensor(valid.dtype, valid.shape, Integers(ascending.rbegin(), ascending.rend())),
          whole_numbers(valid.dtype, valid.shape, 2, 0, element_total),
          whole_numbers(valid.dtype, valid.shape, 3, -50, 50),
          whole_numbers(valid.dtype, valid.shape, 4, -1000000000, 1000000000),
          HostTensor(valid.dtype, valid.shape, Integers(picks.size(), extremes[0])),
          HostTensor(valid.dtype, valid.shape, Integers(picks.size(), extremes[1]))};
}

void check_survives_garbage(Form form, DType type, const Options& options = small_tiles()) {
  INFO(name_of(form), " of ", to_string(type));
  Graph graph;
  const Dim n = graph.dim("n");
  const Segments segments = declare_segments(graph, form, n, type);
  const Value x = graph.input("x", f32, {n});
  const Value padded = to_padded(x, segments, 4);
  graph.output_list("out", {cumsum(x, segments, {.reverse = true}), sum(x, segments, {.keep = true}),
                            sum(graph.input("wide", f32, {n, 12}), segments), segments.positions(n), padded,
                            from_padded(padded, segments, n)});
  if (form == Form::offsets && options.schedule.family.empty())
    graph.output("best", topk(x, 5, segments).values);
  const Programs programs(graph, options);

  Inputs inputs = describe(tight(form, Integers(element_total / 3, 3)), form, type);
  inputs.insert(inputs.end(),
                {{"x", uniform(f32, {element_total}, 1)}, {"wide", uniform(f32, {element_total, 12}, 2)}});
  programs.check(inputs, {}, {.tolerance = {4}, .layouts = {}});
  std::size_t reported = 0;
  for (const HostTensor& garbage : garbage_like(inputs[0].tensor)) {
    inputs[0].tensor = garbage;
    std::set<bool> verdicts;
    for (const Program& program : programs.all()) {
      Faults faults(program.device());
      run(program, inputs, Layout::dense, &faults);
      verdicts.insert(faults.take().ok());
    }
    CHECK(verdicts.size() == 1);
    reported += verdicts.count(false);
  }
  // A descriptor in reverse order is good in some forms.
  CHECK(reported >= 6);
}

TEST_CASE("garbage descriptors neither crash nor hang") {
  check_survives_garbage(Form::offsets, i64);
  check_survives_garbage(Form::lengths, i64);
  check_survives_garbage(Form::offsets, i64, small_family("window"));
  check_survives_garbage(Form::lengths, i64, small_family("loop"));
  check_survives_garbage(Form::packed_info, i64);
  check_survives_garbage(Form::packed_info, i32);
  check_survives_garbage(Form::sorted_ids, i32);
}

}  // namespace
}  // namespace kerf::test
