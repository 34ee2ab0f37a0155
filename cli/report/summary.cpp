#include "cli/report/summary.hpp"

#include <fmt/core.h>

#include <functional>
#include <span>

#include "cli/report/statistics.hpp"

namespace kerf::cli {
namespace {

constexpr std::size_t usually_averaged = 10;
constexpr std::size_t averages_shown_unasked = 10;

template <class Measure>
Statistics statistics_of(std::span<const Query> queries, const Measure& measure) {
  std::vector<double> samples;
  samples.reserve(queries.size());
  for (const Query& query : queries) samples.push_back(std::invoke(measure, query));
  return Statistics(std::move(samples));
}

Statistics step(std::span<const Query> queries, Span Query::* which) {
  return statistics_of(queries, [which](const Query& query) { return (query.*which).length; });
}

// Polygraphy takes the first line that holds "Latency:" for the summary's, so these keep to lower case.
std::string averages(std::span<const Query> queries, const SummaryOptions& options) {
  const std::size_t each = options.averaged.value_or(usually_averaged);
  const std::size_t count = queries.size() / each;
  const std::size_t shown = options.averaged ? count : std::min(count, averages_shown_unasked);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    const auto some = queries.subspan(i * each, each);
    text +=
        fmt::format("Average on {} runs - GPU latency: {:g} ms - Host latency: {:g} ms (enqueue {:g} ms)\n",
                    each, step(some, &Query::compute).mean(), statistics_of(some, &Query::latency).mean(),
                    step(some, &Query::enqueue).mean());
  }
  if (shown < count) text += fmt::format("... and {} more, which --avgRuns={} prints\n", count - shown, each);
  return text;
}

std::string row(std::string_view label, const Statistics& times, const std::vector<double>& percentiles) {
  std::string text = fmt::format("{}: min = {:g} ms, max = {:g} ms, mean = {:g} ms, median = {:g} ms", label,
                                 times.min(), times.max(), times.mean(), times.median());
  for (const double percent : percentiles)
    text += fmt::format(", percentile({}%) = {:g} ms", percent, times.percentile(percent));
  return text + '\n';
}

}  // namespace

std::string summary(const Trace& trace, std::int64_t bytes, const SummaryOptions& options) {
  const std::vector<Query>& queries = trace.queries;
  const Statistics compute = step(queries, &Query::compute);
  const double seconds = trace.walltime_ms() / 1e3;
  std::string text = fmt::format("Warmup completed {} queries\nTiming trace has {} queries over {:g} s\n",
                                 trace.warm_up_queries, queries.size(), seconds);
  text += averages(queries, options);
  text += fmt::format("\n=== Performance summary ===\nThroughput: {:g} qps\n",
                      static_cast<double>(queries.size()) / seconds);
  text += row("Latency", statistics_of(queries, &Query::latency), options.percentiles);
  text += row("Enqueue Time", step(queries, &Query::enqueue), options.percentiles);
  text += row("H2D Latency", step(queries, &Query::upload), options.percentiles);
  text += row("GPU Compute Time", compute, options.percentiles);
  text += row("D2H Latency", step(queries, &Query::download), options.percentiles);
  text += fmt::format("Total Host Walltime: {:g} s\nTotal GPU Compute Time: {:g} s\n", seconds,
                      compute.total() / 1e3);
  return text + fmt::format("Achieved Bandwidth: {:g} GB/s ({} bytes in the median compute time)\n",
                            bytes == 0 ? 0 : static_cast<double>(bytes) / compute.median() / 1e6, bytes);
}

std::vector<std::string> timing_caveats(const Trace& trace, std::size_t streams) {
  constexpr double enqueue_share = 0.8;
  constexpr double steady_variation = 0.025;
  const auto median = [&](Span Query::* which) { return step(trace.queries, which).median(); };
  const Statistics compute = step(trace.queries, &Query::compute);
  std::vector<std::string> caveats;
  if (median(&Query::enqueue) > enqueue_share * compute.median())
    caveats.emplace_back(
        "enqueueing takes about as long as compute, so the GPU may be idle; see --useCudaGraph");
  if (std::max(median(&Query::upload), median(&Query::download)) >= compute.median())
    caveats.emplace_back(
        "copies take longer than compute, and so bound the throughput; see --noDataTransfers");
  if (compute.variation() > steady_variation) {
    caveats.push_back(fmt::format("compute time varies by {:.1f}%; locking the GPU's clocks may steady it",
                                  100 * compute.variation()));
  }
  if (streams > 1)
    caveats.emplace_back("streams share the GPU, which lengthens each query; judge by the throughput");
  return caveats;
}

std::string layer_table(const std::vector<LayerTimes>& layers) {
  std::string text = fmt::format("=== Profile ===\n{:>12} {:>12} {:>12} {:>8}   Layer\n", "Time(ms)",
                                 "Avg.(ms)", "Median(ms)", "Time(%)");
  for (const LayerTimes& layer : layers) {
    const Statistics times(layer.milliseconds);
    text += fmt::format("{:12.4f} {:12.4f} {:12.4f} {:8.1f}   {}\n", times.total(), times.mean(),
                        times.median(), layer.percentage, layer.name);
  }
  return text;
}

}  // namespace kerf::cli
