// Walks over a polynomial: searching, substituting, evaluating and printing.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

namespace kerf {
namespace dsl {
namespace {

constexpr std::int64_t most_printed_atoms = 200;

Dim apply(AtomKind kind, const Dim& a, const Dim& b) {
  switch (kind) {
    case AtomKind::quotient: return a / b;
    case AtomKind::remainder: return a % b;
    case AtomKind::minimum: return min(a, b);
    default: return max(a, b);
  }
}

class Evaluator {
 public:
  explicit Evaluator(std::span<const std::int64_t> slots) : slots_(slots) {}

  std::int64_t operator()(const Dim& x) {
    std::int64_t total = offset_of(x);
    bool overflow = false;
    for (const Term& term : terms_of(x)) {
      std::int64_t value = term.coefficient;
      for (const AtomRef& atom : term.factors) overflow |= __builtin_mul_overflow(value, of(*atom), &value);
      overflow |= __builtin_add_overflow(total, value, &total);
    }
    if (overflow) throw ArgumentError(fmt::format("the size {} does not fit in 64 bits", to_string(x)));
    return total;
  }

 private:
  std::int64_t of(const Atom& atom) {
    if (atom.kind == AtomKind::size) return slots_[atom.slot];
    ensure(atom.kind != AtomKind::index, "an index has no value on the host");
    if (!atom.is_large()) return compute(atom);
    if (const auto found = large_.find(atom.hash); found != large_.end()) return found->second;
    return large_.emplace(atom.hash, compute(atom)).first->second;
  }

  std::int64_t compute(const Atom& atom) {
    const std::int64_t a = (*this)(atom.left);
    const std::int64_t b = (*this)(atom.right);
    switch (atom.kind) {
      case AtomKind::quotient: return floor_quotient(a, b);
      case AtomKind::remainder: return floor_remainder(a, b);
      case AtomKind::minimum: return std::min(a, b);
      default: return std::max(a, b);
    }
  }

  std::span<const std::int64_t> slots_;
  std::map<std::uint64_t, std::int64_t> large_;
};

void visit_symbols(const Dim& x, bool indices_only, std::set<std::uint64_t>& seen,
                   const std::function<void(const Atom&)>& visit) {
  for (const Term& term : terms_of(x)) {
    for (const AtomRef& atom : term.factors) {
      if (indices_only && !atom->has_index) continue;
      if (atom->is_symbol()) {
        visit(*atom);
      } else if (!atom->is_large() || seen.insert(atom->hash).second) {
        visit_symbols(atom->left, indices_only, seen, visit);
        visit_symbols(atom->right, indices_only, seen, visit);
      }
    }
  }
}

std::string operand_text(const Dim& x) {
  return x.constant() || as_atom(x) ? to_string(x) : "(" + to_string(x) + ")";
}

std::string atom_text(const Atom& atom) {
  if (atom.is_symbol()) return atom.name;
  const bool is_call = atom.kind == AtomKind::minimum || atom.kind == AtomKind::maximum;
  const char* name = atom.kind == AtomKind::minimum ? "min" : "max";
  if (atom.tree_size > most_printed_atoms) return fmt::format("{}(...)", is_call ? name : "");
  if (is_call) return fmt::format("{}({}, {})", name, to_string(atom.left), to_string(atom.right));
  return fmt::format("({} {} {})", operand_text(atom.left), atom.kind == AtomKind::quotient ? '/' : '%',
                     operand_text(atom.right));
}

}  // namespace

void for_each_symbol(const Dim& x, const std::function<void(const Atom&)>& visit) {
  std::set<std::uint64_t> seen;
  visit_symbols(x, false, seen, visit);
}

void for_each_index(const Dim& x, const std::function<void(const Atom&)>& visit) {
  std::set<std::uint64_t> seen;
  visit_symbols(x, true, seen, visit);
}

bool uses_index(const Dim& x, int slot) {
  bool found = false;
  for_each_index(x, [&](const Atom& atom) { found |= atom.slot == slot; });
  return found;
}

std::optional<Dim> Substitution::replaced(const Atom& atom) {
  if (of_ == indices && !atom.has_index) return std::nullopt;
  if (atom.is_symbol()) return replace_(atom);
  if (const auto found = large_.find(atom.hash); found != large_.end()) return found->second;
  const Dim left = (*this)(atom.left);
  const Dim right = (*this)(atom.right);
  // Equality ignores the ranges of sizes, which may be all that has changed.
  const auto is_same = [](const Dim& a, const Dim& b) { return a == b && range_of(a) == range_of(b); };
  std::optional<Dim> result;
  if (!is_same(left, atom.left) || !is_same(right, atom.right)) {
    // A divisor that turns out to be 0 belongs to an empty tensor, where any value will do.
    const bool divides = atom.kind == AtomKind::quotient || atom.kind == AtomKind::remainder;
    result = divides && right == 0 ? Dim(0) : apply(atom.kind, left, right);
  }
  if (atom.is_large()) large_.emplace(atom.hash, result);
  return result;
}

Dim Substitution::operator()(const Dim& x) {
  if (x.constant() || (of_ == indices && !has_index(x))) return x;
  std::vector<Term> terms;
  bool changed = false;
  for (const Term& term : terms_of(x)) {
    Term kept{term.coefficient, {}};
    Dim factor = 1;
    for (const AtomRef& atom : term.factors) {
      if (const auto value = replaced(*atom)) {
        factor = factor * *value;
        changed = true;
      } else {
        kept.factors.push_back(atom);
      }
    }
    if (factor == 1) {
      terms.push_back(std::move(kept));
      continue;
    }
    const Dim value = from_term(kept) * factor;
    terms.insert(terms.end(), terms_of(value).begin(), terms_of(value).end());
    terms.push_back({offset_of(value), {}});
  }
  return changed ? recombine(DimAccess::make(offset_of(x), std::move(terms))) : x;
}

Dim substitute(const Dim& x, const Replacement& replace) { return Substitution(std::cref(replace))(x); }

Dim substitute_indices(const Dim& x, const Replacement& replace) {
  return Substitution(std::cref(replace), Substitution::indices)(x);
}

Dim substitute(const Dim& x, int slot, const Dim& value) {
  return substitute_indices(
      x, [&](const Atom& atom) { return atom.slot == slot ? std::optional(value) : std::nullopt; });
}

std::optional<Linear> linear_in(const Dim& x, const Atom& atom) {
  std::vector<Term> slope;
  std::vector<Term> rest;
  for (const Term& term : terms_of(x)) {
    Term without{term.coefficient, {}};
    std::ranges::copy_if(term.factors, std::back_inserter(without.factors),
                         [&](const AtomRef& factor) { return compare(*factor, atom) != 0; });
    const std::size_t power = term.factors.size() - without.factors.size();
    if (power > 1) return std::nullopt;
    (power == 1 ? slope : rest).push_back(std::move(without));
  }
  return Linear{DimAccess::make(0, std::move(slope)), DimAccess::make(offset_of(x), std::move(rest))};
}

std::optional<Linear> linear_in_index(const Dim& x, int slot) {
  const Atom* symbol = nullptr;
  for_each_index(x, [&](const Atom& atom) {
    if (atom.slot == slot) symbol = &atom;
  });
  if (!symbol) return Linear{0, x};
  auto linear = linear_in(x, *symbol);
  if (linear && (uses_index(linear->slope, slot) || uses_index(linear->rest, slot))) return std::nullopt;
  return linear;
}

std::int64_t evaluate(const Dim& x, std::span<const std::int64_t> slots) {
  return x.constant() ? offset_of(x) : Evaluator(slots)(x);
}

}  // namespace dsl

std::string to_string(const Dim& x) {
  std::string text;
  const auto append = [&](std::int64_t coefficient, std::vector<std::string> factors) {
    const std::string digits = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    if (digits != "1" || factors.empty()) factors.insert(factors.begin(), digits);
    text += text.empty() ? (coefficient < 0 ? "-" : "") : (coefficient < 0 ? " - " : " + ");
    text += join(factors, " * ");
  };
  for (const dsl::Term& term : dsl::terms_of(x)) {
    std::vector<std::string> factors;
    factors.reserve(term.factors.size());
    for (const dsl::AtomRef& atom : term.factors) factors.push_back(dsl::atom_text(*atom));
    append(term.coefficient, std::move(factors));
  }
  if (dsl::offset_of(x) != 0 || text.empty()) append(dsl::offset_of(x), {});
  return text;
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const Dim& size : shape) sizes.push_back(to_string(size));
  return "[" + join(sizes, ", ") + "]";
}

}  // namespace kerf
