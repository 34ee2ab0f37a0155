// Bad data is an error: this adds to a graph the ops that look for it.
//
// A check is an ordinary computation over a descriptor or an index, so every device runs it as part of the
// graph, and kernels fuse it with their other work.
#pragma once
#include <array>

#include "dsl/ir/graph_data.hpp"

namespace kerf::dsl {

/// `promises` also find a broken `unique`. `thorough` checks find that, and the overlaps in a packed_info
/// that does not ascend. Both take a sort. The checks of promises come after all others.
enum class Checking : std::uint8_t { usual, promises, thorough };

/// The graph with a `check` for each descriptor and index that its outputs depend on.
GraphRef with_data_checks(const GraphData&, Checking);

/// What a check reports: the number of a message, and the numbers that it quotes.
struct Finding {
  static constexpr int most_numbers = 4;
  std::int64_t message;
  std::array<std::int64_t, most_numbers> numbers;
};

/// The messages of a checked graph, by number. Each names its op and line, and has {0} to {3} for the
/// numbers.
class CheckMessages {
 public:
  explicit CheckMessages(const GraphData& checked);
  bool empty() const { return messages_.empty(); }
  std::string text(const Finding&) const;

 private:
  struct Message {
    std::string subject;
    std::string pattern;
  };
  std::vector<Message> messages_;
};

/// For ascending ids that -1 may pad at either end: the place after the last that is not -1, or 0.
Value end_of_ids(const Value& ids);

}  // namespace kerf::dsl
