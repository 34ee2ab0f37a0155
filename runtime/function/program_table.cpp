#include "runtime/function/program_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/warnings.hpp"

namespace kerf::runtime {

BuiltRef ProgramTable::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.built;
}

void ProgramTable::add(const std::string& key, BuiltRef built, bool is_permanent) {
  std::unique_lock lock(mutex_);
  entries_.emplace(key, Entry{std::move(built), is_permanent, ++uses_});
  if (entries_.size() <= capacity) return;
  // Freeing a program's constants may wait for the GPU, so that comes after the unlock.
  const auto dropped = entries_.extract(std::ranges::min_element(entries_, {}, [](const auto& entry) {
    return std::pair(entry.second.is_permanent, entry.second.last_use);
  }));
  if (std::exchange(has_warned_, true)) return;
  lock.unlock();
  warn(fmt::format(
      "Function: it has built more than {} programs, the last for {}, and keeps only those in recent use; "
      "give "
      "FunctionOptions::batch or profiles so that one program serves many shapes, and pass changing numbers "
      "as Values",
      capacity, key));
}

std::size_t ProgramTable::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

}  // namespace kerf::runtime
