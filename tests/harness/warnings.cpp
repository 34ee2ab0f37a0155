#include "harness/warnings.hpp"

#include <mutex>

namespace kerf::test {

Warnings::Warnings() {
  set_warning_handler([this](std::string_view message) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    all_.emplace_back(message);
  });
}

}  // namespace kerf::test
