// Small graphs that are mostly updates: chains of scatters in place, whose old, middle and new values feed
// each other and the outputs. The graph fuzzer seldom draws these, and their order is easy to get wrong.
//
// KERF_FUZZ_SEED and KERF_FUZZ_COUNT choose the graphs.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <random>
#include <sstream>

#include "harness/examples.hpp"
#include "kerf/kerf.hpp"
#include "support/files.hpp"

namespace kerf::test {
namespace {

class RandomUpdates {
 public:
  explicit RandomUpdates(std::uint64_t seed) : random_(seed) {
    Values latest;
    for (int i = 0; i < 3; ++i) latest.push_back(given(whole_numbers(i32, {side, side}, seed + i, -9, 9)));
    const Values inputs = values_ = latest;
    for (auto steps = 2 + below(6); steps > 0; --steps) {
      Value& next = latest[below(3)];
      values_.push_back(next = below(4) == 0 ? mixed() : scattered(next));
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (i == 0 || below(5) > 0) examples.graph.update(inputs[i], latest[i]);
    }
    for (auto outputs = below(4); outputs > 0; --outputs)
      examples.graph.output(fmt::format("out{}", outputs), below(4) == 0 ? any() : mixed());
  }

  Examples examples;

 private:
  static constexpr std::int64_t side = 6;

  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  Value given(const HostTensor& tensor) { return examples.given(tensor); }
  Value any() { return values_[below(static_cast<int>(values_.size()))]; }

  Value mixed() {
    const Value a = any();
    const Value b = any();
    const int axis = below(2);
    switch (below(6)) {
      case 0: return a - flip(b, axis);
      case 1: return transpose(a, 0, 1) + b;
      case 2: return cast(cumsum(a, axis), i32) - b;
      case 3: return a - amax(b, axis, {.keep = true});
      case 4: return sort(a, axis) + b;
      default: return a * 2 - b;
    }
  }

  Value scattered(const Value& base) {
    const int axis = below(2);
    const std::int64_t first = below(side);
    const bool is_unique = below(2) == 0;
    const Value rows = is_unique || below(2) == 0
                           ? given(HostTensor(i32, {2}, Integers{first, (first + 2) % side}))
                           : slice(select(any(), 0, first), 0, 0, 2) & 3;
    const Value source = slice(below(2) == 0 ? any() : mixed(), axis, 1, 3);
    const Combine combine = std::array{Combine::assign, Combine::add, Combine::max}.at(below(3));
    return cast(put(base, rows, source, axis, {combine, is_unique}), i32);
  }

  std::mt19937_64 random_;
  Values values_;
};

TEST_CASE("random chains of updates give the reference's results") {
  const std::uint64_t first = std::stoull(environment("KERF_FUZZ_SEED").value_or("0"));
  const std::uint64_t count = std::stoull(environment("KERF_FUZZ_COUNT").value_or("24"));
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const RandomUpdates drawn(seed);
    const Examples& e = drawn.examples;
    std::ostringstream printed;
    printed << e.graph;
    INFO("KERF_FUZZ_SEED=", seed, "\n", printed.str());
    const Results expected = run_reference(e.graph, e.inputs);
    for (const Device& device : kernel_devices())
      check_results(run(compile(e.graph, device), e.inputs), expected);
  }
}

}  // namespace
}  // namespace kerf::test
