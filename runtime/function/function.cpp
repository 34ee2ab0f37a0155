// Finds or builds the program for each call of a Function.
#include "kerf/function.hpp"

#include <fmt/core.h>

#include <mutex>

#include "runtime/access.hpp"
#include "runtime/function/build_lock.hpp"
#include "runtime/function/call_shapes.hpp"
#include "runtime/function/program_table.hpp"
#include "runtime/function/saved_plan.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/warnings.hpp"

namespace kerf {
namespace runtime {
namespace {

using Arguments = std::vector<detail::Argument>;
constexpr std::string_view results_name = "returned";

Device device_of(const Arguments& arguments) {
  for (const detail::Argument& argument : arguments) {
    for (const View& view : argument.views) {
      if (const Allocation* owner = Access::owner(view)) return owner->device;
      if (const auto ordinal = Access::layout(view).ordinal)
        return *ordinal == Backend::host ? Device::cpu() : Device::cuda(*ordinal);
    }
  }
  return Device::best();
}

/// The arguments with their GPU memory copied to the host, into `copies`.
Arguments on_host(Arguments arguments, Device gpu, std::vector<Tensor>& copies) {
  for (detail::Argument& argument : arguments) {
    for (View& view : argument.views) {
      const ViewLayout& layout = Access::layout(view);
      if (layout.is_empty) continue;
      const Tensor& copy =
          copies.emplace_back(Tensor::empty(u8, {layout.last_byte - layout.first_byte + 1}, Device::cpu()));
      Access::backend(gpu).download(
          copy.data(), static_cast<const std::byte*>(view.data()) + layout.first_byte, copy.size());
      view = View(static_cast<std::byte*>(copy.data()) - layout.first_byte, view.dtype(), layout.shape,
                  layout.strides);
    }
  }
  return arguments;
}

}  // namespace

class LazyPrograms {
 public:
  explicit LazyPrograms(FunctionOptions options) : options_(std::move(options)) {
    check_function_options(options_);
  }

  detail::Flat<Tensor> call(const Arguments& arguments, const detail::Trace& trace) {
    const Call call{arguments, trace, options_.device ? *options_.device : device_of(arguments)};
    const CallShapes exact(arguments, options_);
    if (const BuiltRef built = programs_.find(key_of(call, exact))) return run(*built, call, exact);
    CallShapes wide = exact;
    std::optional<std::string> misfit = wide.widen();
    if (!misfit) {
      const BuiltRef built = obtain(call, wide, true);
      // Within the ranges too, a named size of 1 does not broadcast as a constant 1 does.
      misfit = refusal(built->program, wide.args());
      if (!misfit) return run(*built, call, wide);
    }
    if (options_.strict) throw ArgumentError("Function: " + *misfit);
    return run(*obtain(call, exact, false), call, exact);
  }

  std::size_t count() const { return programs_.size(); }

 private:
  struct Call {
    const Arguments& arguments;
    const detail::Trace& trace;
    Device device;
  };

  static std::string key_of(const Call& call, const CallShapes& shapes) {
    return shapes.text() + " on " + call.device.name();
  }

  static std::optional<std::string> refusal(const Program& program, const Args& args) {
    try {
      Access::compiled(program).signature.resolve_sizes(args);
      return std::nullopt;
    } catch (const ArgumentError& error) {
      return error.what();
    }
  }

  BuiltRef obtain(const Call& call, const CallShapes& shapes, bool fits_profiles) {
    const std::string key = key_of(call, shapes);
    if (BuiltRef built = programs_.find(key)) return built;
    const std::lock_guard building(build_lock_);
    if (BuiltRef built = programs_.find(key)) return built;
    // Leaving out a default is no misfit, so each number of arguments has its own first call.
    const auto first = first_keys_.find(call.arguments.size());
    if (options_.strict && first != first_keys_.end())
      throw ArgumentError(fmt::format("Function: it is strict and was built for {}, but is called with {}",
                                      first->second, key));
    const auto built = std::make_shared<const Built>(
        build(call, shapes, fits_profiles && first_keys_.empty() && !options_.plan.empty()));
    const bool is_first = fits_profiles && first_keys_.emplace(call.arguments.size(), key).second;
    programs_.add(key, built, is_first);
    return built;
  }

  Built build(const Call& call, const CallShapes& shapes, bool uses_plan) {
    Graph graph;
    detail::Flat<Value> results = call.trace(graph, shapes.declare(graph));
    // A program needs an output, though the callable may return only empty lists.
    if (results.leaves.empty()) results.leaves.push_back(graph.iota(0));
    graph.output_list(results_name, results.leaves);
    Options options = options_.compile;
    options.profiles = shapes.profiles(graph);
    const dsl::GraphRef frozen = freeze(graph);
    try {
      return {uses_plan ? load_or_build(options_.plan, frozen, call.device, options)
                        : compile_graph(frozen, call.device, options),
              results.lengths};
    } catch (const Error& error) {
      // The reference cannot mend the caller's own mistakes.
      if (!options_.fallback || dynamic_cast<const ArgumentError*>(&error) ||
          dynamic_cast<const FileError*>(&error))
        throw;
      if (!std::exchange(has_warned_, true))
        warn(fmt::format("Function: calls go to the reference device, because {}", error.what()));
      return {compile_graph(frozen, Device::cpu(), options), results.lengths};
    }
  }

  detail::Flat<Tensor> run(const Built& built, const Call& call, const CallShapes& shapes) const {
    if (built.program.device() == call.device)
      return {built.program(shapes.args(), options_.stream).list(results_name), built.lengths};
    std::vector<Tensor> copies;
    const Arguments moved =
        call.device.is_cuda() ? on_host(call.arguments, call.device, copies) : call.arguments;
    std::vector<Tensor> results = built.program(CallShapes(moved, options_).args()).list(results_name);
    for (Tensor& x : results) x = x.to(call.device);
    return {std::move(results), built.lengths};
  }

  const FunctionOptions options_;
  /// Calls that have a program need only this, and so never wait for a build.
  ProgramTable programs_;
  /// It guards the members below.
  BuildLock build_lock_;
  /// By the number of arguments.
  std::map<std::size_t, std::string> first_keys_;
  bool has_warned_ = false;
};

}  // namespace runtime

detail::FunctionCore::FunctionCore(FunctionOptions options)
    : programs_(std::make_shared<runtime::LazyPrograms>(std::move(options))) {}

detail::Flat<Tensor> detail::FunctionCore::call(const std::vector<Argument>& arguments,
                                                const Trace& trace) const {
  return programs_->call(arguments, trace);
}

std::size_t detail::FunctionCore::program_count() const { return programs_->count(); }

}  // namespace kerf
