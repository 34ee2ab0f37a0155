// What kerf throws.
#pragma once
#if __cplusplus < 202002L
#error "kerf's C++ headers need C++20: compile with -std=c++20, or use the C API in <kerf/kerf.h>"
#endif
#include <stdexcept>

#include "kerf/version.h"

// Marks the namespace blocks whose symbols the shared library exports.
#define KERF_API [[gnu::visibility("default")]]

namespace KERF_API kerf {

/// The base of all that kerf throws.
struct Error : std::runtime_error {
  using runtime_error::runtime_error;
};
/// An op was given operands that it cannot take. The message starts with the caller's file and line.
struct GraphError : Error {
  using Error::Error;
};
/// A tensor, size, scalar or option does not fit the program. Nothing was launched.
struct ArgumentError : Error {
  using Error::Error;
};
/// A tensor holds what its op cannot take, such as offsets that decrease or an index outside its axis. The
/// message names the op, its file and line, the input if there is one, and a bad entry with its place.
struct DataError : ArgumentError {
  using ArgumentError::ArgumentError;
};
/// A file could not be read or written.
struct FileError : Error {
  using Error::Error;
};
/// The kernel compiler is missing, or refused its input.
struct CompileError : Error {
  using Error::Error;
};
/// The GPU or its driver is missing, or reported a fault.
struct DeviceError : Error {
  using Error::Error;
};
/// A bug in kerf.
struct InternalError : Error {
  using Error::Error;
};

/// The place of a call, for error messages. Leave these arguments out: the compiler fills them in.
struct Where {
  const char* file;
  int line;
  static constexpr Where here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

}  // namespace KERF_API kerf
