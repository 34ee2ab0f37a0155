#include "kerf/status.hpp"

#include <new>

namespace kerf {
namespace {

template <class Type>
bool is(const std::exception& error) {
  return dynamic_cast<const Type*>(&error) != nullptr;
}

Status::Code code_of(const std::exception& error) {
  if (is<GraphError>(error)) return Status::graph_error;
  if (is<ArgumentError>(error)) return Status::argument_error;
  if (is<FileError>(error)) return Status::file_error;
  if (is<CompileError>(error)) return Status::compile_error;
  if (is<DeviceError>(error)) return Status::device_error;
  return is<std::bad_alloc>(error) ? Status::out_of_memory : Status::internal_error;
}

}  // namespace

Status Status::caught() noexcept {
  Status status;
  status.error_ = std::current_exception();
  try {
    throw;
  } catch (const std::exception& error) {
    status.code_ = code_of(error);
    status.message_ = status.code_ == out_of_memory ? "the host is out of memory" : error.what();
  } catch (...) {
    status.code_ = internal_error;
    status.message_ = "an exception of an unknown type was thrown";
  }
  return status;
}

}  // namespace kerf
