// An error as a value, for hosts that take no exceptions.
#pragma once
#include <exception>

#include "kerf/error.hpp"

namespace KERF_API kerf {
namespace runtime {
struct Access;
}

class [[nodiscard]] Status {
 public:
  /// One for each class of error. `out_of_memory` is the host's memory; the GPU's is a `device_error`.
  enum Code {
    success,
    graph_error,
    argument_error,
    file_error,
    compile_error,
    device_error,
    internal_error,
    out_of_memory,
  };

  Status() = default;

  bool ok() const noexcept { return code_ == success; }
  /// True on success.
  explicit operator bool() const noexcept { return ok(); }
  Code code() const noexcept { return code_; }
  /// Empty on success. It lasts as long as this `Status` or a copy of it.
  const char* message() const noexcept { return message_; }

 private:
  friend runtime::Access;
  /// Takes the exception that is being handled.
  static Status caught() noexcept;

  Code code_ = success;
  const char* message_ = "";
  /// Owns the message, so that reporting an error needs no memory.
  std::exception_ptr error_;
};

}  // namespace KERF_API kerf
