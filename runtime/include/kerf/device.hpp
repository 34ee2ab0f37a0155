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
  /// Throws a DeviceError if there is no driver or no such GPU.
  static Device cuda(int ordinal = 0);
  /// The generated CUDA source, compiled and run on the host.
  static Device emulator();
  /// The reference interpreter.
  static Device cpu();
  /// cuda(0) if there is one, else cpu().
  static Device best();
  /// 0 where there is no driver.
  static int cuda_count();

  std::string name() const;
  bool is_cuda() const;
  void synchronize(void* stream = nullptr) const;
  bool operator==(const Device&) const = default;

 private:
  friend runtime::Access;
  explicit Device(runtime::Backend* backend) : backend_(backend) {}
  runtime::Backend* backend_;
};

}  // namespace KERF_API kerf
