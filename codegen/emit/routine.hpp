// A group as source: a device function of a block number and a shared-memory arena.
#pragma once
#include "codegen/emit/arguments.hpp"
#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

struct Routine {
  /// The inside of a namespace that defines `Shared` and `run(args, shared, block)`.
  std::string source;
  Dim blocks;
  /// The device headers that it needs beside access.cuh.
  std::vector<std::string> headers;
  GroupSummary summary;
  /// As in `Layout`. Empty for a routine that needs few registers.
  std::optional<int> resident_blocks = {};
};

inline constexpr const char* routine_head =
    "KERF_INLINE void run(const Args& args, Shared& shared, u32 block)";

// The jobs that are no groups.
std::vector<Routine> emit_map(Arguments&, const Band&, int threads);
Routine emit_giants(Arguments&, const GiantWalks&);
Routine emit_summary(Arguments&, const Summary&, int threads);
Routine emit_sort_step(Arguments&, const SortStep&);
Routine emit_select_step(Arguments&, const SelectStep&, int threads);

/// The code for the `PackedRows` in this buffer.
std::string packed_rows(Arguments&, int buffer);

/// The code for the address of one of the words that are cleared for this group.
std::string carry_word(Arguments&, const ScheduledGroup&, const Dim& offset);

/// Declares a thread's variable in [0, extent), and gives its symbol.
Dim declare_variable(Code&, int number, const std::string& name, const Dim& extent, const std::string& value);

/// The ops behind these expressions in a few words, for `explain` and comments.
std::string describe_ops(const Exprs& roots);

}  // namespace kerf::codegen
