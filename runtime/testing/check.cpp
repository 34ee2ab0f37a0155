// Random inputs, and kernels against the reference device.
#include <fmt/core.h>

#include <algorithm>

#include "runtime/access.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "runtime/testing/verdict.hpp"
#include "support/text.hpp"

namespace kerf {
namespace runtime {
namespace {

class KernelCheck {
 public:
  KernelCheck(const dsl::GraphRef& graph, const testing::Check& settings)
      : graph_(*graph),
        tolerance_(tolerance_of(settings)),
        reference_(compile_graph(graph, Device::cpu(), {.profiles = settings.options.profiles})),
        kernels_(compile_graph(graph, Device::best().is_cuda() ? Device::best() : Device::emulator(),
                               settings.options)) {}

  /// Throws if the two differ. Says whether an output holds NaN.
  bool run(const Trial& trial) const {
    const Args own = trial.arguments(graph_, Device::cpu());
    const Args theirs = trial.arguments(graph_, kernels_.device());
    const Outputs expected = reference_(own);
    const Outputs actual = kernels_(theirs);
    const auto compare = [&](std::string_view role, const std::string& name, const Tensor& is,
                             const Tensor& should) {
      if (const auto how = mismatch(is, should, tolerance_)) {
        throw Error(fmt::format("{}{} {} on {} is not as on the reference device: {}", trial.subject, role,
                                quote(name), kernels_.device().name(), how->text));
      }
    };
    for (const auto& [name, node] : graph_.outputs) compare("output", name, actual[name], expected[name]);
    // A run may update its inputs.
    for (const auto& [name, node] : graph_.inputs)
      compare("input", name, testing::tensor_in(theirs, name), testing::tensor_in(own, name));
    return has_nan(graph_, expected);
  }

 private:
  const dsl::GraphData& graph_;
  Tolerance tolerance_;
  Program reference_;
  Program kernels_;
};

}  // namespace

Status verdict_of(const std::function<void()>& body) noexcept {
  try {
    body();
    return {};
  } catch (...) {
    return Access::caught();
  }
}

Tolerance tolerance_of(const testing::Check& settings) {
  for (const std::optional<double>& tolerance : {settings.rtol, settings.atol}) {
    if (tolerance && (*tolerance < 0 || std::isnan(*tolerance)))
      throw ArgumentError(fmt::format("a tolerance is {}, but must be 0 or more", *tolerance));
  }
  return {settings.rtol, settings.atol};
}

}  // namespace runtime

using namespace runtime;

Args testing::random_inputs(const Graph& graph, const Args& given, Device device, std::uint64_t seed) {
  const dsl::GraphRef data = freeze(graph);
  const Trials trials(*data, given, seed);
  return trials.draw(trials.sizes().modest(make_requests(*data, {}))).arguments(*data, device);
}

Tensor testing::tensor_in(const Args& args, std::string_view name) {
  const auto arg = std::ranges::find(args, name, &Arg::name);
  if (arg == args.end()) throw ArgumentError(fmt::format("tensor_in: no argument is called {}", quote(name)));
  if (Access::is_list(*arg) || Access::number(*arg))
    throw ArgumentError(fmt::format("tensor_in: {} is not one tensor", quote(name)));
  const View& view = Access::views(*arg)[0];
  if (!view.data() && !Access::layout(view).is_empty)
    throw ArgumentError(fmt::format("tensor_in: {} has a null address", quote(name)));
  return copy_to(Device::cpu(), view);
}

Status testing::check(const Graph& graph, const Args& given, const Check& settings) {
  return verdict_of([&] {
    const dsl::GraphRef data = freeze(graph);
    const Trials trials(*data, given, settings.seed);
    const KernelCheck kernels(data, settings);
    for (const Sizes& sizes : trials.sizes().spread(make_requests(*data, settings.options))) {
      // NaN would agree with any mistake upstream, and roots and logarithms make none of positive numbers.
      if (kernels.run(trials.draw(sizes))) kernels.run(trials.draw(sizes, FloatRange::positive));
    }
  });
}

Status testing::compare(const Tensor& actual, const Tensor& expected, const Check& settings) {
  return verdict_of([&] {
    if (actual.shape() != expected.shape()) {
      throw ArgumentError(fmt::format("the shape is {} and should be {}", shape_text(actual.shape()),
                                      shape_text(expected.shape())));
    }
    if (const auto how = mismatch(actual, expected, tolerance_of(settings))) throw ArgumentError(how->text);
  });
}

}  // namespace kerf
