#include "kerf/tensor.hpp"

#include <fmt/core.h>

#include "dsl/scalar.hpp"
#include "dsl/text.hpp"
#include "runtime/access.hpp"
#include "runtime/backend.hpp"
#include "runtime/strides.hpp"

namespace kerf {
using namespace runtime;

View::View(void* data, DType dtype, Sizes shape, Sizes strides)
    : data_(data), dtype_(dtype), shape_(std::move(shape)), strides_(std::move(strides)) {
  element_count(shape_);
  if (strides_.empty()) strides_ = dense_strides(shape_);
  if (strides_.size() != shape_.size()) {
    throw ArgumentError(fmt::format("View: the shape {} and the strides {} differ in rank",
                                    shape_text(shape_), shape_text(strides_)));
  }
  // No address space is this large, and refusing it keeps all arithmetic on addresses in range.
  constexpr std::int64_t max_reach = std::int64_t{1} << 53;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const std::int64_t limit = max_reach / std::max<std::int64_t>(shape_[axis] - 1, 1);
    if (data && (strides_[axis] > limit || strides_[axis] < -limit)) {
      throw ArgumentError(fmt::format("View: the strides {} reach beyond any memory", shape_text(strides_)));
    }
  }
}

View::View(const void* data, DType dtype, Sizes shape, Sizes strides)
    : View(const_cast<void*>(data), dtype, std::move(shape), std::move(strides)) {
  is_writable_ = false;
}

View::View(std::nullptr_t, DType dtype, Sizes shape, Sizes strides)
    : View(static_cast<void*>(nullptr), dtype, std::move(shape), std::move(strides)) {}

Tensor Tensor::empty(DType dtype, const Sizes& shape, Device device) {
  auto memory = std::make_shared<const Allocation>(device, element_count(shape) * size_of(dtype));
  View view(memory->data, dtype, shape);
  Access::set_owner(view, std::move(memory));
  return Tensor(std::move(view));
}

Tensor Tensor::from_host(const void* data, std::size_t count, DType given, DType convert_to,
                         const Sizes& shape, Device device) {
  if (std::cmp_not_equal(count, element_count(shape))) {
    throw ArgumentError(fmt::format("Tensor::from: {} do not fill the shape {}", counted(count, "element"),
                                    shape_text(shape)));
  }
  Tensor tensor = empty(convert_to, shape, device);
  if (count == 0) return tensor;
  std::vector<std::byte> converted(given == convert_to ? 0 : count * size_of(convert_to));
  if (!converted.empty()) dsl::convert_elements(data, given, converted.data(), convert_to, count);
  Access::backend(device).upload(tensor.data(), converted.empty() ? data : converted.data(),
                                 count * size_of(convert_to));
  return tensor;
}

void Tensor::to_host(void* host, DType convert_to) const {
  if (size() == 0) return;
  std::vector<std::byte> raw(dtype() == convert_to ? 0 : size() * size_of(dtype()));
  Access::backend(device()).download(raw.empty() ? host : raw.data(), data(), size() * size_of(dtype()));
  if (!raw.empty()) dsl::convert_elements(raw.data(), dtype(), host, convert_to, size());
}

std::size_t Tensor::size() const { return element_count(Access::shape(view_)); }
Device Tensor::device() const { return Access::owner(view_)->device; }
void* Tensor::data() const { return Access::owner(view_)->data; }

}  // namespace kerf
