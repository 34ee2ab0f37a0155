// The emulator device: the generated source, compiled by the host's C++ compiler and run on fibers.
#pragma once
#include "codegen/device_headers.hpp"
#include "runtime/backends/backend.hpp"

namespace kerf::runtime {

Backend& emulator_backend();

/// Makes shared objects with the compiler that KERF_CXX names, else c++.
std::unique_ptr<Toolchain> host_toolchain();
/// The headers that replace or join the device's, embedded when kerf is built.
std::span<const codegen::EmbeddedFile> emulator_headers();

}  // namespace kerf::runtime
