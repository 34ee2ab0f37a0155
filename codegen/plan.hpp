// What codegen hands to the runtime: plain data, in terms of numbered slots.
//
// Each run fills one array of 64-bit slots: the named sizes, then the scalars' bits, then each
// buffer's address and strides. Grids, kernel parameters and workspace offsets are Dims over it.
#pragma once
#include <span>
#include <string>
#include <vector>

#include "dsl/ir/origin.hpp"
#include "kerf/dim.hpp"
#include "kerf/dtype.hpp"

namespace kerf::codegen {

inline constexpr std::int64_t vector_bytes = 16;
inline constexpr std::int64_t workspace_alignment = 256;

inline std::int64_t bytes_of(DType type) { return static_cast<std::int64_t>(size_of(type)); }
inline std::int64_t per_vector(DType type) { return vector_bytes / bytes_of(type); }
/// The 32-bit registers that hold a value.
inline std::int64_t words_of(DType type) { return size_of(type) == 8 ? 2 : 1; }

/// `faults` is a `FaultRecord`. The slot after its address holds the tag of the run.
enum class BufferKind : std::uint8_t { input, output, constant, workspace, faults };

struct Buffer {
  BufferKind kind;
  /// Which input, output or constant.
  int index;
  std::string name;
  DType dtype;
  Shape shape;
  /// The slot of its address. Those of its strides follow.
  int slot;
  Dim workspace_offset = 0;
  /// For an input, while kernels are made: whether they write to it.
  bool is_updated = false;

  bool is_callers() const { return kind <= BufferKind::output; }
  bool is_written() const {
    return kind == BufferKind::output || kind == BufferKind::workspace || is_updated;
  }
  /// Whether its rows are whole vectors, so that the fast variant can take any aligned pitch.
  bool allows_pitch() const {
    const std::int64_t width = shape.size() < 2 ? 0 : shape.back().constant().value_or(0);
    return is_callers() && width > 0 && width % per_vector(dtype) == 0;
  }
};

struct Variant {
  std::string source;
  Dim blocks = 0;
  /// Eight bytes each.
  std::vector<Dim> parameters;
};

/// The fast variant needs this buffer dense, or pitched where it allows that, at this alignment in bytes.
struct Requirement {
  int buffer;
  std::int64_t alignment;
};

/// For `explain`.
struct GroupSummary {
  std::string family;
  std::string ops;
  std::string layout;
  std::size_t pieces;
};

struct Kernel {
  std::string name;
  int threads = 0;
  Variant fast;
  /// For any strides and alignment. It combines values in the same order.
  Variant general;
  std::vector<Requirement> requirements;

  std::vector<GroupSummary> groups;
  /// Buffers, in ascending order.
  std::vector<int> reads;
  std::vector<int> writes;
  Dim bytes_read = 0;
  Dim bytes_written = 0;
  /// Why it is not part of the kernel before it.
  std::string boundary;
  /// What the user could do about that, if anything.
  std::string cure = {};
  /// The user's calls that it computes, and those whose data it checks.
  std::vector<dsl::OriginRef> ops = {};
  std::vector<dsl::OriginRef> checked_ops = {};
  /// The one of the plan's alternatives that it belongs to.
  int alternative = 0;
};

struct NormaliserCounts {
  std::size_t ops_normalised = 0;
  std::size_t pairs_cancelled = 0;
  std::size_t selects_merged = 0;
  std::size_t views_moved = 0;
};

/// A set of kernels for some of the sizes.
struct Alternative {
  /// It serves the sizes for which all are nonnegative.
  std::vector<Dim> conditions;
  /// The same in words.
  std::string description;
  Dim workspace_bytes = 0;
};

struct Plan {
  std::vector<Buffer> buffers;
  /// In launch order.
  std::vector<Kernel> kernels;
  /// A run takes the first that serves its sizes. The last serves all.
  std::vector<Alternative> alternatives;
  int slot_count = 0;
  NormaliserCounts counts;
  /// For `explain`: what reading the inputs and writing the outputs takes.
  Dim least_bytes = 0;

  int alternative_for(std::span<const std::int64_t> sizes) const;
  std::int64_t workspace_bytes(std::span<const std::int64_t> sizes) const;
};

}  // namespace kerf::codegen
