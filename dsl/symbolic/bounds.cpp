#include "dsl/symbolic/bounds.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "dsl/symbolic/division.hpp"

namespace kerf {
namespace dsl {
namespace {

constexpr std::int64_t unbounded = Interval::unbounded;

bool is_infinite(std::int64_t x) { return x == unbounded || x <= -unbounded; }

std::int64_t multiply_bounds(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || is_infinite(result)) {
    return (a < 0) == (b < 0) ? unbounded : -unbounded;
  }
  return result;
}

/// `outward` is the infinity that makes the bound weaker.
std::int64_t add_bounds(std::int64_t a, std::int64_t b, std::int64_t outward) {
  std::int64_t sum = 0;
  return is_infinite(a) || is_infinite(b) || __builtin_add_overflow(a, b, &sum) ? outward : sum;
}

Interval multiply(Interval a, Interval b) {
  const auto [low, high] = std::minmax({multiply_bounds(a.low, b.low), multiply_bounds(a.low, b.high),
                                        multiply_bounds(a.high, b.low), multiply_bounds(a.high, b.high)});
  return {low, high};
}

Interval quotient_range(Interval x, Interval divisor) {
  if (divisor.low < 0) return {-unbounded, unbounded};
  const auto divide = [](std::int64_t a, std::int64_t b) {
    return is_infinite(a) ? a : floor_quotient(a, std::max<std::int64_t>(b, 1));
  };
  Interval range{divide(x.low, x.low < 0 ? divisor.low : divisor.high),
                 divide(x.high, x.high < 0 ? divisor.high : divisor.low)};
  if (divisor.low == 0) range = {std::min<std::int64_t>(range.low, 0), std::max<std::int64_t>(range.high, 0)};
  return range;
}

std::int64_t last_below(std::int64_t extent) {
  return extent == unbounded ? extent : std::max<std::int64_t>(extent, 1) - 1;
}

/// Proves x >= 0 by replacing one atom at a time with the bound that makes x least.
class Prover {
 public:
  bool nonnegative(const Dim& x) {
    const Interval range = range_of(x);
    if (range.low >= 0) return true;
    if (range.high < 0 || --steps_left_ < 0) return false;
    const Atom* atom = outermost_atom(x);
    const auto linear = atom ? linear_in(x, *atom) : std::nullopt;
    if (!linear) return false;
    if (nonnegative(linear->slope)) return holds_at_least(*atom, *linear);
    return nonnegative(-linear->slope) && holds_at_most(*atom, *linear);
  }

 private:
  /// Atoms go before those that their bounds mention: indices before sizes, large before small.
  static const Atom* outermost_atom(const Dim& x) {
    const auto rank = [](const Atom& a) { return std::tuple(a.has_index, a.tree_size, a.height); };
    const Atom* best = nullptr;
    for (const Term& term : terms_of(x)) {
      for (const AtomRef& atom : term.factors) {
        if (atom->kind == AtomKind::size) continue;
        if (!best || rank(*atom) > rank(*best)) best = atom.get();
      }
    }
    return best;
  }

  bool holds_at(const Dim& bound, const Linear& x) { return nonnegative(x.slope * bound + x.rest); }

  bool holds_at_least(const Atom& atom, const Linear& x) {
    switch (atom.kind) {
      case AtomKind::minimum: return holds_at(atom.left, x) && holds_at(atom.right, x);
      case AtomKind::maximum: return holds_at(atom.left, x) || holds_at(atom.right, x);
      case AtomKind::quotient:
        if (!nonnegative(atom.right)) return false;
        if (x.slope == 1) return nonnegative(atom.left + atom.right * x.rest);
        return (nonnegative(atom.left) && holds_at(0, x)) ||
               nonnegative(x.slope * (atom.left - atom.right + 1) + atom.right * x.rest);
      default: return atom.range.low >= 0 && holds_at(0, x);
    }
  }

  bool holds_at_most(const Atom& atom, const Linear& x) {
    switch (atom.kind) {
      case AtomKind::minimum: return holds_at(atom.left, x) || holds_at(atom.right, x);
      case AtomKind::maximum: return holds_at(atom.left, x) && holds_at(atom.right, x);
      case AtomKind::index: return holds_at(atom.right - 1, x);
      case AtomKind::remainder:
        // A remainder is 0 where its divisor is, which no bound below the divisor covers. Index arithmetic is
        // exempt: it divides only by extents, so there a divisor of 0 means that no element exists.
        return nonnegative(atom.has_index ? atom.right : atom.right - 1) &&
               (holds_at(atom.right - 1, x) || (nonnegative(atom.left) && holds_at(atom.left, x)));
      default:
        if (!nonnegative(atom.right)) return false;
        if (x.slope == -1) return nonnegative(atom.right * (x.rest + 1) - 1 - atom.left);
        if (atom.range.high != unbounded && holds_at(atom.range.high, x)) return true;
        return nonnegative(x.slope * atom.left + atom.right * x.rest) || holds_below_quotient(atom, x);
    }
  }

  /// For x = rest - k * q: finds the greatest q that keeps x nonnegative, and proves q no greater.
  bool holds_below_quotient(const Atom& quotient, const Linear& x) {
    if (has_index(x.slope) || !quotient.has_index) return false;
    const Dim limit = (product_bound(quotient.left) + 1) / quotient.right - 1;
    return !has_index(limit) && nonnegative(quotient.right * (limit + 1) - 1 - quotient.left) &&
           holds_at(limit, x);
  }

  /// A guess at the greatest value of x. The caller proves whatever it takes from it.
  static Dim product_bound(const Dim& x) {
    return substitute_indices(x, [](const Atom& atom) { return atom.right - 1; });
  }

  int steps_left_ = 64;
};

/// Looks through an extremum of this kind that is only there for a bound that `other` already gives, so that
/// clamping twice does not nest.
Dim without_inner_bound(AtomKind kind, const Dim& x, const Dim& other) {
  const Atom* atom = as_atom(x - offset_of(x));
  if (!atom || atom->kind != kind) return x;
  const Dim left = atom->left + offset_of(x);
  const Dim right = atom->right + offset_of(x);
  const auto is_idle = [&](const Dim& bound) {
    return kind == AtomKind::maximum ? proves_at_most(bound, other) : proves_at_most(other, bound);
  };
  return is_idle(right) ? left : is_idle(left) ? right : x;
}

/// The form is the same for either order of the operands, so a size that is saved and loaded keeps it.
Dim extremum(AtomKind kind, const Dim& a, const Dim& b) {
  for (const auto& [x, other] : {std::tie(a, b), std::tie(b, a)}) {
    if (const Dim simpler = without_inner_bound(kind, x, other); simpler != x)
      return kind == AtomKind::minimum ? min(simpler, other) : max(simpler, other);
  }
  const bool swap = a.constant() || (!b.constant() && hash(b) < hash(a));
  return from_atom({.kind = kind, .left = swap ? b : a, .right = swap ? a : b});
}

}  // namespace

Interval range_of(const Atom& atom) {
  if (atom.kind == AtomKind::size) return atom.range;
  const Interval a = range_of(atom.left);
  const Interval b = range_of(atom.right);
  switch (atom.kind) {
    case AtomKind::index: return {0, last_below(b.high)};
    case AtomKind::quotient:
      return quotient_range(a,
                            {proves_nonnegative(atom.right) ? std::max<std::int64_t>(b.low, 0) : -1, b.high});
    case AtomKind::remainder:
      if (!proves_nonnegative(atom.right)) return {-unbounded, unbounded};
      return {0, a.low >= 0 ? std::min(a.high, last_below(b.high)) : last_below(b.high)};
    case AtomKind::minimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    default: return {std::max(a.low, b.low), std::max(a.high, b.high)};
  }
}

Interval range_of(const Dim& x) {
  Interval total{offset_of(x), offset_of(x)};
  for (const Term& term : terms_of(x)) {
    Interval range{term.coefficient, term.coefficient};
    for (const AtomRef& atom : term.factors) range = multiply(range, atom->range);
    total = {add_bounds(total.low, range.low, -unbounded), add_bounds(total.high, range.high, unbounded)};
  }
  return total;
}

bool proves_nonnegative(const Dim& x) {
  try {
    return Prover().nonnegative(x);
  } catch (const GraphError&) {
    return false;  // a bound overflowed
  }
}

std::int64_t known_divisor(const Dim& x) {
  std::int64_t divisor = std::abs(offset_of(x));
  for (const Term& term : terms_of(x)) divisor = std::gcd(divisor, term.coefficient);
  return divisor;
}

}  // namespace dsl

Dim min(const Dim& a, const Dim& b) {
  if (a == to_end || b == to_end) return a == to_end ? b : a;
  if (dsl::proves_at_most(a, b)) return a;
  if (dsl::proves_at_most(b, a)) return b;
  return dsl::extremum(dsl::AtomKind::minimum, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if (dsl::proves_at_most(a, b)) return b;
  if (dsl::proves_at_most(b, a)) return a;
  return dsl::extremum(dsl::AtomKind::maximum, a, b);
}

}  // namespace kerf
