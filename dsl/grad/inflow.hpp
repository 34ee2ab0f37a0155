// Sums all that flows back to one node.
#pragma once
#include "dsl/grad/cotangent.hpp"

namespace kerf::dsl {

/// The cotangent of a range of one axis.
struct Patch {
  int axis;
  Dim start;
  Cotangent cotangent;
  Dim end() const { return start + cotangent.value.size(axis); }
};

/// What `g` gives to the operand of a select or a forward slice. Nothing for any other node.
std::optional<Patch> patch_for(const Node&, const Cotangent& g);

/// Patches are kept apart until the end, so that the gradient of a split is one cat and not a sum of padded
/// tensors.
class Inflow {
 public:
  void add(const Cotangent&);
  void add(Patch patch) { patches_.push_back(std::move(patch)); }
  std::optional<Cotangent> total(const Node&);

 private:
  Cotangent join_disjoint(const Node&);

  std::optional<Cotangent> whole_;
  std::vector<Patch> patches_;
};

}  // namespace kerf::dsl
