#include "runtime/function/build_lock.hpp"

#include <unistd.h>

#include <memory>
#include <utility>

#include "kerf/error.hpp"
#include "support/fork.hpp"

namespace kerf::runtime {

void BuildLock::lock() {
  reset_if_forked();
  if (holder_ == std::this_thread::get_id()) {
    throw GraphError(
        "Function: it is called from within its own trace or build; to reuse the callable there, call that "
        "itself, on Values");
  }
  mutex_.lock();
  holder_ = std::this_thread::get_id();
}

void BuildLock::unlock() {
  holder_ = std::thread::id();
  mutex_.unlock();
}

void BuildLock::reset_if_forked() {
  static std::mutex resetting;
  const NoFork no_fork;
  const std::lock_guard lock(resetting);
  if (std::exchange(process_, ::getpid()) == ::getpid()) return;
  std::construct_at(&mutex_);
  holder_ = std::thread::id();
}

}  // namespace kerf::runtime
