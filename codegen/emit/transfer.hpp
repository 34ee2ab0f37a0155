// How one run of a read or store moves between memory and registers.
#pragma once
#include "codegen/emit/binder.hpp"

namespace kerf::codegen {

/// Vectors that a thread tries first, where it cannot be proved that they are whole, aligned or dense.
struct Attempt {
  /// The loop whose elements they hold.
  Loop along;
  int count;
  std::int64_t width;
  Dim offset;
  Dim first_register;
  /// Holds if all of the elements exist, and are neighbours.
  Guard guard = {};
  /// Holds if any of them may exist.
  Guard guard_of_any = {};
  bool tests_alignment = false;
  /// Whether no element exists if the guard fails.
  bool is_certain = false;
  /// A load may also take every second, third or fourth element of its vectors, from `phase` on.
  std::int64_t spacing = 1;
  std::int64_t phase = 0;
};

/// A run that takes its elements from a few dense stretches in turn, as a pixel does from the planes of an
/// image.
struct Strands {
  /// Where each starts.
  std::vector<Dim> offsets;
  std::int64_t width;
};

struct Transfer {
  /// The loops that remain around each call, and the number of neighbours that a call moves.
  Loops around;
  int count = 1;
  std::int64_t width = 1;
  Dim first_register = 0;
  /// For each source.
  std::vector<Dim> offsets = {};
  Guard guard = {};
  std::optional<Attempt> attempt = {};
  std::optional<Strands> strands = {};
};

/// The widest accesses that are right for certain. `buffers` has those that each source may point to.
Transfer plan_transfer(Arguments&, const std::vector<Source>&, const std::vector<std::vector<int>>& buffers,
                       Guard, const Loops&);

/// Nothing if vectors would be no wider than those of `certain`, or would seldom be possible.
std::optional<Attempt> plan_attempt(Arguments&, const Transfer& certain, const std::vector<int>& buffers,
                                    bool expects_alignment);

/// Nothing unless `certain` moves single elements, and the strands are vectors for certain.
std::optional<Strands> plan_strands(Arguments&, const Transfer& certain, const std::vector<int>& buffers);

}  // namespace kerf::codegen
