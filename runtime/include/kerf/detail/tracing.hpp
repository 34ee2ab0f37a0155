// How Function takes a callable's parameters and results apart. Nothing here is for users.
#pragma once
#include <array>
#include <functional>
#include <optional>
#include <tuple>

#include "kerf/graph.hpp"
#include "kerf/sorting.hpp"
#include "kerf/tensor.hpp"

namespace KERF_API kerf {
namespace detail {

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

// ---- parameters ----

template <class... Types>
struct ParameterList {
  static constexpr bool is_number(std::size_t index) {
    return index < sizeof...(Types) && std::array<bool, sizeof...(Types) + 1>{Number<Types>...}[index];
  }
  template <class Callable, class... Traced>
  static auto invoke(Callable& callable, Graph&, Traced&&... traced) {
    return callable(std::forward<Traced>(traced)...);
  }
};
template <class... Types>
struct ParameterList<Graph, Types...> : ParameterList<Types...> {
  template <class Callable, class... Traced>
  static auto invoke(Callable& callable, Graph& graph, Traced&&... traced) {
    return callable(graph, std::forward<Traced>(traced)...);
  }
};
template <class Result, class... Types>
ParameterList<std::decay_t<Types>...> parameters_of(const std::function<Result(Types...)>&);

/// A generic lambda does not tell its parameters, and is given only Values and lists of them.
template <class Callable>
struct Parameters : ParameterList<> {};
template <class Callable>
  requires requires(Callable callable) { std::function(callable); }
struct Parameters<Callable> : decltype(parameters_of(std::function(std::declval<Callable>()))){};

// ---- arguments ----

struct Argument {
  enum class Kind { tensor, list, scalar, constant };
  Kind kind;
  std::vector<View> views = {};
  std::optional<AnyNumber> number = {};
};

template <bool IsConstant, class Given>
Argument argument(const Given& given) {
  if constexpr (Number<Given>) {
    return {IsConstant ? Argument::Kind::constant : Argument::Kind::scalar, {}, AnyNumber(given)};
  } else if constexpr (is_vector<Given>) {
    return {Argument::Kind::list, {given.begin(), given.end()}};
  } else {
    return {Argument::Kind::tensor, {View(given)}};
  }
}

/// What the callable is given in place of an argument.
template <bool IsConstant, class Given>
auto stand_in(const Given& given, const Values& traced) {
  if constexpr (IsConstant) {
    return given;
  } else if constexpr (is_vector<Given>) {
    return traced;
  } else {
    return traced.front();
  }
}

// ---- results ----

/// A structure's leaves and the lengths of its vectors, both depth first.
template <class Leaf>
struct Flat {
  std::vector<Leaf> leaves;
  std::vector<std::size_t> lengths;
  std::size_t next_leaf = 0;
  std::size_t next_length = 0;
};
/// Runs the callable on the Values that stand for each argument.
using Trace = std::function<Flat<Value>(Graph&, const std::vector<Values>&)>;

template <class Result>
void flatten(const Result& result, Flat<Value>& flat) {
  if constexpr (std::is_same_v<Result, Value>) {
    flat.leaves.push_back(result);
  } else if constexpr (std::is_same_v<Result, TopK>) {
    flatten(std::tie(result.values, result.indices), flat);
  } else if constexpr (is_vector<Result>) {
    flat.lengths.push_back(result.size());
    for (const auto& item : result) flatten(item, flat);
  } else {
    std::apply([&](const auto&... parts) { (flatten(parts, flat), ...); }, result);
  }
}

template <class Result>
auto rebuild(Flat<Tensor>& flat);

struct TopKTensors {
  Tensor values;
  Tensor indices;
};

// Braces evaluate their parts in order.
template <template <class...> class Tuple, class... Parts>
auto rebuild_parts(Flat<Tensor>& flat, const Tuple<Parts...>*) {
  return Tuple<decltype(rebuild<std::decay_t<Parts>>(flat))...>{rebuild<std::decay_t<Parts>>(flat)...};
}
template <class Part, std::size_t N>
auto rebuild_parts(Flat<Tensor>& flat, const std::array<Part, N>*) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<decltype(rebuild<Part>(flat)), N>{(static_cast<void>(I), rebuild<Part>(flat))...};
  }(std::make_index_sequence<N>());
}

/// `Result` with a Tensor for each Value.
template <class Result>
auto rebuild(Flat<Tensor>& flat) {
  if constexpr (std::is_same_v<Result, Value>) {
    return flat.leaves[flat.next_leaf++];
  } else if constexpr (std::is_same_v<Result, TopK>) {
    return TopKTensors{rebuild<Value>(flat), rebuild<Value>(flat)};
  } else if constexpr (is_vector<Result>) {
    const std::size_t length = flat.lengths[flat.next_length++];
    std::vector<decltype(rebuild<typename Result::value_type>(flat))> items;
    items.reserve(length);
    while (items.size() < length) items.push_back(rebuild<typename Result::value_type>(flat));
    return items;
  } else {
    return rebuild_parts(flat, static_cast<const Result*>(nullptr));
  }
}

}  // namespace detail
}  // namespace KERF_API kerf
