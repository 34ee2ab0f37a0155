// Errors and nodes that name the user's op and line, however many ops it is composed of.
#pragma once
#include <fmt/core.h>

#include <string_view>

#include "dsl/ir/origin.hpp"
#include "kerf/value.hpp"

namespace kerf::dsl {

/// For a call that no line of a user's program makes, such as a node of a model.
inline constexpr Where no_place{"", 0};

/// While one lives, the nodes that this thread makes have this origin.
class OriginScope {
 public:
  explicit OriginScope(OriginRef);
  ~OriginScope();
  OriginScope(const OriginScope&) = delete;
  OriginScope& operator=(const OriginScope&) = delete;

  /// Null outside any scope.
  static const OriginRef& current();

 private:
  OriginRef origin_;
  const OriginScope* outer_;
};

/// Each public op opens one. The outermost on the thread is the one that errors report and nodes remember.
class Call {
 public:
  Call(std::string_view op, Where);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// For an op that may have nothing to do: `x`, but as a variable of its own if an earlier call made it.
  Value result(const Value& x) const;

  static std::string_view current_op();
  [[noreturn]] static void fail(std::string_view message);

 private:
  /// Only the outermost has one.
  std::optional<OriginScope> scope_;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  Call::fail(fmt::format(format, std::forward<Args>(args)...));
}

/// An axis in [0, rank), from one that may count from the end.
int resolve_axis(int axis, int rank);

}  // namespace kerf::dsl
