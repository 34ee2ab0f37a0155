// What one position of a group costs a thread, and the accesses that decide its vectors.
#pragma once
#include "codegen/ir/addressing.hpp"
#include "codegen/schedule/schedule.hpp"

namespace kerf::codegen {

/// Heads are one bit for each slot of a thread.
inline constexpr int max_slots = 64;

int power_at_least(std::int64_t);
int power_at_most(std::int64_t);
constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

class Demand {
 public:
  Demand(const Context&, const Group&);

  int full_width() const;
  int channel_width() const;
  /// Whether the neighbours in some stream belong to neighbouring rows.
  bool crosses_rows() const;
  /// The bytes of the widest element of any stream.
  std::int64_t widest_element() const;
  /// The slots that a thread can hold within about this many registers.
  int slots_within(std::int64_t registers, const Layout&) const;
  /// About how many the slots of this layout take.
  std::int64_t registers(const Layout&) const;
  /// The bytes that a thread reads for one slot.
  std::int64_t bytes_read(const Layout&) const;
  /// The words of the states of all batches, and of the scans from a phase on.
  std::int64_t state(const Layout&) const;
  std::int64_t scan_state(const Layout&, int from_phase = 0) const;

  struct Instructions {
    std::int64_t for_slot = 0;
    std::int64_t for_row = 0;
  };
  /// About how many its pointwise work takes, if each value is computed once. For a family that keeps rows.
  Instructions instructions() const { return instructions_; }

 private:
  std::int64_t words(const Layout&) const;
  std::int64_t bytes_streamed(const Expr*, const Layout&) const;
  std::int64_t words_read(std::span<const Expr* const>, const Layout&) const;

  const Context& context_;
  const Group& group_;
  std::vector<Batch> batches_;
  Addressing fast_;
  Exprs exprs_;
  /// How many of them come before the stages.
  std::size_t early_ = 0;
  /// The reads that both stages and stores need.
  Exprs stored_reads_;
  /// The computed values that a slot holds at once.
  std::int64_t kept_values_ = 0;
  Instructions instructions_;
  std::vector<Access> streams_;
};

}  // namespace kerf::codegen
