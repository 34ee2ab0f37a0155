#include "runtime/backends/cuda/ptx_hazard.hpp"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace kerf::runtime {
namespace {

using Words = std::vector<std::string_view>;

Words split_at(std::string_view text, std::string_view separators) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words, separators);
  return {words.begin(), words.end()};
}

/// Follows the halves of 64-bit registers through the instructions, in the order of the text.
class HalfTracker {
 public:
  bool is_risky(std::string_view line) {
    Words words = split_at(line, " \t,{}[]+");
    if (!words.empty() && words[0].starts_with('@')) words.erase(words.begin());
    if (words.empty()) return false;
    const std::string_view op = words[0];
    const bool moves_halves = op == "mov.b64" && words.size() == 4;
    if (op.ends_with(':') || op.starts_with("bra")) {
      used_.clear();
    } else if (moves_halves && line.find("},") != std::string_view::npos) {
      halves_[words[1]] = {words[3], 0};
      halves_[words[2]] = {words[3], 1};
    } else if (op == "cvt.u32.u64" && words.size() == 3) {
      halves_[words[1]] = {words[2], 0};
    } else if (words.size() > 2) {
      if (moves_halves) origins_[words[1]] = unused_origin(words[2], words[3]);
      // The new pair may reach its old register through a copy.
      if (op.starts_with("mov.") && origins_[words[moves_halves ? 1 : 2]] == words[1]) return true;
      note_uses(words);
    }
    return false;
  }

 private:
  struct Half {
    std::string_view whole;
    int index = 0;
  };

  /// The register of which this pair keeps a half in its place, unless the block has used that register.
  std::string_view unused_origin(std::string_view low, std::string_view high) const {
    for (const int index : {0, 1}) {
      const auto found = halves_.find(index == 0 ? low : high);
      if (found != halves_.end() && found->second.index == index && !used_.contains(found->second.whole))
        return found->second.whole;
    }
    return {};
  }

  void note_uses(const Words& words) {
    for (const std::string_view word : std::span(words).subspan(2)) {
      const auto found = halves_.find(word);
      used_.insert(found == halves_.end() ? word : found->second.whole);
    }
    used_.insert(words[1]);
    halves_.erase(words[1]);
  }

  std::unordered_map<std::string_view, Half> halves_;
  std::unordered_map<std::string_view, std::string_view> origins_;
  /// The registers that the current block has used, whole or by a half.
  std::unordered_set<std::string_view> used_;
};

}  // namespace

bool risks_losing_half(std::string_view ptx) {
  HalfTracker tracker;
  return std::ranges::any_of(split_at(ptx, ";\n"),
                             [&](std::string_view line) { return tracker.is_risky(line); });
}

}  // namespace kerf::runtime
