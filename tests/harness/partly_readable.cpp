#include "harness/partly_readable.hpp"

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <algorithm>

namespace kerf::test {

PartlyReadable::PartlyReadable(const HostTensor& tensor)
    : dtype_(tensor.dtype),
      shape_(tensor.shape),
      bytes_(tensor.bytes.size()),
      memory_(static_cast<std::byte*>(
          mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
  std::ranges::copy(tensor.bytes, memory_);
}

PartlyReadable::~PartlyReadable() { munmap(memory_, bytes_); }

void PartlyReadable::forbid(std::int64_t first, std::int64_t end) {
  REQUIRE(mprotect(memory_ + first * size_of(dtype_), (end - first) * size_of(dtype_), PROT_NONE) == 0);
}

}  // namespace kerf::test
