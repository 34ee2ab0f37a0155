#include "kerf/dlpack.hpp"

#include <fmt/core.h>

#include <cstring>

#include "runtime/access.hpp"
#include "runtime/backends/backend.hpp"

namespace kerf {
using namespace runtime;
namespace {

/// Far above any real rank, so that a damaged tensor is refused before its shape is read.
constexpr int most_dimensions = 1024;

/// kDLFloat8_e4m3fn and kDLFloat8_e5m2, which the header names only from version 1.1 on.
constexpr std::uint8_t e4m3fn_code = 10;
constexpr std::uint8_t e5m2_code = 12;

DType dtype_from(DLDataType given) {
  for (const DType type : {f32, f16, bf16, i32, i64, f64, boolean, u8, i8, i16, f8e4m3, f8e5m2}) {
    const DLDataType known = to_dlpack(type);
    if (known.code == given.code && known.bits == given.bits && given.lanes == 1) return type;
  }
  throw ArgumentError(fmt::format(
      "the DLPack type with code {}, {} bits and {} lanes is none of kerf's: boolean, u8, i8, i16, "
      "i32, i64, f16, bf16, f32, f64, f8e4m3, f8e5m2",
      given.code, given.bits, given.lanes));
}

std::optional<int> ordinal_from(const DLDevice& device) {
  // The sender may know more kinds of device than the enum that kerf was built with can hold.
  std::int32_t kind = 0;
  std::memcpy(&kind, &device.device_type, sizeof kind);
  if (kind == kDLCPU) return Backend::host;
  if (kind == kDLCUDA && device.device_id >= 0) return device.device_id;
  if (kind == kDLCUDAHost || kind == kDLCUDAManaged) return std::nullopt;
  throw ArgumentError(
      fmt::format("the DLPack device of type {} and number {} is neither the CPU nor a CUDA GPU", kind,
                  device.device_id));
}

}  // namespace

DLDataType to_dlpack(DType type) {
  DLDataType result{kDLInt, static_cast<std::uint8_t>(8 * size_of(type)), 1};
  if (is_float(type)) result.code = type == bf16 ? kDLBfloat : kDLFloat;
  if (type == f8e4m3) result.code = e4m3fn_code;
  if (type == f8e5m2) result.code = e5m2_code;
  if (type == u8) result.code = kDLUInt;
  if (type == boolean) result.code = kDLBool;
  return result;
}

View from_dlpack(const DLTensor& tensor) {
  const int rank = tensor.ndim;
  if (rank < 0 || rank > most_dimensions)
    throw ArgumentError(fmt::format("the DLTensor has an ndim of {}", rank));
  if (rank > 0 && !tensor.shape) throw ArgumentError("the DLTensor has a null shape");
  void* data = tensor.data ? static_cast<std::byte*>(tensor.data) + tensor.byte_offset : nullptr;
  View view(data, dtype_from(tensor.dtype), Sizes(tensor.shape, tensor.shape + rank),
            tensor.strides ? Sizes(tensor.strides, tensor.strides + rank) : Sizes());
  Access::new_layout(view).ordinal = ordinal_from(tensor.device);
  return view;
}

DLTensor to_dlpack(const View& view, Device device) {
  const ViewLayout& layout = Access::layout(view);
  const int ordinal = Access::backend(device).ordinal();
  if (layout.ordinal.value_or(ordinal) != ordinal)
    throw ArgumentError(fmt::format("to_dlpack: the view is not on {}", device.name()));
  return {layout.is_empty ? nullptr : const_cast<void*>(view.data()),
          device.is_cuda() ? DLDevice{kDLCUDA, ordinal} : DLDevice{kDLCPU, 0},
          static_cast<int>(layout.shape.size()),
          to_dlpack(view.dtype()),
          const_cast<std::int64_t*>(layout.shape.data()),
          const_cast<std::int64_t*>(layout.strides.data()),
          0};
}

}  // namespace kerf
