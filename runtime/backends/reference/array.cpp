#include "runtime/backends/reference/array.hpp"

#include <cstring>

#include "dsl/ir/dtype_table.hpp"
#include "runtime/arguments/strides.hpp"

namespace kerf::runtime {
namespace {

Sizes in_bytes(Sizes strides, DType type) {
  for (std::int64_t& stride : strides) stride *= static_cast<std::int64_t>(size_of(type));
  return strides;
}

template <class From, class To, class Convert>
void convert_bits(const Array& source, const Array& target, Convert convert) {
  for_each_element({source, target}, [&](const std::vector<std::byte*>& at) {
    From bits;
    std::memcpy(&bits, at[0], sizeof bits);
    const To converted = convert(bits);
    std::memcpy(at[1], &converted, sizeof converted);
  });
}

}  // namespace

Array Array::zeros(DType type, const Sizes& shape) {
  auto storage = std::make_shared<std::vector<std::byte>>(element_count(shape) * size_of(type));
  return {type, shape, in_bytes(dense_strides(shape), type), storage->data(), storage};
}

Array Array::of(dsl::Scalar value, DType type) {
  Array array = zeros(type, {});
  array.set(0, value);
  return array;
}

Array Array::of(const View& view) {
  return {view.dtype(), view.shape(), in_bytes(view.strides(), view.dtype()),
          static_cast<std::byte*>(const_cast<void*>(view.data()))};
}

std::int64_t Array::size() const { return element_count(shape); }

Array Array::dense() const {
  if (strides == in_bytes(dense_strides(shape), dtype)) return *this;
  Array copy = zeros(dtype, shape);
  copy_elements(*this, copy);
  return copy;
}

Array Array::broadcast_to(const Sizes& wanted) const {
  Array result = *this;
  result.shape = wanted;
  result.strides.insert(result.strides.begin(), wanted.size() - shape.size(), 0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) result.strides[axis + wanted.size() - shape.size()] = 0;
  }
  return result;
}

Array Array::narrow(int axis, std::int64_t start, std::int64_t length, std::int64_t step) const {
  Array result = *this;
  result.shape[axis] = length;
  if (result.size() > 0) result.data += start * strides[axis];
  if (length > 1) result.strides[axis] *= step;
  return result;
}

void copy_elements(const Array& source, const Array& target) {
  if (source.dtype == target.dtype) {
    for_each_element({source, target}, [size = size_of(source.dtype)](const std::vector<std::byte*>& at) {
      std::memcpy(at[1], at[0], size);
    });
  } else if (dsl::is_fp8(source.dtype)) {
    convert_bits<std::uint8_t, std::uint32_t>(
        source, target, [&](std::uint8_t bits) { return dsl::widen_fp8(bits, source.dtype); });
  } else if (dsl::is_fp8(target.dtype)) {
    convert_bits<std::uint32_t, std::uint8_t>(
        source, target, [&](std::uint32_t bits) { return dsl::narrow_to_fp8(bits, target.dtype); });
  } else if (target.dtype == f32) {
    convert_bits<std::uint16_t, std::uint32_t>(
        source, target, [&](std::uint16_t bits) { return dsl::widen_half(bits, source.dtype); });
  } else {
    convert_bits<std::uint32_t, std::uint16_t>(
        source, target, [&](std::uint32_t bits) { return dsl::narrow_to_half(bits, target.dtype); });
  }
}

}  // namespace kerf::runtime
