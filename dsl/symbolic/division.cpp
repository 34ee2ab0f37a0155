#include "dsl/symbolic/division.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/symbolic/bounds.hpp"

namespace kerf {
namespace dsl {
namespace {

/// x = divisor * quotient + remainder, with no claim on the remainder's range.
struct Division {
  Dim quotient;
  Dim remainder;
};

std::optional<Term> divide_term(Term term, const Term& divisor) {
  if (floor_remainder(term.coefficient, divisor.coefficient) != 0) return std::nullopt;
  term.coefficient = floor_quotient(term.coefficient, divisor.coefficient);
  for (const AtomRef& factor : divisor.factors) {
    auto* const found =
        std::ranges::find_if(term.factors, [&](const AtomRef& f) { return compare(*f, *factor) == 0; });
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

Division take_multiples_of_constant(const Dim& x, std::int64_t divisor) {
  std::vector<Term> multiples;
  std::vector<Term> others;
  for (const Term& term : terms_of(x)) {
    if (floor_remainder(term.coefficient, divisor) == 0) {
      multiples.push_back({floor_quotient(term.coefficient, divisor), term.factors});
    } else {
      others.push_back(term);
    }
  }
  return {DimAccess::make(floor_quotient(offset_of(x), divisor), std::move(multiples)),
          DimAccess::make(floor_remainder(offset_of(x), divisor), std::move(others))};
}

/// Moves every whole multiple of the divisor into the quotient.
Division take_multiples(const Dim& x, const Dim& divisor) {
  if (const auto constant = divisor.constant()) return take_multiples_of_constant(x, *constant);
  const Term& leading = terms_of(divisor)[0];
  Division result{0, x};
  for (const Term& term : terms_of(x)) {
    const auto factor = divide_term(term, leading);
    if (!factor) continue;
    const Dim rest = result.remainder - from_term(*factor) * divisor;
    if (terms_of(rest).size() < terms_of(result.remainder).size()) {
      result = {result.quotient + from_term(*factor), rest};
    }
  }
  return result;
}

/// The factors that the divisor shares with some term of x, and that are not the divisor itself.
std::vector<Dim> shared_factors(const Dim& x, const Dim& divisor) {
  std::vector<Dim> factors;
  const std::int64_t content = known_divisor(divisor);
  for (const Term& term : terms_of(x)) {
    Term shared{std::gcd(term.coefficient, content), {}};
    for (const AtomRef& atom : term.factors) {
      const Term larger{shared.coefficient, terms_of(from_term(shared) * from_atom(atom))[0].factors};
      if (atom->range.low >= 0 && take_multiples(divisor, from_term(larger)).remainder == 0) shared = larger;
    }
    const Dim factor = from_term(shared);
    if (factor != 1 && factor != divisor && std::ranges::count(factors, factor) == 0)
      factors.push_back(factor);
  }
  return factors;
}

Dim raw(AtomKind kind, const Dim& x, const Dim& divisor) {
  return from_atom({.kind = kind, .left = x, .right = divisor});
}

/// The quotient or the remainder of an x that holds no whole multiple of the divisor.
Dim divide_reduced(AtomKind kind, const Dim& x, const Dim& divisor) {
  const bool quotient = kind == AtomKind::quotient;
  if (x == 0) return 0;
  if (!proves_nonnegative(divisor)) return raw(kind, x, divisor);
  if (proves_within(x, divisor)) return quotient ? 0 : x;
  if (proves_within(x + divisor, divisor)) return quotient ? -1 : x + divisor;

  // (g * high + low) / (g * d) is high / d when 0 <= low < g.
  for (const Dim& factor : shared_factors(x, divisor)) {
    const auto [high, low] = take_multiples(x, factor);
    if (low != 0 && !proves_within(low, factor)) continue;
    const Dim smaller = take_multiples(divisor, factor).quotient;
    return quotient ? high / smaller : factor * (high % smaller) + low;
  }

  // Nested divisions get one canonical form, which is what lets `recombine` pair them up again.
  const Atom* inner = as_atom(x);
  if (inner && !inner->is_symbol() && proves_nonnegative(inner->right)) {
    if (inner->kind == AtomKind::quotient && quotient) return inner->left / (inner->right * divisor);
    const auto [times, rest] = take_multiples(inner->right, divisor);
    if (inner->kind == AtomKind::remainder && rest == 0) {
      return quotient ? inner->left / divisor % times : inner->left % divisor;
    }
  }
  return raw(kind, x, divisor);
}

void require_nonzero(const Dim& divisor) {
  if (divisor == 0) throw GraphError("a size is divided by zero");
}

std::optional<Dim> recombine_once(const Dim& x) {
  for (const Term& term : terms_of(x)) {
    for (const AtomRef& atom : term.factors) {
      if (atom->kind != AtomKind::remainder || !atom->has_index) continue;
      const auto linear = linear_in(x, *atom);
      if (!linear) continue;
      Dim candidate = linear->rest + linear->slope * (atom->left - atom->right * (atom->left / atom->right));
      if (weight(candidate) < weight(x) &&
          weight(candidate) < weight(linear->rest) + weight(linear->slope * atom->left)) {
        return candidate;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Dim recombine(const Dim& x) {
  Dim result = x;
  while (auto simpler = recombine_once(result)) result = *std::move(simpler);
  return result;
}

Dim flatten(std::span<const Dim> indices, std::span<const Dim> shape) {
  Dim position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    position = recombine(position * shape[axis] + indices[axis]);
  }
  return position;
}

std::vector<Dim> unflatten(const Dim& position, std::span<const Dim> shape) {
  std::vector<Dim> indices(shape.size(), 0);
  if (std::ranges::count(shape, Dim(0)) > 0) return indices;
  // The outermost axis that counts needs no remainder, since the position is in range.
  const auto outermost =
      std::ranges::find_if(shape, [](const Dim& size) { return size != 1; }) - shape.begin();
  Dim rest = position;
  for (auto axis = std::ssize(shape) - 1; axis >= outermost; --axis) {
    indices[axis] = axis == outermost ? rest : rest % shape[axis];
    rest = rest / shape[axis];
  }
  return indices;
}

}  // namespace dsl

Dim operator/(const Dim& x, const Dim& divisor) {
  using namespace dsl;
  require_nonzero(divisor);
  if (divisor == 1 || divisor == -1) return x * divisor;
  if (x.constant() && divisor.constant()) return floor_quotient(offset_of(x), offset_of(divisor));
  const auto [quotient, remainder] = take_multiples(x, divisor);
  return quotient + divide_reduced(AtomKind::quotient, remainder, divisor);
}

Dim operator%(const Dim& x, const Dim& divisor) {
  using namespace dsl;
  require_nonzero(divisor);
  if (x.constant() && divisor.constant()) return floor_remainder(offset_of(x), offset_of(divisor));
  return divide_reduced(AtomKind::remainder, take_multiples(x, divisor).remainder, divisor);
}

Dim ceil_div(const Dim& x, const Dim& divisor) {
  return dsl::proves_nonnegative(divisor) ? (x + divisor - 1) / divisor : -(-x / divisor);
}

}  // namespace kerf
