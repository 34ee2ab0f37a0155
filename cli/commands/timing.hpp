// Runs queries for as long as asked, and notes when each of their steps began and ended.
#pragma once
#include <vector>

#include "cli/commands/context.hpp"

namespace kerf::cli {

struct TimingOptions {
  double warm_up_ms = 200;
  std::int64_t iterations = 10;
  /// Nothing: until the process is interrupted.
  std::optional<double> seconds = 3;
  /// The pause after each iteration is enqueued.
  double idle_ms = 0;
  bool transfers = true;
  /// Whether one query's copies may run during another's compute.
  bool overlaps = true;
};

/// In milliseconds since the warm-up began.
struct Span {
  double start = 0;
  double length = 0;
  double end() const { return start + length; }
};

struct Query {
  Span enqueue;
  Span upload;
  Span compute;
  Span download;
  double latency() const { return upload.length + compute.length + download.length; }
};

struct Trace {
  std::size_t warm_up_queries = 0;
  /// In the order in which they were enqueued. There is at least one.
  std::vector<Query> queries;
  double walltime_ms() const;
};

/// Each iteration runs one query on every context.
Trace time_queries(const Contexts&, const TimingOptions&);

struct LayerTimes {
  std::string name;
  /// One for each iteration.
  std::vector<double> milliseconds;
  /// Of the time of all layers.
  double percentage = 0;
};

/// Times each launch by itself, for `iterations` runs.
std::vector<LayerTimes> time_layers(const Context&, std::int64_t iterations);

}  // namespace kerf::cli
