#include "runtime/tuning/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "codegen/planner.hpp"
#include "dsl/file/graph_file.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments/input_generator.hpp"
#include "runtime/backends/streams.hpp"
#include "runtime/bundle/bundle_file.hpp"
#include "runtime/bundle/plan_json.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/tuning/timings.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

/// A schedule replaces the heuristics' only if it takes less than this share of the time, so noise does not.
constexpr double clearly_faster = 0.98;

struct Candidate {
  int variation;
  codegen::Plan plan;
};

bool have_same_kernels(const codegen::Plan& a, const codegen::Plan& b) {
  const auto source = [](const codegen::Kernel& kernel) -> const std::string& { return kernel.fast.source; };
  return std::ranges::equal(a.kernels, b.kernels, {}, source, source);
}

std::vector<Candidate> distinct_candidates(const dsl::GraphData& graph, codegen::Request request) {
  std::vector<Candidate> candidates;
  for (request.variation = 0; request.variation < codegen::Request::variations; ++request.variation) {
    codegen::Plan plan = codegen::make_plan(graph, request);
    if (std::ranges::none_of(candidates,
                             [&](const Candidate& other) { return have_same_kernels(other.plan, plan); }))
      candidates.push_back({request.variation, std::move(plan)});
  }
  return candidates;
}

/// Valid inputs and room for the outputs, at the profile's `opt`.
Args arguments_at_opt(const dsl::GraphData& graph, const Profile& profile, Device device) {
  const std::vector<std::string>& names = graph.declarations.size_names;
  Args args;
  Sizes sizes(names.size(), SizeSolver::unknown);
  for (const DimRange& range : profile) {
    sizes[std::ranges::find(names, range.dim) - names.begin()] = range.opt;
    args.emplace_back(range.dim, range.opt);
  }
  const auto require_opts = [&](const std::vector<Dim>& dims) {
    for (const Dim& dim : dims) {
      dsl::for_each_symbol(dim, [&](const dsl::Atom& size) {
        if (sizes[size.slot] == SizeSolver::unknown)
          throw ArgumentError(
              fmt::format("no opt is given for {}; name it in each profile", quote(size.name)));
      });
    }
  };
  for (const dsl::NamedNode& input : graph.inputs) require_opts(input.node->shape);
  for (const dsl::Node* node : graph.live_nodes()) {
    require_opts(node->shape);
    require_opts(node->dims);
  }
  const InputGenerator generator(graph, sizes);
  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    args.emplace_back(graph.inputs[i].name, generator.generate(i).to(device));
  for (const dsl::NamedNode& scalar : graph.scalars) args.emplace_back(scalar.name, 1);
  for (const auto& [name, node] : graph.outputs)
    args.emplace_back(name, Tensor::empty(node->dtype, evaluate(node->shape, sizes), device));
  return args;
}

/// `options` hold just the one profile.
int fastest(const dsl::GraphRef& graph, const std::vector<Candidate>& candidates, const Options& options,
            Device device, const Timer& timer) {
  const Args args = arguments_at_opt(*graph, options.profiles[0], device);
  Plans plans;
  std::ranges::transform(candidates, std::back_inserter(plans), &Candidate::plan);
  const Prebuilt all = build_for(device, std::move(plans), options);
  // An index that the graph computes from random inputs may well be out of range.
  const Faults ignored(device);
  int winner = 0;
  double best = HUGE_VAL;
  for (auto next = all.binaries.begin(); const auto& [variation, plan] : candidates) {
    const auto first = std::exchange(next, next + 2 * std::ssize(plan.kernels));
    const Program program = compile_graph(graph, device, options, Prebuilt{{plan}, {first, next}});
    const Tensor workspace =
        Tensor::empty(u8, {static_cast<std::int64_t>(program.workspace_bytes(args))}, device);
    const Binding run = program.bind(args, {nullptr, workspace.data(), workspace.size(), nullptr, &ignored});
    double least = HUGE_VAL;
    for (int i = 0; i < options.tuning->min_timing; ++i)
      least = std::min(least, timer({device, run, variation}, options.tuning->avg_timing));
    if (variation == 0) least *= clearly_faster;
    if (least < best) std::tie(best, winner) = std::pair(least, variation);
  }
  return winner;
}

Device gpu_to_time_on(const Tuning& tuning) {
  try {
    return Device::cuda(tuning.gpu);
  } catch (const DeviceError& error) {
    throw DeviceError(
        fmt::format("tuning needs a GPU, or a timing cache that was filled on one: {}", error.what()));
  }
}

class Tuner {
 public:
  Tuner(const dsl::GraphRef& graph, const Options& options)
      : graph_(graph),
        options_(options),
        graph_hash_(sha256(dsl::write_graph(*graph, dsl::Places::left_out))),
        known_(known_winners(options)) {}

  int choose(std::size_t profile, const codegen::Request& request, const std::set<int>& archs,
             std::optional<Device> device, const Timer& timer) const {
    Options one = options_;
    one.profiles = {options_.profiles.empty() ? Profile() : options_.profiles[profile]};
    one.checked = false;
    for (const int arch : std::views::reverse(archs)) {
      if (const auto found = known_.find(key(one, arch)); found != known_.end())
        return keep(found->first, found->second);
    }
    const std::vector<Candidate> candidates = distinct_candidates(*graph_, request);
    if (candidates.size() == 1) return keep(key(one, *archs.rbegin()), 0);
    if (!device) device = gpu_to_time_on(*options_.tuning);
    const std::string own = key(one, Access::backend(*device).arch());
    try {
      return keep(own,
                  known_.contains(own) ? known_.at(own) : fastest(graph_, candidates, one, *device, timer));
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("tuning at the opt of profile {}: {}", profile, error.what()));
    }
  }

 private:
  /// How long it was timed is no part of it, so that asking again gives the same bits.
  std::string key(Options one, int arch) const {
    one.tuning.reset();
    std::ranges::sort(one.profiles[0], {}, &DimRange::dim);
    return sha256(fmt::format("{} {} {} {}", plan_version, arch, graph_hash_, kept_options(one)));
  }

  int keep(const std::string& key, int variation) const {
    return keep_winners({{key, variation}}, options_).at(key);
  }

  const dsl::GraphRef& graph_;
  const Options& options_;
  std::string graph_hash_;
  Winners known_;
};

}  // namespace

double time_on_device(const TimingTrial& trial, int runs) {
  const Stream stream(trial.device);
  const CapturedGraph all(stream, [&] {
    for (int i = 0; i < runs; ++i) trial.run.launch(stream.get());
  });
  Event start(trial.device);
  Event end(trial.device);
  if (trial.device.is_cuda()) all.replay(stream);  // The first replay uploads the graph and wakes the clocks.
  start.record(stream);
  all.replay(stream);
  end.record(stream);
  return end.milliseconds_since(start) / runs;
}

void tune(const dsl::GraphRef& graph, std::vector<codegen::Request>& requests, const Options& options,
          const std::set<int>& archs, std::optional<Device> device, const Timer& timer) {
  constexpr int most = 10'000;
  const Tuning& tuning = *options.tuning;
  if (std::min(tuning.min_timing, tuning.avg_timing) < 1 ||
      std::max(tuning.min_timing, tuning.avg_timing) > most) {
    throw ArgumentError(
        fmt::format("tuning: min_timing is {} and avg_timing is {}, but each must be from 1 to {}",
                    tuning.min_timing, tuning.avg_timing, most));
  }
  const Tuner tuner(graph, options);
  for (std::size_t profile = 0; profile < requests.size(); ++profile)
    requests[profile].variation = tuner.choose(profile, requests[profile], archs, device, timer);
}

}  // namespace kerf::runtime
