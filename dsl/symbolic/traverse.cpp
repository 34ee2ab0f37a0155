// Walks over a polynomial: searching, substituting, evaluating and printing.
#include <fmt/core.h>

#include <algorithm>

#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

namespace kerf {
namespace dsl {
namespace {

Dim apply(AtomKind kind, const Dim& a, const Dim& b) {
  switch (kind) {
    case AtomKind::quotient: return a / b;
    case AtomKind::remainder: return a % b;
    case AtomKind::minimum: return min(a, b);
    default: return max(a, b);
  }
}

std::optional<Dim> substitute_atom(const Atom& atom, const Replacement& replace) {
  if (atom.is_symbol()) return replace(atom);
  const Dim left = substitute(atom.left, replace);
  const Dim right = substitute(atom.right, replace);
  // Equality ignores the ranges of sizes, which may be all that has changed.
  const auto is_same = [](const Dim& a, const Dim& b) { return a == b && range_of(a) == range_of(b); };
  if (is_same(left, atom.left) && is_same(right, atom.right)) return std::nullopt;
  // A divisor that turns out to be 0 belongs to an empty tensor, where any value will do.
  if (atom.kind <= AtomKind::remainder && right == 0) return Dim(0);
  return apply(atom.kind, left, right);
}

std::int64_t evaluate_atom(const Atom& atom, std::span<const std::int64_t> slots) {
  if (atom.kind == AtomKind::size) return slots[atom.slot];
  ensure(atom.kind != AtomKind::index, "an index has no value on the host");
  const std::int64_t a = evaluate(atom.left, slots);
  const std::int64_t b = evaluate(atom.right, slots);
  switch (atom.kind) {
    case AtomKind::quotient: return floor_quotient(a, b);
    case AtomKind::remainder: return floor_remainder(a, b);
    case AtomKind::minimum: return std::min(a, b);
    default: return std::max(a, b);
  }
}

std::string operand_text(const Dim& x) {
  return x.constant() || as_atom(x) ? to_string(x) : "(" + to_string(x) + ")";
}

std::string atom_text(const Atom& atom) {
  switch (atom.kind) {
    case AtomKind::quotient:
      return fmt::format("({} / {})", operand_text(atom.left), operand_text(atom.right));
    case AtomKind::remainder:
      return fmt::format("({} % {})", operand_text(atom.left), operand_text(atom.right));
    case AtomKind::minimum: return fmt::format("min({}, {})", to_string(atom.left), to_string(atom.right));
    case AtomKind::maximum: return fmt::format("max({}, {})", to_string(atom.left), to_string(atom.right));
    default: return atom.name;
  }
}

}  // namespace

void for_each_symbol(const Dim& x, const std::function<void(const Atom&)>& visit) {
  for (const Term& term : terms_of(x)) {
    for (const AtomRef& atom : term.factors) {
      if (atom->is_symbol()) {
        visit(*atom);
      } else {
        for_each_symbol(atom->left, visit);
        for_each_symbol(atom->right, visit);
      }
    }
  }
}

bool uses_index(const Dim& x, int slot) {
  bool found = false;
  for_each_symbol(x, [&](const Atom& atom) { found |= atom.kind == AtomKind::index && atom.slot == slot; });
  return found;
}

Dim substitute(const Dim& x, const Replacement& replace) {
  std::vector<Term> terms;
  bool changed = false;
  for (const Term& term : terms_of(x)) {
    Term kept{term.coefficient, {}};
    Dim replaced = 1;
    for (const AtomRef& atom : term.factors) {
      if (const auto value = substitute_atom(*atom, replace)) {
        replaced = replaced * *value;
        changed = true;
      } else {
        kept.factors.push_back(atom);
      }
    }
    const Dim value = from_term(kept) * replaced;
    terms.insert(terms.end(), terms_of(value).begin(), terms_of(value).end());
    terms.push_back({offset_of(value), {}});
  }
  return changed ? recombine(DimAccess::make(offset_of(x), std::move(terms))) : x;
}

Dim substitute(const Dim& x, int slot, const Dim& value) {
  return substitute(x, [&](const Atom& atom) {
    return atom.kind == AtomKind::index && atom.slot == slot ? std::optional(value) : std::nullopt;
  });
}

std::optional<Linear> linear_in(const Dim& x, const Atom& atom) {
  std::vector<Term> slope;
  std::vector<Term> rest;
  for (Term term : terms_of(x)) {
    const auto power = std::erase_if(term.factors, [&](const AtomRef& f) { return compare(*f, atom) == 0; });
    if (power > 1) return std::nullopt;
    (power == 1 ? slope : rest).push_back(std::move(term));
  }
  return Linear{DimAccess::make(0, std::move(slope)), DimAccess::make(offset_of(x), std::move(rest))};
}

std::optional<Linear> linear_in_index(const Dim& x, int slot) {
  const Atom* symbol = nullptr;
  for_each_symbol(x, [&](const Atom& atom) {
    if (atom.kind == AtomKind::index && atom.slot == slot) symbol = &atom;
  });
  if (!symbol) return Linear{0, x};
  auto linear = linear_in(x, *symbol);
  if (linear && (uses_index(linear->slope, slot) || uses_index(linear->rest, slot))) return std::nullopt;
  return linear;
}

std::int64_t evaluate(const Dim& x, std::span<const std::int64_t> slots) {
  std::int64_t total = offset_of(x);
  bool overflow = false;
  for (const Term& term : terms_of(x)) {
    std::int64_t value = term.coefficient;
    for (const AtomRef& atom : term.factors) {
      overflow |= __builtin_mul_overflow(value, evaluate_atom(*atom, slots), &value);
    }
    overflow |= __builtin_add_overflow(total, value, &total);
  }
  if (overflow) throw ArgumentError(fmt::format("the size {} does not fit in 64 bits", to_string(x)));
  return total;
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
