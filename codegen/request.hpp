// What a plan is specialised for.
#pragma once
#include <vector>

#include "codegen/policy.hpp"
#include "codegen/target.hpp"
#include "dsl/ops/data_checks.hpp"
#include "dsl/symbolic/polynomial.hpp"

namespace kerf::codegen {

struct SizeBounds {
  dsl::Interval range = {};
  /// A size that no profile bounds is planned as a large one.
  std::int64_t typical = std::int64_t{1} << 20;
  /// What is known to divide it.
  std::int64_t multiple = 1;
  /// Whether no profile has said what is typical.
  bool is_guess = true;
};

struct Request {
  /// One for each named size.
  std::vector<SizeBounds> sizes;
  bool tiles_only = false;
  bool small_tiles = false;
  dsl::Checking checking = dsl::Checking::usual;
  /// For tuning: 0 leaves the heuristics alone, and each other number scales the work of a thread.
  int variation = 0;
  /// The order in which a row's floats are combined may then depend on nothing but the row's length.
  bool batch_invariant = false;
  static constexpr int variations = 4;

  const Target* target = &target_for(0);
  /// A family to take wherever it fits, whatever it costs.
  std::string family = {};
  /// For kernels that seldom run, and so should above all compile quickly.
  bool is_stand_in = false;
  /// For those too, and for the kernels that are there because nothing is known of a length.
  bool is_spare = false;

  /// For segments of which no profile speaks.
  bool has_long_segments = false;

  /// By slot.
  std::vector<std::int64_t> typical_sizes() const;
  const Policy& policy() const { return policy_for(small_tiles); }
  /// Whether the typical value of `x` rests on a size of which no profile speaks.
  bool is_guess(const Dim& x) const;
  /// The work for one thread, where the heuristics say `usual`.
  std::int64_t varied(std::int64_t usual) const;

  /// `x`, with the ranges of this profile on its sizes.
  Dim within_profile(const Dim& x) const;
  /// The value of `x` at the typical sizes, or a huge one if that overflows.
  std::int64_t typical(const Dim& x) const;
};

}  // namespace kerf::codegen
