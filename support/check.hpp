// Checks of kerf's own invariants, as opposed to the user's input.
#pragma once
#include <optional>
#include <string_view>

#include "kerf/error.hpp"

namespace kerf {

[[noreturn]] void internal_error(std::string_view what, Where = Where::here());

inline void ensure(bool holds, std::string_view what, Where where = Where::here()) {
  if (!holds) internal_error(what, where);
}

/// The content of an optional that an earlier step has shown to be there.
template <class T>
T known(std::optional<T> value, Where where = Where::here()) {
  if (!value) internal_error("a value that must be known is not", where);
  return *std::move(value);
}

}  // namespace kerf
