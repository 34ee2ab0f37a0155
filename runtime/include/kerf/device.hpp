// Where a program runs and a tensor lives.
#pragma once
#include <string>

#include "kerf/error.hpp"

namespace KERF_API kerf {
namespace runtime {
class Backend;
struct Access;
}  // namespace runtime

class Device {
 public:
  /// Throws a DeviceError if there is no driver or no such GPU, or if either is too old.
  static Device cuda(int ordinal = 0);
  /// The generated CUDA source, compiled and run on the host.
  static Device emulator();
  /// The reference interpreter.
  static Device cpu();
  /// The first GPU that works, else cpu(). It warns once if a driver or GPU is there but cannot be used.
  static Device best();
  /// 0 where there is no driver.
  static int cuda_count();

  std::string name() const;
  bool is_cuda() const;
  /// Waits for the stream. Throws a DataError if a run on this device has found bad data that nothing has
  /// reported.
  void synchronize(void* stream = nullptr) const;
  bool operator==(const Device&) const = default;

 private:
  friend runtime::Access;
  explicit Device(runtime::Backend* backend) : backend_(backend) {}
  runtime::Backend* backend_;
};

}  // namespace KERF_API kerf
