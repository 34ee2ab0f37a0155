#include "runtime/warnings.hpp"

#include <mutex>

#include "kerf/diagnostics.hpp"

namespace kerf {
namespace {

struct Sink {
  std::mutex mutex;
  WarningHandler handler;
};

Sink& sink() {
  static auto* const instance = new Sink;  // Never destroyed, so that static destructors may still warn.
  return *instance;
}

}  // namespace

void set_warning_handler(WarningHandler handler) {
  const std::lock_guard lock(sink().mutex);
  sink().handler = std::move(handler);
}

void runtime::warn(std::string_view message) {
  std::unique_lock lock(sink().mutex);
  const WarningHandler handler = sink().handler;
  lock.unlock();
  if (handler) handler(message);
}

}  // namespace kerf
