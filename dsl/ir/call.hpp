// Errors that name the user's op and line, however many ops it is composed of.
#pragma once
#include <fmt/core.h>

#include <string_view>

#include "kerf/error.hpp"

namespace kerf::dsl {

/// For a call that no line of a user's program makes, such as a node of a model.
inline constexpr Where no_place{"", 0};

/// Each public op opens one. The outermost on the thread is the one that errors report.
class Call {
 public:
  Call(std::string_view op, Where);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  static std::string_view current_op();
  [[noreturn]] static void fail(std::string_view message);

 private:
  std::string_view op_;
  Where where_;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  Call::fail(fmt::format(format, std::forward<Args>(args)...));
}

/// An axis in [0, rank), from one that may count from the end.
int resolve_axis(int axis, int rank);

}  // namespace kerf::dsl
