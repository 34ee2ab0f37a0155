// Device memory that shows when a kernel writes where it should not, or fails to write where it should.
#pragma once
#include <array>
#include <string_view>

#include "harness/host_tensor.hpp"

namespace kerf::test {

enum class Layout : std::uint8_t {
  dense,
  /// Dense, one element past an aligned address.
  misaligned,
  /// Each row starts at a multiple of 16 bytes, with a gap before the next.
  padded,
  /// Column-major, with odd strides.
  odd_strides,
  /// Every stride is negative.
  reversed,
};
inline constexpr std::array all_layouts{Layout::dense, Layout::misaligned, Layout::padded,
                                        Layout::odd_strides, Layout::reversed};

std::string_view name_of(Layout);

/// A tensor in a larger allocation that is otherwise full of garbage.
class Guarded {
 public:
  /// The elements are garbage too.
  Guarded(DType, const Sizes&, Layout, Device);
  Guarded(const HostTensor&, Layout, Device);

  void* data() const;
  View view() const;
  /// Waits for the device. Throws if any byte that is not an element has changed.
  HostTensor read() const;

 private:
  Guarded(DType, Sizes, Layout, Device, const std::byte* elements);
  /// Calls visit(offset in the allocation, offset in the dense form, length), all in bytes.
  template <class Visit>
  void for_each_run(const Visit& visit) const;

  DType dtype_;
  Sizes shape_;
  Sizes strides_;
  /// Where element 0 is, in bytes.
  std::int64_t origin_ = 0;
  Tensor memory_;
};

}  // namespace kerf::test
