#pragma once
#include "kerf/diagnostics.hpp"

namespace kerf::test {

/// Collects kerf's warnings for a scope.
class Warnings {
 public:
  Warnings();
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { set_warning_handler({}); }

  const std::vector<std::string>& all() const { return all_; }

 private:
  std::vector<std::string> all_;
};

}  // namespace kerf::test
