#include "kerf/tensor.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "dsl/ir/scalar.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments/npy.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/backends/backend.hpp"
#include "runtime/faults/reporter.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf {
using namespace runtime;
namespace {

void find_extent(ViewLayout& layout, std::int64_t element_bytes) {
  // No address space is this large, and refusing it keeps all arithmetic on addresses in range.
  constexpr std::int64_t max_reach = std::int64_t{1} << 53;
  layout.last_byte = element_bytes - 1;
  std::int64_t dense = 1;
  for (std::size_t axis = layout.shape.size(); axis-- > 0; dense *= layout.shape[axis]) {
    const std::int64_t steps = layout.shape[axis] - 1;
    const std::int64_t stride = layout.strides[axis];
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(std::max<std::int64_t>(steps, 1), stride, &reach) || reach > max_reach ||
        reach < -max_reach) {
      throw ArgumentError(
          fmt::format("View: the strides {} reach beyond any memory", shape_text(layout.strides)));
    }
    if (steps <= 0) continue;
    (reach < 0 ? layout.first_byte : layout.last_byte) += reach * element_bytes;
    layout.is_dense &= stride == dense;
  }
}

/// Floats round, but no number wraps or saturates.
void convert_exactly(const void* source, DType from, void* target, DType to, std::size_t count) {
  for (std::size_t i = 0; dsl::is_integer(to) && i < count; ++i) {
    const dsl::Scalar value = dsl::load(static_cast<const std::byte*>(source) + i * size_of(from), from);
    if (!dsl::fits(value, from, to))
      throw ArgumentError(fmt::format("Tensor: element {}: {}", i, dsl::misfit_text(value, from, to)));
  }
  dsl::convert_elements(source, from, target, to, count);
}

}  // namespace

void detail::refuse_element(std::size_t index, const std::string& value, std::string_view type) {
  throw ArgumentError(fmt::format("Tensor: element {}: {} does not fit {}", index, value, type));
}

View::View(void* data, DType dtype, Sizes shape, Sizes strides) : data_(data), dtype_(dtype) {
  const bool is_empty = element_count(shape) == 0;
  if (strides.empty()) strides = dense_strides(shape);
  if (strides.size() != shape.size()) {
    throw ArgumentError(fmt::format("View: the shape {} and the strides {} differ in rank", shape_text(shape),
                                    shape_text(strides)));
  }
  ViewLayout layout{std::move(shape), std::move(strides), is_empty};
  if (data) find_extent(layout, static_cast<std::int64_t>(size_of(dtype)));
  layout_ = std::make_shared<ViewLayout>(std::move(layout));
}

View::View(const void* data, DType dtype, Sizes shape, Sizes strides)
    : View(const_cast<void*>(data), dtype, std::move(shape), std::move(strides)) {
  is_writable_ = false;
}

View::View(std::nullptr_t, DType dtype, Sizes shape, Sizes strides)
    : View(static_cast<void*>(nullptr), dtype, std::move(shape), std::move(strides)) {}

Sizes View::shape() const { return layout_->shape; }
Sizes View::strides() const { return layout_->strides; }

Tensor Tensor::empty(DType dtype, const Sizes& shape, Device device) {
  auto memory = std::make_shared<const Allocation>(device, element_count(shape) * size_of(dtype));
  View view(memory->data, dtype, shape);
  Access::new_layout(view).ordinal = Access::backend(device).ordinal();
  Access::new_layout(view).owner = std::move(memory);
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
  if (!converted.empty()) convert_exactly(data, given, converted.data(), convert_to, count);
  Access::backend(device).upload(tensor.data(), converted.empty() ? data : converted.data(),
                                 count * size_of(convert_to));
  return tensor;
}

void Tensor::to_host(void* host, DType convert_to) const {
  std::vector<std::byte> raw(dtype() == convert_to ? 0 : size() * size_of(dtype()));
  if (size() > 0)
    Access::backend(device()).download(raw.empty() ? host : raw.data(), data(), size() * size_of(dtype()));
  if (const std::uint32_t writer = Access::owner(view_)->writer) Reporter::throw_pending(writer);
  if (!raw.empty()) convert_exactly(raw.data(), dtype(), host, convert_to, size());
}

Tensor Tensor::to(Device target) const {
  if (target == device()) return *this;
  if (!device().is_cuda()) return from_host(data(), size(), dtype(), dtype(), shape(), target);
  const Tensor on_host = empty(dtype(), shape(), target.is_cuda() ? Device::cpu() : target);
  to_host(on_host.data(), dtype());
  return on_host.to(target);
}

Tensor Tensor::load(const std::filesystem::path& path, Device device) {
  const std::size_t memory_bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  const std::string bytes = load_file(path, memory_bytes);
  return reading([&] { return "cannot load " + quote(path.string()); }, [&] { return parse_npy(bytes); })
      .to(device);
}

void Tensor::save(const std::filesystem::path& path) const { save_file(path, to_npy(*this)); }

std::size_t Tensor::size() const { return element_count(Access::shape(view_)); }
Device Tensor::device() const { return Access::owner(view_)->device; }
void* Tensor::data() const { return Access::owner(view_)->data; }

}  // namespace kerf
