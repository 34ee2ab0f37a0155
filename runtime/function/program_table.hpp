// The programs of one Function, by the shapes of the calls that they serve.
#pragma once
#include <map>
#include <mutex>

#include "kerf/program.hpp"

namespace kerf::runtime {

struct Built {
  Program program;
  /// Those of the vectors among the results.
  std::vector<std::size_t> lengths;
};
using BuiltRef = std::shared_ptr<const Built>;

/// Threads may share it.
class ProgramTable {
 public:
  static constexpr std::size_t capacity = 128;

  /// Null if there is none.
  BuiltRef find(const std::string& key);
  /// A full table drops the program that was used longest ago, but never a permanent one, and warns once.
  void add(const std::string& key, BuiltRef, bool is_permanent);
  std::size_t size() const;

 private:
  struct Entry {
    BuiltRef built;
    bool is_permanent;
    std::uint64_t last_use;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::uint64_t uses_ = 0;
  bool has_warned_ = false;
};

}  // namespace kerf::runtime
