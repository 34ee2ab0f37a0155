// What is decided once indices have their ranges.
#pragma once
#include "codegen/ir/expr.hpp"

namespace kerf::codegen {

/// Interns a function, or what it comes to if it compares indices, or has a condition that is known.
const Expr* folded(ExprPool&, Expr function);

/// The value of an integer that is made of indices and sizes, if its dtype holds that for certain.
std::optional<Dim> as_index(const Expr&);

}  // namespace kerf::codegen
