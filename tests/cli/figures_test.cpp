// The arithmetic behind the summary and --check.
#include <cmath>
#include <numeric>

#include "cli/report/statistics.hpp"
#include "cli/report/summary.hpp"
#include "harness/errors.hpp"
#include "runtime/testing/comparison.hpp"

namespace kerf::test {
using namespace cli;
using runtime::mismatch;
namespace {

bool agree(const std::vector<double>& actual, const std::vector<double>& expected, DType dtype = f32,
           const runtime::Tolerance& tolerance = {}) {
  const auto tensor = [&](const auto& values) {
    return Tensor::from(values, dtype, {std::ssize(values)}, Device::cpu());
  };
  return !mismatch(tensor(actual), tensor(expected), tolerance);
}

}  // namespace

TEST_CASE("statistics follow trtexec's definitions") {
  CHECK(Statistics({4, 1, 3, 2}).median() == 2.5);
  CHECK(Statistics({9, 1, 2}).median() == 2);
  CHECK(Statistics({1, 3}).variation() == 0.5);
  std::vector<double> samples(100);
  std::iota(samples.begin(), samples.end(), 1);
  const Statistics hundred(samples);
  CHECK(hundred.percentile(0) == 1);
  CHECK(hundred.percentile(90) == 90);
  CHECK(hundred.percentile(100) == 100);
  // In single precision, 1 - 0.99 is just below a hundredth.
  CHECK(hundred.percentile(99) == 100);
}

TEST_CASE("the summary has trtexec's rows, and the bandwidth") {
  const Trace trace{3, {{{0, 0.5}, {10, 1}, {11, 2}, {14, 1}}, {{1, 1.5}, {12, 3}, {15, 4}, {19, 1}}}};
  CHECK(summary(trace, 6'000'000, {2, {99.5}}) ==
        "Warmup completed 3 queries\n"
        "Timing trace has 2 queries over 0.01 s\n"
        "Average on 2 runs - GPU latency: 3 ms - Host latency: 6 ms (enqueue 1 ms)\n"
        "\n=== Performance summary ===\n"
        "Throughput: 200 qps\n"
        "Latency: min = 4 ms, max = 8 ms, mean = 6 ms, median = 6 ms, percentile(99.5%) = 8 ms\n"
        "Enqueue Time: min = 0.5 ms, max = 1.5 ms, mean = 1 ms, median = 1 ms, percentile(99.5%) = 1.5 ms\n"
        "H2D Latency: min = 1 ms, max = 3 ms, mean = 2 ms, median = 2 ms, percentile(99.5%) = 3 ms\n"
        "GPU Compute Time: min = 2 ms, max = 4 ms, mean = 3 ms, median = 3 ms, percentile(99.5%) = 4 ms\n"
        "D2H Latency: min = 1 ms, max = 1 ms, mean = 1 ms, median = 1 ms, percentile(99.5%) = 1 ms\n"
        "Total Host Walltime: 0.01 s\n"
        "Total GPU Compute Time: 0.006 s\n"
        "Achieved Bandwidth: 2 GB/s (6000000 bytes in the median compute time)\n");
}

TEST_CASE("each of trtexec's four warnings has its cause") {
  const Query calm{{0, 1}, {0, 1}, {0, 10}, {0, 1}};
  const auto only_caveat = [](const std::vector<Query>& queries, std::size_t streams = 1) {
    const auto caveats = timing_caveats({0, queries}, streams);
    return caveats.size() == 1 ? caveats[0] : "";
  };
  CHECK(timing_caveats({0, {calm}}, 1).empty());
  check_contains(only_caveat({{{0, 9}, {0, 1}, {0, 10}, {0, 1}}}), "--useCudaGraph");
  check_contains(only_caveat({{{0, 1}, {0, 1}, {0, 10}, {0, 10}}}), "--noDataTransfers");
  check_contains(only_caveat({calm, {{0, 1}, {0, 1}, {0, 11}, {0, 1}}}), "varies by 4.8%");
  check_contains(only_caveat({calm}, 2), "streams");
}

TEST_CASE("the check allows rounding, and nothing else") {
  CHECK(agree({1.00001, 1e-5, NAN, INFINITY}, {1, 0, NAN, INFINITY}));
  CHECK_FALSE(agree({1.001}, {1}));
  CHECK_FALSE(agree({2e-9}, {1e-9}));
  CHECK_FALSE(agree({NAN}, {1}));
  CHECK_FALSE(agree({1}, {NAN}));
  CHECK_FALSE(agree({1e38}, {INFINITY}));
  CHECK(agree({1.001}, {1}, f16));
  CHECK_FALSE(agree({1000001}, {1000000}, i32, {1, 1}));
  CHECK(agree({1.05}, {1}, f32, {0.1, 0}));
  CHECK(agree({0.05}, {0}, f32, {0, 0.1}));
  const auto matrix = [](int last) { return Tensor::from({0, 0, last, 0}, {2, 2}, Device::cpu()); };
  CHECK(mismatch(matrix(7), matrix(8), {}).value().text ==
        "1 of 4 elements differ; the first, at [1, 0], is 7 and should be 8");
}

}  // namespace kerf::test
