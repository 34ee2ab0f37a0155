// Data on a device: borrowed as a View, or owned as a Tensor.
#pragma once
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "kerf/device.hpp"
#include "kerf/dtype.hpp"

namespace KERF_API kerf {
namespace runtime {
struct Allocation;
struct ViewLayout;
}  // namespace runtime

namespace detail {

[[noreturn]] void refuse_element(std::size_t index, const std::string& value, std::string_view type);

/// Between a C++ number and the type that stores it. Only an unsigned one can differ from that in its range.
template <Number To, Number From>
std::vector<To> converted(const std::vector<From>& values, std::string_view type) {
  if constexpr (std::is_integral_v<To> && sizeof(To) > 1) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::cmp_not_equal(+static_cast<To>(values[i]), +values[i]))
        refuse_element(i, std::to_string(values[i]), type);
    }
  }
  return {values.begin(), values.end()};
}

}  // namespace detail

using Sizes = std::vector<std::int64_t>;

/// The caller's memory on the program's device. Strides count elements; none means row-major.
/// Copies are cheap, so a view is best made once and passed to many runs.
class View {
 public:
  /// An input only.
  View(const void* data, DType, Sizes shape, Sizes strides = {});
  View(void* data, DType, Sizes shape, Sizes strides = {});
  /// For size queries and empty tensors.
  View(std::nullptr_t, DType, Sizes shape, Sizes strides = {});

  DType dtype() const { return dtype_; }
  Sizes shape() const;
  Sizes strides() const;
  const void* data() const { return data_; }

 private:
  friend runtime::Access;
  const void* data_;
  bool is_writable_ = true;
  DType dtype_;
  std::shared_ptr<const runtime::ViewLayout> layout_;
};

/// Dense memory that kerf allocates, for callers who have no allocator of their own. Copies share it.
class Tensor {
 public:
  template <Number T>
  static Tensor from(const std::vector<T>& data, const Sizes& shape, Device device) {
    return from(data, dtype_of<T>(), shape, device);
  }
  template <Number T>
  static Tensor from(std::initializer_list<T> data, const Sizes& shape, Device device) {
    return from(std::vector<T>(data), shape, device);
  }
  template <Number T>
  static Tensor from(const std::vector<T>& data, DType convert_to, const Sizes& shape, Device device) {
    if constexpr (std::is_same_v<T, detail::Stored<T>>) {
      return from_host(data.data(), data.size(), dtype_of<T>(), convert_to, shape, device);
    } else {
      const auto stored = detail::converted<detail::Stored<T>>(data, "i64");
      return from_host(stored.data(), stored.size(), dtype_of<T>(), convert_to, shape, device);
    }
  }
  /// From `count` raw elements of dtype `given` in host memory.
  static Tensor from_host(const void* data, std::size_t count, DType given, DType convert_to,
                          const Sizes& shape, Device);
  static Tensor empty(DType, const Sizes& shape, Device);

  /// Waits for the device, copies and converts. An element that the type cannot hold is an ArgumentError,
  /// here and in `from`. If the run that wrote the tensor found bad data, this throws its DataError.
  template <Number T>
  std::vector<T> to_vector() const {
    std::vector<detail::Stored<T>> stored(size());
    to_host(stored.data(), dtype_of<T>());
    if constexpr (std::is_same_v<T, detail::Stored<T>>) {
      return stored;
    } else {
      return detail::converted<T>(stored, "the unsigned type of the vector");
    }
  }
  /// The same into `size()` raw elements of host memory.
  void to_host(void* data, DType convert_to) const;

  /// A copy on that device, or this tensor itself if it is there already. A copy waits for this tensor's
  /// device.
  Tensor to(Device) const;

  /// From a NumPy .npy file. Throws a FileError.
  static Tensor load(const std::filesystem::path&, Device);
  /// As a .npy file. If it fails, an older file at the path stays whole.
  void save(const std::filesystem::path&) const;

  DType dtype() const { return view_.dtype(); }
  Sizes shape() const { return view_.shape(); }
  Sizes strides() const { return view_.strides(); }
  /// The number of elements.
  std::size_t size() const;
  Device device() const;
  void* data() const;
  operator View() const { return view_; }

 private:
  explicit Tensor(View view) : view_(std::move(view)) {}
  View view_;
};

}  // namespace KERF_API kerf
