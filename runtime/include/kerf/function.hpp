// The easy way in: wrap a callable over Values, then call it with tensors.
#pragma once
#include "kerf/detail/tracing.hpp"
#include "kerf/profiles.hpp"

namespace KERF_API kerf {
namespace runtime {
class LazyPrograms;
}

struct FunctionOptions {
  /// Of the parameters, for profiles and messages. Those left out are arg0, arg1, ...
  std::vector<std::string> names = {};
  /// An axis whose min equals its max is a constant, as are all sizes of a parameter with no range.
  std::vector<std::vector<ShapeRange>> profiles = {};
  /// Instead of `profiles`: one range for axis 0 of every tensor.
  BatchRange batch = {};
  /// A bundle that keeps the first program for later processes. It is rebuilt if anything differs.
  std::filesystem::path plan = {};
  /// A call that fits neither the profiles nor the first call's types is refused, and builds nothing more.
  bool strict = false;
  /// If a build fails, calls go to the reference device after one warning.
  bool fallback = false;
  /// None: that of the first Tensor passed, else `Device::best()`.
  std::optional<Device> device = {};
  void* stream = nullptr;
  /// All but its profiles, which come from above.
  Options compile = {};
};

namespace detail {

/// All of Function that does not depend on the callable's type.
class FunctionCore {
 public:
  explicit FunctionCore(FunctionOptions);
  /// Calls `trace` only if no program takes these arguments yet.
  Flat<Tensor> call(const std::vector<Argument>&, const Trace& trace) const;
  std::size_t program_count() const;

 private:
  std::shared_ptr<runtime::LazyPrograms> programs_;
};

}  // namespace detail

/// | The callable takes | A call passes |
/// |---|---|
/// | `Graph&`, first, to make constants | nothing |
/// | `Value` | a Tensor or View; or a number, which is a run-time scalar |
/// | `Values` | a vector of Tensors or Views |
/// | a C++ number, such as an axis | a number, which is compiled in |
///
/// Parameters with defaults may be left out. The callable returns a Value or TopK, or vectors, tuples, pairs
/// and arrays of them, and a call gives the same structure of new Tensors. Copies share their programs, and
/// threads may share one.
template <class Callable>
class Function {
 public:
  explicit Function(Callable callable, FunctionOptions options = {})
      : callable_(std::move(callable)), core_(std::move(options)) {}

  template <class... Given>
  auto operator()(const Given&... given) const {
    return call(std::index_sequence_for<Given...>(), given...);
  }

  bool is_built() const { return program_count() > 0; }
  /// More than one means that some calls did not fit the first. Past 128, the one used longest ago is
  /// dropped.
  std::size_t program_count() const { return core_.program_count(); }

 private:
  template <std::size_t... I, class... Given>
  auto call(std::index_sequence<I...>, const Given&... given) const {
    using Parameters = detail::Parameters<Callable>;
    const auto invoke = [&](Graph& graph, [[maybe_unused]] const std::vector<Values>& traced) {
      return Parameters::invoke(callable_, graph,
                                detail::stand_in<Parameters::is_number(I)>(given, traced[I])...);
    };
    detail::Flat<Tensor> results = core_.call({detail::argument<Parameters::is_number(I)>(given)...},
                                              [&](Graph& graph, const std::vector<Values>& traced) {
                                                detail::Flat<Value> values;
                                                detail::flatten(invoke(graph, traced), values);
                                                return values;
                                              });
    return detail::rebuild<std::invoke_result_t<decltype(invoke), Graph&, std::vector<Values>>>(results);
  }

  /// One thread at a time traces.
  mutable Callable callable_;
  detail::FunctionCore core_;
};

}  // namespace KERF_API kerf
