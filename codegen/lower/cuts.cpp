#include "codegen/lower/cuts.hpp"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// The sign of an expression changes where one axis reaches `point`.
struct Threshold {
  int axis;
  Dim point;
};

std::vector<Term> index_terms(const Dim& x) {
  std::vector<Term> terms;
  std::ranges::copy_if(terms_of(x), std::back_inserter(terms),
                       [](const Term& term) { return has_index(from_term(term)); });
  return terms;
}

/// Where x turns nonnegative, or stops being so.
std::optional<Threshold> find_threshold(const Dim& x) {
  for (Term term : index_terms(x)) {
    // x and x / scale have the same sign, and dividing drops the axes that are too fine to matter.
    llvm::erase_if(term.factors, [](const AtomRef& atom) { return atom->has_index; });
    term.coefficient = std::abs(term.coefficient);
    const Dim coarse = x / from_term(term);
    const std::vector<Term> left = index_terms(coarse);
    if (left.size() != 1 || left[0].factors.size() != 1 || std::abs(left[0].coefficient) != 1) continue;
    const Atom& atom = *left[0].factors[0];
    const Dim rest = coarse - from_term(left[0]);
    const Dim point = left[0].coefficient > 0 ? -rest : rest + 1;
    if (atom.kind == AtomKind::index) return Threshold{atom.slot, point};
    if (atom.kind == AtomKind::quotient && weight(atom.left) < weight(x))
      return find_threshold(atom.left - point * atom.right);
  }
  return std::nullopt;
}

}  // namespace

OperandRange locate(const Node& cat, const Dim& index) {
  // Each search moves a bound only on a proof, so it is sound even where proofs are not monotone.
  OperandRange range{0, cat.operands.size() - 1};
  for (std::size_t high = range.last; range.first < high;) {
    const std::size_t middle = (range.first + high + 1) / 2;
    if (proves_at_most(cat.dims[middle], index)) {
      range.first = middle;
    } else {
      high = middle - 1;
    }
  }
  for (std::size_t low = range.first; low < range.last;) {
    const std::size_t middle = (low + range.last) / 2;
    if (proves_less(index, cat.dims[middle + 1])) {
      range.last = middle;
    } else {
      low = middle + 1;
    }
  }
  return range;
}

std::optional<Cuts> find_cuts(const Node& cat, const Dim& index, const Shape& box) {
  const auto [first, last] = locate(cat, index);
  std::vector<Threshold> found;
  for (std::size_t operand = first + 1; operand <= last; ++operand) {
    auto threshold = find_threshold(index - cat.dims[operand]);
    if (!threshold || threshold->axis >= std::ssize(box)) continue;
    if (found.empty() || found[0].axis == threshold->axis) found.push_back(*std::move(threshold));
  }
  if (found.empty()) return std::nullopt;
  if (!proves_at_most(found.front().point, found.back().point)) std::ranges::reverse(found);

  Cuts cuts{found[0].axis, {0}};
  const Dim& extent = box[cuts.axis];
  for (const auto& [axis, point] : found) {
    if (point == cuts.points.back() || point == extent) continue;
    if (proves_at_most(cuts.points.back(), point) && proves_at_most(point, extent))
      cuts.points.push_back(point);
  }
  if (cuts.points.size() == 1) return std::nullopt;
  cuts.points.push_back(extent);
  return cuts;
}

}  // namespace kerf::codegen
