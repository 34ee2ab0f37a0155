// The algebra of sizes and indices.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"
#include "kerf/graph.hpp"

namespace kerf::test {
namespace {

using Point = std::array<std::int64_t, 5>;

/// An expression, and what plain arithmetic gives for it at each of some points.
struct Sampled {
  Dim dim;
  std::vector<std::int64_t> values;
};

std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return (a - ((a % b + b) % b)) / b; }

/// Random expressions of three sizes and two indices, one of which runs up to a size.
class Expressions {
 public:
  explicit Expressions(std::uint64_t seed) : random_(seed) {
    for (int i = 0; i < 24; ++i) {
      const std::int64_t extent = between(1, 12);
      points.push_back(
          {between(0, i < 8 ? 2 : 40), extent, between(4, 9), between(0, 7), between(0, extent - 1)});
    }
  }

  Sampled make(int depth) {
    if (depth == 0) return between(0, 3) == 0 ? constant(between(-9, 16)) : symbol(between(0, 4));
    const Sampled a = make(depth - 1);
    const auto other = [&] { return make(static_cast<int>(between(0, depth - 1))); };
    switch (between(0, 9)) {
      case 0: return combine(a, other(), std::plus());
      case 1: return combine(a, other(), std::minus());
      case 2: return combine(a, make(0), std::multiplies());
      case 3: return combine(combine(a, divisor(), std::multiplies()), other(), std::plus());
      case 4:
        return combine(a, other(), [](const Dim& x, const Dim& y) { return min(x, y); }, std::ranges::min);
      case 5:
        return combine(a, other(), [](const Dim& x, const Dim& y) { return max(x, y); }, std::ranges::max);
      case 6: return combine(a, divisor(), ceil_div, [](auto x, auto y) { return -floor_divide(-x, y); });
      case 7: return combine(a, divisor(), std::divides(), floor_divide);
      default:
        return combine(a, divisor(), std::modulus(),
                       [](auto x, auto y) { return x - y * floor_divide(x, y); });
    }
  }

  std::vector<Point> points;

 private:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }

  Sampled constant(std::int64_t value) const { return {value, std::vector(points.size(), value)}; }

  Sampled symbol(std::size_t slot) const {
    const Dim extent = dsl::size_symbol(1, "M", {.low = 1});
    const std::array symbols{dsl::size_symbol(0, "N"), extent, dsl::size_symbol(2, "K", {4, 9}),
                             dsl::index_symbol(3, "i", 8), dsl::index_symbol(4, "j", extent)};
    Sampled result{symbols.at(slot), {}};
    for (const Point& point : points) result.values.push_back(point.at(slot));
    return result;
  }

  /// Never zero.
  Sampled divisor() {
    constexpr std::array constants{1, 2, 3, 4, 8, 12, 16, -1, -4};
    const Sampled factor = constant(constants.at(between(0, std::ssize(constants) - 1)));
    const std::int64_t kind = between(0, 5);
    return kind < 3   ? factor
           : kind < 5 ? symbol(between(1, 2))
                      : combine(factor, symbol(1), std::multiplies());
  }

  template <class Symbolic, class Plain>
  static Sampled combine(const Sampled& a, const Sampled& b, const Symbolic& symbolic, const Plain& plain) {
    Sampled result{symbolic(a.dim, b.dim), {}};
    for (std::size_t i = 0; i < a.values.size(); ++i)
      result.values.push_back(plain(a.values[i], b.values[i]));
    return result;
  }

  template <class Both>
  static Sampled combine(const Sampled& a, const Sampled& b, const Both& both) {
    return combine(a, b, both, both);
  }

  std::mt19937_64 random_;
};

std::vector<std::int64_t> values_at(const Dim& x, const std::vector<Point>& points) {
  std::vector<std::int64_t> values;
  values.reserve(points.size());
  for (const Point& point : points) {
    values.push_back(dsl::evaluate(
        dsl::substitute(x, [&](const dsl::Atom& atom) { return std::optional<Dim>(point.at(atom.slot)); }),
        {}));
  }
  return values;
}

TEST_CASE("simplified expressions and their bounds agree with plain arithmetic") {
  int proofs = 0;
  for (std::uint64_t seed = 0; seed < 6000; ++seed) {
    Expressions expressions(seed);
    const auto [dim, values] = expressions.make(static_cast<int>(1 + seed % 4));
    INFO("seed ", seed, " gives ", to_string(dim));
    REQUIRE(values_at(dim, expressions.points) == values);
    REQUIRE(values_at(dsl::recombine(dim), expressions.points) == values);

    const auto [least, greatest] = std::ranges::minmax(values);
    REQUIRE(dsl::range_of(dim).low <= least);
    REQUIRE(dsl::range_of(dim).high >= greatest);
    REQUIRE_FALSE(dsl::proves_nonnegative(dim - least - 1));
    REQUIRE_FALSE(dsl::proves_less(dim, greatest));
    proofs += dsl::proves_nonnegative(dim) ? 1 : 0;

    const std::int64_t divisor = dsl::known_divisor(dim);
    REQUIRE(std::ranges::all_of(
        values, [&](std::int64_t value) { return divisor == 0 ? value == 0 : value % divisor == 0; }));
  }
  CHECK(proofs > 2000);
}

TEST_CASE("constant sizes fold, and division rounds down") {
  CHECK((Dim(7) / 2).constant() == 3);
  CHECK((Dim(-7) / 2).constant() == -4);
  CHECK((Dim(-7) % 3).constant() == 2);
  CHECK((Dim(7) % -3).constant() == -2);
  CHECK(ceil_div(7, 2).constant() == 4);
  CHECK((-min(Dim(3), 4) * max(Dim(3), 4)).constant() == -12);
}

TEST_CASE("a quotient that does not fit in 64 bits is refused") {
  Graph graph;
  const Dim n = graph.dim("N");
  const Dim m = graph.dim("M");
  CHECK_THROWS_AS(n * INT64_MIN / -1, GraphError);
  CHECK_THROWS_AS(n * m * INT64_MIN / -m, GraphError);
  CHECK(n * INT64_MIN % -1 == 0);
}

TEST_CASE("named sizes simplify") {
  Graph graph;
  const Dim n = graph.dim("N");
  const Dim m = graph.dim("M");
  CHECK_FALSE(n.constant());
  CHECK(n == graph.dim("N"));
  CHECK(n != m);
  CHECK(n + n == 2 * n);
  CHECK((n + 1) * (m - 1) == m * n + m - n - 1);
  CHECK((n + 3 - n).constant() == 3);
  CHECK((4 * n + 3) / 2 == 2 * n + 1);
  CHECK((4 * n + 3) % 2 == 1);
  CHECK(ceil_div(8 * n, 4) == 2 * n);
  CHECK(min(n, n + m) == n);
  CHECK(max(n, 0) == n);
  CHECK(min(1, min(n, 3)) == min(n, 1));
  CHECK(to_string(Shape{n + 1, 3}) == "[N + 1, 3]");
}

TEST_CASE("flattening undoes unflattening, with named sizes too") {
  const Shape shape{3, dsl::size_symbol(0, "N", {.low = 1}), 4};
  const Dim position = dsl::index_symbol(1, "i", dsl::product(shape));
  CHECK(dsl::flatten(dsl::unflatten(position, shape), shape) == position);
  const Shape indices{dsl::index_symbol(1, "i", shape[0]), dsl::index_symbol(2, "j", shape[1]),
                      dsl::index_symbol(3, "k", shape[2])};
  CHECK(dsl::unflatten(dsl::flatten(indices, shape), shape) == indices);
}

}  // namespace
}  // namespace kerf::test
