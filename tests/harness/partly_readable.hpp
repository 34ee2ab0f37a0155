// An input for the emulator that ends the test with a segmentation fault if a kernel loads what it should
// not.
#pragma once
#include "harness/host_tensor.hpp"

namespace kerf::test {

class PartlyReadable {
 public:
  explicit PartlyReadable(const HostTensor&);
  ~PartlyReadable();
  PartlyReadable(const PartlyReadable&) = delete;
  PartlyReadable& operator=(const PartlyReadable&) = delete;

  /// Forbids the elements from `first` up to `end`, in row-major order. Both must start a page.
  void forbid(std::int64_t first, std::int64_t end);
  View view() const { return {memory_, dtype_, shape_}; }

 private:
  DType dtype_;
  Sizes shape_;
  std::size_t bytes_;
  std::byte* memory_;
};

}  // namespace kerf::test
