// Lets one thread at a time trace and build for a Function.
#pragma once
#include <sys/types.h>

#include <atomic>
#include <mutex>
#include <thread>

namespace kerf::runtime {

/// A mutex that never waits for a holder who cannot let go: this very thread, or one that a fork left behind.
class BuildLock {
 public:
  /// Throws a GraphError if this thread holds it already.
  void lock();
  void unlock();

 private:
  void reset_if_forked();

  std::mutex mutex_;
  std::atomic<std::thread::id> holder_;
  /// The process in which the mutex was last used.
  pid_t process_ = 0;
};

}  // namespace kerf::runtime
