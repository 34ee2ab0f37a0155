// Answers "what is this node at these indices?" with a scalar expression.
//
// Views rewrite the indices, and a cat picks its operand at compile time wherever it can. Pulling
// stops with a read at whatever is in memory and at the results of collectives, so its depth is
// bounded by what `choose_materialised` lets through.
#pragma once
#include "codegen/fuse/materialise.hpp"
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

class Puller {
 public:
  Puller(ExprPool& pool, const NodeSet& materialised, NodeSet rough)
      : pool_(pool), materialised_(materialised), rough_(std::move(rough)) {}

  const Expr* pull(const dsl::Node*, const Indices&) const;

  /// The boxes of `node` in each of which all cats have chosen, each with a store to `buffer`.
  /// With `compute`, a materialised node is computed instead of being read.
  std::vector<Piece> pieces(const dsl::Node* node, int buffer, bool compute) const;
  /// The same as one box, in which each element chooses for itself.
  Piece whole_piece(const dsl::Node* node, int buffer, bool compute) const;
  /// The stores of an `overwrite` at its indices.
  Piece scatter_piece(const dsl::Node* node, int buffer) const;
  /// The two pieces of a `place`: its elements, and the filler in the places that none of them reaches.
  std::vector<Piece> pushing_pieces(const dsl::Node*, int buffer) const;

 private:
  ExprPool& pool_;
  const NodeSet& materialised_;
  NodeSet rough_;
};

/// Pulls the identity or combine of a monoid. Parameter i becomes `parameters[i]`.
const Expr* pull_monoid(ExprPool&, const dsl::Node*, const Exprs& parameters = {});

}  // namespace kerf::codegen
