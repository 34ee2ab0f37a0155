// Lets pieces with the same expression share their code, and differ in a table.
//
// That keeps compile time flat up to thousands of pieces, and keeps a warp that spans several of them
// from diverging.
#pragma once
#include "codegen/emit/body.hpp"

namespace kerf::codegen {

/// Equal for pieces that differ only in buffers, literals and the numbers in their offsets.
std::string form_of(const Arguments&, const std::vector<BoundStore>&);

class PieceTable {
 public:
  /// The arrays go to `tables`, at namespace scope.
  PieceTable(Arguments& arguments, Code& tables) : arguments_(arguments), tables_(tables) {}

  /// The code for `values[entry]`, where `entry` is code too.
  std::string lookup(const std::vector<Dim>& values, const std::string& entry);

  /// Declares in `code` what differs among pieces of one form, and gives the stores that serve all.
  std::vector<BoundStore> generalise(const std::vector<std::vector<BoundStore>>& pieces,
                                     const std::string& entry, Code& code, Body& body);

 private:
  std::string array(const std::vector<std::int64_t>& values);
  Dim variable(const std::vector<Dim>& values, const std::string& entry, Code& code);
  Source generalise(const std::vector<const Source*>& sources, const std::string& entry, Code& code,
                    Body& body);

  Arguments& arguments_;
  Code& tables_;
  int variables_ = 0;
};

/// Up to this many entries are chosen by comparisons, which need no load.
inline constexpr std::size_t few_entries = 8;

}  // namespace kerf::codegen
