#include "cli/commands/timing.hpp"

#include <algorithm>
#include <csignal>
#include <thread>
#include <utility>

#include "cli/report/statistics.hpp"

namespace kerf::cli {
using runtime::Event;
using runtime::Stream;
namespace {

/// An endless run keeps its latest queries only.
constexpr std::size_t most_queries_kept = 1 << 20;

volatile std::sig_atomic_t is_interrupted = 0;

/// Time zero, on the device and on the host.
class Origin {
 public:
  explicit Origin(const Stream& stream) : event_(stream.device()) {
    event_.record(stream);
    event_.synchronize();
    host_ = std::chrono::steady_clock::now();
  }
  double now() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - host_).count();
  }
  double time_of(const Event& event) const { return event.milliseconds_since(event_); }

 private:
  Event event_;
  std::chrono::steady_clock::time_point host_;
};

/// A pair of events around some work.
struct Bracket {
  explicit Bracket(Device device) : start(device), end(device) {}

  template <class Work>
  void record(const Stream& stream, const Work& work) {
    start.record(stream);
    work();
    end.record(stream);
  }
  /// The driver gives times in single precision, so a length is not taken as a difference of large ones.
  Span span(const Origin& origin) const { return {origin.time_of(start), end.milliseconds_since(start)}; }

  Event start;
  Event end;
};

/// The events of one query in flight.
class Flight {
 public:
  Flight(const Context& context, bool transfers)
      : context_(context),
        transfers_(transfers),
        upload_(context.device()),
        compute_(context.device()),
        download_(context.device()) {}

  void begin(const Origin& origin, bool is_measured) {
    const Context::Streams& streams = context_.streams();
    if (transfers_) {
      upload_.record(streams.upload, [&] { context_.upload(); });
      streams.compute.wait(upload_.end);
    }
    compute_.record(streams.compute, [&] {
      enqueue_.start = origin.now();
      context_.compute();
      enqueue_.length = origin.now() - enqueue_.start;
    });
    if (transfers_) {
      streams.download.wait(compute_.end);
      download_.record(streams.download, [&] { context_.download(); });
    }
    state_ = is_measured ? State::measured : State::warming_up;
  }

  /// Waits for the query, if there is one, and adds it to the trace.
  void finish(const Origin& origin, Trace& trace) {
    if (state_ == State::idle) return;
    (transfers_ ? download_ : compute_).end.synchronize();
    if (std::exchange(state_, State::idle) == State::warming_up) {
      ++trace.warm_up_queries;
      return;
    }
    const Span compute = compute_.span(origin);
    trace.queries.push_back({enqueue_, transfers_ ? upload_.span(origin) : Span{compute.start}, compute,
                             transfers_ ? download_.span(origin) : Span{compute.end()}});
  }

 private:
  enum class State : std::uint8_t { idle, warming_up, measured };

  const Context& context_;
  bool transfers_;
  Bracket upload_;
  Bracket compute_;
  Bracket download_;
  Span enqueue_;
  State state_ = State::idle;
};

bool is_long_enough(const Trace& trace, const TimingOptions& options) {
  if (!options.seconds) return false;
  const auto& queries = trace.queries;
  const double elapsed = queries.empty() ? 0 : queries.back().download.end() - queries.front().upload.start;
  return elapsed >= *options.seconds * 1e3;
}

}  // namespace

double Trace::walltime_ms() const {
  double first = queries.front().upload.start;
  double last = first;
  for (const Query& query : queries) {
    first = std::min(first, query.upload.start);
    last = std::max(last, query.download.end());
  }
  return last - first;
}

Trace time_queries(const Contexts& contexts, const TimingOptions& options) {
  // Two queries in flight share a context's buffers, as in trtexec. Both write the same bytes there.
  std::vector<std::vector<Flight>> rounds(options.overlaps ? 2 : 1);
  for (std::vector<Flight>& round : rounds) {
    round.reserve(contexts.size());
    for (const Context& context : contexts) round.emplace_back(context, options.transfers);
  }
  const auto old_handler = options.seconds ? nullptr : std::signal(SIGINT, [](int) { is_interrupted = 1; });

  Trace trace;
  const Origin origin(contexts.front().streams().compute);
  std::size_t turn = 0;
  for (std::int64_t measured = 0;; ++turn) {
    std::vector<Flight>& round = rounds[turn % rounds.size()];
    for (Flight& flight : round) flight.finish(origin, trace);
    if (is_interrupted ? measured > 0 : measured >= options.iterations && is_long_enough(trace, options))
      break;
    if (!options.seconds && trace.queries.size() > most_queries_kept)
      trace.queries.erase(trace.queries.begin(), trace.queries.end() - most_queries_kept / 2);
    const bool is_measured = is_interrupted || origin.now() >= options.warm_up_ms;
    for (Flight& flight : round) flight.begin(origin, is_measured);
    measured += is_measured ? 1 : 0;
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(options.idle_ms));
  }
  for (Flight& flight : rounds[(turn + 1) % rounds.size()]) flight.finish(origin, trace);
  if (!options.seconds) std::signal(SIGINT, old_handler);
  return trace;
}

std::vector<LayerTimes> time_layers(const Context& context, std::int64_t iterations) {
  std::vector<LayerTimes> layers;
  std::vector<Bracket> brackets;
  for (const std::string& name : context.layer_names()) {
    layers.push_back({name, {}});
    brackets.emplace_back(context.device());
  }
  for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
    for (std::size_t i = 0; i < layers.size(); ++i)
      brackets[i].record(context.streams().compute, [&] { context.compute_layer(i); });
    for (std::size_t i = 0; i < layers.size(); ++i)
      layers[i].milliseconds.push_back(brackets[i].end.milliseconds_since(brackets[i].start));
  }
  double total = 0;
  for (const LayerTimes& layer : layers) total += Statistics(layer.milliseconds).total();
  for (LayerTimes& layer : layers)
    layer.percentage = total > 0 ? 100 * Statistics(layer.milliseconds).total() / total : 0;
  return layers;
}

}  // namespace kerf::cli
