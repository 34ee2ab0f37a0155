// Prints bound expressions and index arithmetic as CUDA, one named temporary for each op.
#pragma once
#include "codegen/emit/arguments.hpp"

namespace kerf::codegen {

/// Numbers that a piece table gives. They are sizes to the algebra, but are printed by name.
inline constexpr int first_table_slot = 1 << 24;

/// The code for this element of each read that is already in registers.
using Fragments = std::unordered_map<const Expr*, std::string>;

/// One printer serves one C++ scope, since it reuses the temporaries that it has declared there.
class Printer {
 public:
  Printer(Arguments& arguments, Code& code, const Fragments* fragments = nullptr)
      : arguments_(arguments), code_(code), fragments_(fragments) {}

  /// Each may add declarations to the code before it returns its own text.
  std::string value(const Expr*);
  std::string index(const Dim&);
  /// Empty if the guard always holds. With `is_branchless`, all of its tests are made.
  std::string condition(const Guard&, bool is_branchless = false);
  /// The code that computes it from its operands, with no variable of its own.
  std::string formula(const Expr&);

 private:
  std::string function(const Expr&);
  std::string atom(const dsl::AtomRef&);
  std::string sum(const Dim&, bool wide);

  Arguments& arguments_;
  Code& code_;
  const Fragments* fragments_;
  std::unordered_map<const Expr*, std::string> names_;
};

std::string literal_text(dsl::Scalar, DType);

}  // namespace kerf::codegen
