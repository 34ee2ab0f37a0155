#include "workload.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "dsl/ops/build.hpp"

#include "runtime/arguments/sizes.hpp"

namespace kerf::bench {

namespace {

/// Runs a graph with a flat "out" of "n" elements. Drawing on the host would take most of a sweep's time.
Tensor fill(const Graph& graph, Args args, DType type, const Sizes& sizes, Device device) {
  const Tensor tensor = Tensor::empty(type, sizes, device);
  args.emplace_back("out", View(tensor.data(), type, {static_cast<std::int64_t>(tensor.size())}));
  args.emplace_back("n", tensor.size());
  compile(graph, device).run(args);
  device.synchronize();
  return tensor;
}

}  // namespace

Value random_bits(Value x) {
  for (int round = 0; round < 2; ++round) {
    x = x * 0x1e3779b97f4a7c15;
    x = x ^ ((x >> 29) & ((std::int64_t{1} << 35) - 1));
  }
  return x;
}

Sizes Workload::sizes_of(const Shape& shape) const { return runtime::evaluate(shape, named_sizes); }

Value Workload::uniform(const std::string& name, DType type, const Shape& shape, double low, double high,
                        double share_read) {
  const auto draw = [=, sizes = sizes_of(shape), seed = std::ssize(inputs)](Device device) {
    Graph graph;
    const Value bits = random_bits(graph.iota(graph.dim("n"), i64) + graph.scalar("seed", i64));
    const Value steps = cast((bits >> 32) & 0xffffff, f32);
    graph.output("out", cast(graph.scalar("low", f32) + steps * graph.scalar("step", f32), type));
    return fill(graph, {{"seed", (seed + 1) << 40}, {"low", low}, {"step", 0x1p-24 * (high - low)}}, type,
                sizes, device);
  };
  inputs.push_back({name, draw, share_read});
  return graph.input(name, type, shape);
}

Value Workload::computed(const std::string& name, DType type, const Shape& shape, const Formula& formula) {
  inputs.push_back({name, [=, sizes = sizes_of(shape)](Device device) {
                      Graph graph;
                      graph.output("out", cast(formula(graph.iota(graph.dim("n"), i64)), type));
                      return fill(graph, {}, type, sizes, device);
                    }});
  return graph.input(name, type, shape);
}

Value Workload::centred(const std::string& name, DType type, const Shape& shape, double share_read) {
  return uniform(name, type, shape, -std::sqrt(3.0), std::sqrt(3.0), share_read);
}

Value Workload::given(const std::string& name, const Shape& shape, const Sizes& values) {
  inputs.push_back({name, [values, sizes = sizes_of(shape)](Device device) {
                      return Tensor::from(values, sizes, device);
                    }});
  return graph.input(name, i64, shape);
}

Segments Workload::segments(const std::string& name, const Dim& count,
                            const std::function<Sizes()>& offsets) {
  has_giant = variation.giant;
  const auto draw = [offsets, giant = has_giant](Device device) {
    Sizes own = offsets();
    for (std::size_t i = 0; giant && i < own.size(); ++i) own[i] = i < own.size() / 2 ? 0 : own.back();
    return Tensor::from(own, {std::ssize(own)}, device);
  };
  inputs.push_back({name, draw});
  return Segments::from_offsets(graph.input(name, i64, {count + 1}));
}

Segments Workload::random_segments(const Dim& n, std::int64_t count) {
  const auto total = static_cast<double>(sizes_of({n})[0]);
  return segments("offsets", named("count", count), [=] {
    // The places at which a Poisson process fires, scaled to end at the total.
    std::mt19937_64 random(static_cast<std::uint64_t>(count));
    std::vector<double> ends(count);
    for (double sum = 0; double& end : ends)
      end = sum -= std::log1p(-static_cast<double>(random() >> 11) * 0x1p-53);
    Sizes offsets{0};
    for (const double end : ends) offsets.push_back(std::llround(end / ends.back() * total));
    return offsets;
  });
}

Dim Workload::named(const std::string& name, std::int64_t size) {
  profile.push_back(variation.naming == Naming::at_min   ? DimRange{name, size, 16 * size, 32 * size}
                    : variation.naming == Naming::at_max ? DimRange{name, 0, size / 16, size}
                                                         : DimRange{name, 0, size, 2 * size});
  if (variation.naming == Naming::bare) profile.clear();
  named_sizes.push_back(size);
  return graph.dim(name);
}

std::int64_t Workload::scaled(std::int64_t size) const {
  return static_cast<std::int64_t>(std::ceil(static_cast<double>(size) * variation.scale));
}

Dim Workload::rows(std::int64_t count) {
  const bool is_constant = variation.naming == Naming::usual || variation.naming >= Naming::lengths;
  return is_constant ? scaled(count) : named("rows", scaled(count));
}

Dim Workload::length(std::int64_t size) {
  return variation.naming == Naming::lengths ? named("length", size) : size + variation.extra;
}

std::vector<Entry> all_workloads() {
  std::vector<Entry> all;
  for (const auto list : {split_cat_workloads, scan_workloads, select_workloads, job_workloads,
                          serving_workloads, ragged_workloads})
    std::ranges::move(list(), std::back_inserter(all));
  return all;
}

Workload Entry::make() const {
  Workload workload;
  workload.variation = variation;
  define(workload);
  // A gradient need not read all that its forward pass does, and the floor must not either.
  const dsl::GraphRef graph = dsl::ValueAccess::graph(workload.graph);
  const dsl::Nodes live = graph->live_nodes();
  for (const auto& [name, node] : graph->inputs) {
    if (std::ranges::count(live, node) == 0)
      std::ranges::find(workload.inputs, name, &Input::name)->share_read = 0;
  }
  return workload;
}

}  // namespace kerf::bench
