// Bad data as a value, for a server that must know which request held it.
#pragma once
#include <memory>

#include "kerf/device.hpp"
#include "kerf/status.hpp"

namespace KERF_API kerf {
namespace runtime {
class Mailbox;
}

/// A run that is given one in `Launch::faults` reports bad data there and nowhere else, under graph replay
/// too. It holds the first fault since it was last asked. Copies share it, and one of them must outlive the
/// run.
class Faults {
 public:
  explicit Faults(Device);

  /// What finished runs have noted since the last call, as the status of a DataError. It does not wait.
  Status take();

 private:
  friend runtime::Access;
  std::shared_ptr<runtime::Mailbox> mailbox_;
};

}  // namespace KERF_API kerf
