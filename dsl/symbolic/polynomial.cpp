#include "dsl/symbolic/polynomial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dsl/symbolic/bounds.hpp"
#include "support/hash.hpp"

namespace kerf {
namespace dsl {
namespace {

std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw GraphError("a size does not fit in 64 bits");
  return sum;
}

std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) throw GraphError("a size does not fit in 64 bits");
  return result;
}

template <class T>
int order(const T& a, const T& b) {
  return a < b ? -1 : b < a ? 1 : 0;
}

int compare_factors(const Term& a, const Term& b) {
  if (const int by_degree = order(b.factors.size(), a.factors.size())) return by_degree;
  for (std::size_t i = 0; i < a.factors.size(); ++i) {
    if (const int by_atom = compare(*a.factors[i], *b.factors[i])) return by_atom;
  }
  return 0;
}

int compare_sums(const Dim& a, const Dim& b) {
  const auto left = terms_of(a);
  const auto right = terms_of(b);
  if (const int by_offset = order(offset_of(a), offset_of(b))) return by_offset;
  if (const int by_length = order(left.size(), right.size())) return by_length;
  if (left.data() == right.data()) return 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (const int by_coefficient = order(left[i].coefficient, right[i].coefficient)) return by_coefficient;
    if (const int by_factors = compare_factors(left[i], right[i])) return by_factors;
  }
  return 0;
}

void append_scaled(std::vector<Term>& terms, const Dim& x, std::int64_t scale) {
  for (const Term& term : terms_of(x)) {
    terms.push_back({checked_multiply(term.coefficient, scale), term.factors});
  }
}

void add_to_tree(Atom& parent, const Dim& operand) {
  for (const Term& term : terms_of(operand)) {
    for (const AtomRef& atom : term.factors) {
      parent.tree_size = std::min<std::int64_t>(parent.tree_size + atom->tree_size, std::int64_t{1} << 60);
      parent.height = std::max(parent.height, atom->height + 1);
    }
  }
}

Dim add_scaled(const Dim& a, const Dim& b, std::int64_t scale) {
  const std::int64_t offset = checked_add(offset_of(a), checked_multiply(offset_of(b), scale));
  if (b.constant()) return DimAccess::with_offset(a, offset);
  if (a.constant() && scale == 1) return DimAccess::with_offset(b, offset);
  std::vector<Term> terms;
  terms.reserve(terms_of(a).size() + terms_of(b).size());
  terms.assign(terms_of(a).begin(), terms_of(a).end());
  append_scaled(terms, b, scale);
  return DimAccess::make(offset, std::move(terms));
}

}  // namespace

Dim DimAccess::make(std::int64_t offset, std::vector<Term> terms) {
  Dim result = offset;
  if (terms.empty()) return result;
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  // Each term is added to the first that has its factors, and then dropped.
  for (Term* first = nullptr; Term& term : terms) {
    if (term.factors.empty()) {
      result.offset_ = checked_add(result.offset_, std::exchange(term.coefficient, 0));
    } else if (first && compare_factors(*first, term) == 0) {
      first->coefficient = checked_add(first->coefficient, std::exchange(term.coefficient, 0));
    } else {
      first = &term;
    }
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  if (!terms.empty()) result.terms_ = std::make_shared<const std::vector<Term>>(std::move(terms));
  return result;
}

Dim size_symbol(int slot, std::string name, Interval range) {
  return from_atom({.kind = AtomKind::size, .slot = slot, .name = std::move(name), .range = range});
}

Dim index_symbol(int slot, std::string name, const Dim& extent) {
  if (extent == 1) return 0;
  return from_atom({.kind = AtomKind::index, .slot = slot, .name = std::move(name), .right = extent});
}

Dim from_atom(Atom atom) {
  atom.range = range_of(atom);
  atom.hash = mix(mix(mix(static_cast<int>(atom.kind), atom.slot), hash(atom.left)), hash(atom.right));
  atom.has_index = atom.kind == AtomKind::index || has_index(atom.left) || has_index(atom.right);
  if (!atom.is_symbol()) {
    atom.weight =
        atom.has_index ? std::min<std::int64_t>(1 + weight(atom.left) + weight(atom.right), 1 << 30) : 1;
    atom.tree_size = atom.height = 1;
    add_to_tree(atom, atom.left);
    add_to_tree(atom, atom.right);
  }
  return from_atom(std::make_shared<const Atom>(std::move(atom)));
}

Dim from_atom(const AtomRef& atom) { return from_term({1, {atom}}); }

Dim from_term(const Term& term) { return DimAccess::make(0, {term}); }

const Atom* as_atom(const Dim& x) {
  const auto terms = terms_of(x);
  const bool alone = offset_of(x) == 0 && terms.size() == 1 && terms[0].coefficient == 1;
  return alone && terms[0].factors.size() == 1 ? terms[0].factors[0].get() : nullptr;
}

int compare(const Atom& a, const Atom& b) {
  if (&a == &b) return 0;
  if (const int by_kind = order(a.kind, b.kind)) return by_kind;
  if (const int by_slot = order(a.slot, b.slot)) return by_slot;
  if (const int by_hash = order(a.hash, b.hash)) return by_hash;
  if (a.is_large() && b.is_large()) return 0;
  if (const int by_name = a.name.compare(b.name)) return by_name;
  if (const int by_left = compare_sums(a.left, b.left)) return by_left;
  return compare_sums(a.right, b.right);
}

std::uint64_t hash(const Dim& x) {
  std::uint64_t result = offset_of(x);
  for (const Term& term : terms_of(x)) {
    result = mix(result, term.coefficient);
    for (const AtomRef& atom : term.factors) result = mix(result, atom->hash);
  }
  return result;
}

std::int64_t weight(const Dim& x) {
  std::int64_t total = 0;
  for (const Term& term : terms_of(x)) {
    for (const AtomRef& atom : term.factors) total += atom->weight;
  }
  return total;
}

bool has_index(const Dim& x) {
  return std::ranges::any_of(terms_of(x), [](const Term& term) {
    return std::ranges::any_of(term.factors, [](const AtomRef& atom) { return atom->has_index; });
  });
}

Dim product(std::span<const Dim> factors) {
  Dim result = 1;
  for (const Dim& factor : factors) result = result * factor;
  return result;
}

void check_weight(std::int64_t symbols) {
  if (symbols > max_size_weight)
    throw Error(fmt::format("a size has more than {} symbols when multiplied out", max_size_weight));
}

Dim bounded_product(std::span<const Dim> factors) {
  constexpr std::size_t most_factors = 256;
  if (factors.size() > most_factors)
    throw Error(fmt::format("a size has more than {} factors", most_factors));
  const auto term_count = [](const Dim& x) { return std::ssize(terms_of(x)) + (offset_of(x) != 0 ? 1 : 0); };
  Dim result = 1;
  for (const Dim& factor : factors) {
    check_weight(weight(result) * term_count(factor) + weight(factor) * term_count(result));
    result = result * factor;
  }
  return result;
}

Dim sum_of(std::span<const Dim> parts) {
  std::vector<Term> terms;
  for (const Dim& part : parts) {
    terms.insert(terms.end(), terms_of(part).begin(), terms_of(part).end());
    terms.push_back({offset_of(part), {}});
  }
  return DimAccess::make(0, std::move(terms));
}

}  // namespace dsl

Dim operator+(const Dim& a, const Dim& b) { return dsl::add_scaled(a, b, 1); }
Dim operator-(const Dim& a, const Dim& b) { return dsl::add_scaled(a, b, -1); }
Dim operator-(const Dim& x) { return dsl::add_scaled(0, x, -1); }
bool operator==(const Dim& a, const Dim& b) { return dsl::compare_sums(a, b) == 0; }

Dim operator*(const Dim& a, const Dim& b) {
  using namespace dsl;
  if (a.constant() == 1) return b;
  if (b.constant() == 1) return a;
  std::vector<Term> terms;
  terms.reserve((terms_of(a).size() + 1) * (terms_of(b).size() + 1) - 1);
  if (offset_of(b) != 0) append_scaled(terms, a, offset_of(b));
  if (offset_of(a) != 0) append_scaled(terms, b, offset_of(a));
  for (const Term& left : terms_of(a)) {
    for (const Term& right : terms_of(b)) {
      Term& term = terms.emplace_back(Term{checked_multiply(left.coefficient, right.coefficient), {}});
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors),
                         [](const AtomRef& x, const AtomRef& y) { return compare(*x, *y) < 0; });
    }
  }
  return DimAccess::make(checked_multiply(offset_of(a), offset_of(b)), std::move(terms));
}

}  // namespace kerf
