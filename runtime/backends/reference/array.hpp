// A strided array in host memory, and the loop over several of one shape.
#pragma once
#include <memory>

#include "dsl/ir/scalar.hpp"
#include "kerf/tensor.hpp"

namespace kerf::runtime {

struct Array {
  DType dtype = f32;
  Sizes shape = {};
  /// In bytes.
  Sizes strides = {};
  std::byte* data = nullptr;
  std::shared_ptr<std::vector<std::byte>> storage = {};

  static Array zeros(DType, const Sizes& shape);
  static Array of(dsl::Scalar, DType);
  /// Borrows the memory.
  static Array of(const View&);

  std::int64_t size() const;
  /// The same elements in row-major order with no gaps, copied only if need be.
  Array dense() const;
  Array broadcast_to(const Sizes& shape) const;
  Array narrow(int axis, std::int64_t start, std::int64_t length, std::int64_t step = 1) const;

  // For a dense array.
  dsl::Scalar get(std::int64_t i) const { return dsl::load(data + i * size_of(dtype), dtype); }
  void set(std::int64_t i, dsl::Scalar value) const { dsl::store(data + i * size_of(dtype), dtype, value); }
};

/// Calls `visit` with the address of each array's element, in row-major order. The arrays have one shape.
template <class Visit>
void for_each_element(const std::vector<Array>& arrays, Visit visit) {
  const Sizes& shape = arrays[0].shape;
  std::vector<std::byte*> at;
  at.reserve(arrays.size());
  for (const Array& array : arrays) at.push_back(array.data);
  Sizes index(shape.size());
  for (std::int64_t left = arrays[0].size(); left > 0; --left) {
    visit(at);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const bool wraps = ++index[axis] == shape[axis];
      for (std::size_t i = 0; i < at.size(); ++i)
        at[i] += arrays[i].strides[axis] * (wraps ? 1 - shape[axis] : 1);
      if (!wraps) break;
      index[axis] = 0;
    }
  }
}

/// Keeps every bit. The dtypes are equal, or one is f32 and the other a narrower float.
void copy_elements(const Array& source, const Array& target);

}  // namespace kerf::runtime
