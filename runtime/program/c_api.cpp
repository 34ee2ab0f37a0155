// <kerf/kerf.h>, in terms of the C++ API.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

#include "dsl/file/graph_file.hpp"
#include "kerf/diagnostics.hpp"
#include "kerf/dlpack.hpp"
#include "kerf/kerf.h"
#include "runtime/access.hpp"
#include "runtime/program/compiled.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

static_assert(KERF_SUCCESS == int{Status::success} && KERF_GRAPH_ERROR == int{Status::graph_error} &&
              KERF_ARGUMENT_ERROR == int{Status::argument_error} &&
              KERF_FILE_ERROR == int{Status::file_error} &&
              KERF_COMPILE_ERROR == int{Status::compile_error} &&
              KERF_DEVICE_ERROR == int{Status::device_error} &&
              KERF_INTERNAL_ERROR == int{Status::internal_error} &&
              KERF_OUT_OF_MEMORY == int{Status::out_of_memory});

/// An array needs neither an allocation nor a destructor, so it serves a process that is full or exiting.
thread_local std::array<char, 4096> last_error{};

void keep_error(std::string_view message) noexcept {
  std::size_t length = std::min(message.size(), last_error.size() - 1);
  // A cut must not fall inside a UTF-8 character.
  while (length > 0 && length < message.size() && (message[length] & 0xC0) == 0x80) --length;
  last_error[message.copy(last_error.data(), length)] = '\0';
}

template <class Body>
kerf_status guarded(const Body& body) noexcept {
  try {
    body();
    return KERF_SUCCESS;
  } catch (...) {
    const Status status = Access::caught();
    keep_error(status.message());
    return static_cast<kerf_status>(status.code());
  }
}

template <class T>
T* given(T* pointer, std::string_view parameter) {
  if (!pointer) throw ArgumentError(fmt::format("`{}` is null", parameter));
  return pointer;
}

Device device_called(std::string_view name) {
  if (name == "cpu") return Device::cpu();
  if (name == "emulator") return Device::emulator();
  if (name == "cuda") return Device::cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int ordinal = 0;
    const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), ordinal);
    if (error == std::errc() && end == name.end()) return Device::cuda(ordinal);
  }
  throw ArgumentError(fmt::format("there is no device {}; use cuda, cuda:N, cpu or emulator", quote(name)));
}

/// One byte tells the two kinds of file apart, so that a damaged bundle is still reported as one.
bool is_bundle(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) return false;
  return static_cast<char>(std::ifstream(path, std::ios::binary).get()) == dsl::bundle_magic.front();
}

Program load_program(const char* path, Device device) {
  return is_bundle(path) ? Bundle::load(path).program(device) : compile(Graph::load(path), device);
}

}  // namespace

/// Ports as C sees them, and the memory that they point into.
class PortTable {  // NOLINT(misc-use-internal-linkage): kerf_program, which C names, holds some
 public:
  explicit PortTable(std::vector<Port> ports) : ports_(std::move(ports)), shapes_(ports_.size()) {
    rows_.reserve(ports_.size());
    for (std::size_t i = 0; const auto& [name, dtype, shape] : ports_) {
      Sizes& sizes = shapes_[i++];
      sizes.reserve(shape.size());
      for (const Dim& size : shape) sizes.push_back(size.constant().value_or(-1));
      rows_.push_back(
          {name.c_str(), to_dlpack(dtype), static_cast<std::int32_t>(sizes.size()), sizes.data()});
    }
  }
  PortTable(const PortTable&) = delete;
  PortTable& operator=(const PortTable&) = delete;

  std::span<const kerf_port> rows() const { return rows_; }

 private:
  std::vector<Port> ports_;
  std::vector<Sizes> shapes_;
  std::vector<kerf_port> rows_;
};

namespace {

std::size_t hand_out(const PortTable* table, const kerf_port** ports) {
  if (ports) *ports = table ? table->rows().data() : nullptr;
  return table ? table->rows().size() : 0;
}

Arg number_arg(const char* name, const View& view) {
  if (!Access::shape(view).empty() || Access::layout(view).ordinal != Backend::host || !view.data())
    throw ArgumentError("a number must be a tensor of rank 0 on the CPU");
  const dsl::Scalar value = dsl::load(view.data(), view.dtype());
  return is_float(view.dtype()) ? Arg(name, value.real()) : Arg(name, value.integer());
}

Args args_from(const Program& program, const kerf_arg* list, std::size_t count) {
  if (count > 0 && !list)
    throw ArgumentError(fmt::format("the list of {} is null", counted(count, "argument")));
  Args args;
  args.reserve(count);
  for (const auto& [name, tensor] : std::span(list, count)) {
    if (!name) throw ArgumentError(fmt::format("argument {} has a null name", args.size()));
    try {
      View view = from_dlpack(*given(tensor, "tensor"));
      const bool is_number = Access::compiled(program).signature.is_number(name);
      args.push_back(is_number ? number_arg(name, view) : Arg(name, std::move(view)));
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("argument {}: {}", quote(name), error.what()));
    }
  }
  return args;
}

}  // namespace
}  // namespace kerf::runtime

using namespace kerf;
using namespace kerf::runtime;

struct kerf_program {  // NOLINT(readability-identifier-naming): C's name
  explicit kerf_program(Program loaded)
      : program(std::move(loaded)),
        inputs(program.inputs()),
        scalars(program.scalars()),
        outputs(program.outputs()) {}

  Program program;
  PortTable inputs;
  PortTable scalars;
  PortTable outputs;
};

struct kerf_faults {  // NOLINT(readability-identifier-naming): C's name
  Faults faults;
};

const char* kerf_last_error() { return last_error.data(); }

kerf_status kerf_set_warning_handler(void (*handler)(const char*, void*), void* user_data) {
  return guarded([&] {
    const auto forward = [=](std::string_view message) { handler(std::string(message).c_str(), user_data); };
    set_warning_handler(handler ? WarningHandler(forward) : nullptr);
  });
}

kerf_status kerf_load(const char* path, const char* device, kerf_program** program) {
  return guarded([&] {
    *given(program, "program") = nullptr;
    *program = new kerf_program(load_program(given(path, "path"), device_called(given(device, "device"))));
  });
}

kerf_status kerf_load_bytes(const void* bundle, size_t size, const char* device, kerf_program** program) {
  return guarded([&] {
    *given(program, "program") = nullptr;
    const std::span bytes(static_cast<const std::byte*>(given(bundle, "bundle")), size);
    *program = new kerf_program(Bundle::from_bytes(bytes).program(device_called(given(device, "device"))));
  });
}

void kerf_free(kerf_program* program) { delete program; }

size_t kerf_inputs(const kerf_program* program, const kerf_port** ports) {
  return hand_out(program ? &program->inputs : nullptr, ports);
}

size_t kerf_scalars(const kerf_program* program, const kerf_port** ports) {
  return hand_out(program ? &program->scalars : nullptr, ports);
}

size_t kerf_outputs(const kerf_program* program, const kerf_port** ports) {
  return hand_out(program ? &program->outputs : nullptr, ports);
}

kerf_status kerf_output_shape(const kerf_program* program, const kerf_arg* inputs, size_t count,
                              const char* output, int64_t* shape, int32_t ndim) {
  return guarded([&] {
    const Program& loaded = given(program, "program")->program;
    const Sizes sizes = loaded.output_shape(given(output, "output"), args_from(loaded, inputs, count));
    if (std::ssize(sizes) > ndim) {
      throw ArgumentError(fmt::format("output {} has rank {}, but `shape` has room for {}", quote(output),
                                      sizes.size(), ndim));
    }
    if (!sizes.empty()) std::ranges::copy(sizes, given(shape, "shape"));
  });
}

kerf_status kerf_workspace_bytes(const kerf_program* program, const kerf_arg* inputs, size_t count,
                                 size_t* bytes) {
  return guarded([&] {
    const Program& loaded = given(program, "program")->program;
    *given(bytes, "bytes") = loaded.workspace_bytes(args_from(loaded, inputs, count));
  });
}

kerf_status kerf_max_workspace_bytes(const kerf_program* program, size_t* bytes) {
  return guarded([&] { *given(bytes, "bytes") = given(program, "program")->program.max_workspace_bytes(); });
}

kerf_status kerf_run(const kerf_program* program, const kerf_arg* inputs_and_outputs, size_t count,
                     void* stream, void* workspace, size_t workspace_bytes) {
  return kerf_run_reporting(program, inputs_and_outputs, count, stream, workspace, workspace_bytes, nullptr);
}

kerf_status kerf_synchronize(const kerf_program* program, void* stream) {
  return guarded([&] { given(program, "program")->program.device().synchronize(stream); });
}

kerf_status kerf_create_faults(const char* device, kerf_faults** faults) {
  return guarded([&] {
    *given(faults, "faults") = nullptr;
    *faults = new kerf_faults{Faults(device_called(given(device, "device")))};
  });
}

void kerf_free_faults(kerf_faults* faults) { delete faults; }

kerf_status kerf_take_faults(kerf_faults* faults) {
  return guarded([&] { Reporter::throw_from(*Access::mailbox(given(faults, "faults")->faults)); });
}

kerf_status kerf_run_reporting(const kerf_program* program, const kerf_arg* inputs_and_outputs, size_t count,
                               void* stream, void* workspace, size_t workspace_bytes,
                               const kerf_faults* faults) {
  return guarded([&] {
    const Program& loaded = given(program, "program")->program;
    loaded.run(args_from(loaded, inputs_and_outputs, count),
               {stream, workspace, workspace_bytes, nullptr, faults ? &faults->faults : nullptr});
  });
}
