#include "harness/guarded.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace kerf::test {
namespace {

/// A multiple of every alignment that matters.
constexpr std::int64_t guard_bytes = 256;
/// Repeated, it is huge in every numeric dtype but the narrowest, and neither 0 nor 1.
constexpr std::byte garbage{0x7b};

Sizes strides_for(DType dtype, const Sizes& shape, Layout layout) {
  const auto per_vector = static_cast<std::int64_t>(16 / size_of(dtype));
  Sizes strides(shape.size());
  std::int64_t next = layout == Layout::odd_strides ? 3 : 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = layout == Layout::odd_strides ? i : shape.size() - 1 - i;
    strides[axis] = layout == Layout::reversed ? -next : next;
    next *= std::max<std::int64_t>(shape[axis], 1);
    if (layout == Layout::odd_strides) next |= 1;
    if (layout == Layout::padded && i == 0) next = (next / per_vector + 1) * per_vector;
  }
  return strides;
}

}  // namespace

std::string_view name_of(Layout layout) {
  constexpr std::array names{"dense", "misaligned", "padded", "odd strides", "reversed"};
  return names.at(static_cast<std::size_t>(layout));
}

template <class Visit>
void Guarded::for_each_run(const Visit& visit) const {
  const auto width = static_cast<std::int64_t>(size_of(dtype_));
  const std::int64_t count = element_count(shape_);
  const std::int64_t run = !shape_.empty() && strides_.back() == 1 ? shape_.back() : 1;
  for (std::int64_t i = 0; i < count; i += run) {
    std::int64_t offset = 0;
    std::int64_t rest = i;
    for (std::size_t axis = shape_.size(); axis-- > 0; rest /= shape_[axis])
      offset += rest % shape_[axis] * strides_[axis];
    visit(origin_ + offset * width, i * width, run * width);
  }
}

Guarded::Guarded(DType dtype, const Sizes& shape, Layout layout, Device device)
    : Guarded(dtype, shape, layout, device, nullptr) {}

Guarded::Guarded(const HostTensor& x, Layout layout, Device device)
    : Guarded(x.dtype, x.shape, layout, device, x.bytes.data()) {}

Guarded::Guarded(DType dtype, Sizes shape, Layout layout, Device device, const std::byte* elements)
    : dtype_(dtype),
      shape_(std::move(shape)),
      strides_(strides_for(dtype_, shape_, layout)),
      memory_(Tensor::empty(u8, {0}, device)) {
  const auto width = static_cast<std::int64_t>(size_of(dtype_));
  std::int64_t reach = 0;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    reach += std::abs(strides_[axis]) * std::max<std::int64_t>(shape_[axis] - 1, 0) * width;
  }
  origin_ =
      guard_bytes + (layout == Layout::reversed ? reach : 0) + (layout == Layout::misaligned ? width : 0);
  std::vector<std::byte> image(2 * (guard_bytes + width) + reach, garbage);
  if (elements)
    for_each_run(
        [&](auto at, auto dense_at, auto length) { std::memcpy(&image[at], elements + dense_at, length); });
  memory_ = Tensor::from_host(image.data(), image.size(), u8, u8, {std::ssize(image)}, device);
}

void* Guarded::data() const { return static_cast<std::byte*>(memory_.data()) + origin_; }

View Guarded::view() const { return {data(), dtype_, shape_, strides_}; }

HostTensor Guarded::read() const {
  std::vector<std::byte> image = to_host(memory_).bytes;
  HostTensor result(dtype_, shape_);
  for_each_run([&](auto at, auto dense_at, auto length) {
    std::memcpy(&result.bytes[dense_at], &image[at], length);
    std::fill_n(&image[at], length, garbage);
  });
  const auto changed = std::ranges::find_if(image, [](std::byte value) { return value != garbage; });
  if (changed != image.end()) {
    throw std::runtime_error("a run wrote outside a tensor, at byte " +
                             std::to_string(changed - image.begin() - origin_));
  }
  return result;
}

}  // namespace kerf::test
