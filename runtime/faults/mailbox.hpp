// A `FaultRecord` that a device's kernels can write and the host can read without waiting.
#pragma once
#include <mutex>

#include "codegen/device/fault_record.cuh"
#include "dsl/ops/data_checks.hpp"
#include "kerf/device.hpp"

namespace kerf::runtime {

struct NotedFault {
  /// The tag of the run.
  std::int64_t run;
  dsl::Finding finding;
};

class Mailbox {
 public:
  explicit Mailbox(Device);
  ~Mailbox();
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  Device device() const { return device_; }
  /// For the kernels.
  FaultRecord* record() const { return record_; }
  /// What a kernel does, for the device that runs none.
  void note(const NotedFault&);
  /// Empties it. With nothing noted, it costs two loads.
  std::optional<NotedFault> take();

 private:
  Device device_;
  FaultRecord* record_;
  std::mutex mutex_;
};

}  // namespace kerf::runtime
