#include "runtime/warnings.hpp"

#include <mutex>
#include <set>

#include "kerf/diagnostics.hpp"

namespace kerf {
namespace {

struct Sink {
  std::mutex mutex;
  WarningHandler handler;
  std::set<std::string> said_once;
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

void pass_warning(std::string_view message) { runtime::warn(message); }

void runtime::warn(std::string_view message) {
  std::unique_lock lock(sink().mutex);
  const WarningHandler handler = sink().handler;
  lock.unlock();
  if (handler) handler(message);
}

void runtime::warn_once(std::string_view message) {
  std::unique_lock lock(sink().mutex);
  // With no handler yet, it is kept for a later one.
  const bool is_new = sink().handler && sink().said_once.emplace(message).second;
  lock.unlock();
  if (is_new) warn(message);
}

}  // namespace kerf
