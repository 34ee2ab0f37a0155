// Matrix products, each as a product and a sum.
#include "importer/ops/arithmetic.hpp"
#include "importer/ops/einsum.hpp"
#include "importer/ops/indices.hpp"
#include "importer/ops/quantisation.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

Value transposed_if(bool wanted, const Value& x) { return wanted && x.rank() > 1 ? transpose(x, -1, -2) : x; }

/// Integers stay exact if the factor is 1.
Value times(double factor, const Value& x) {
  return factor == 1 ? x : factor * (is_float(x.dtype()) ? x : convert(x, f64));
}

Value plain_product(const Site& site) {
  return convert(matrix_product(site, site[0], site[1]), site[0].dtype());
}

Value general_product(const Site& site) {
  const Value a = transposed_if(site.flag("transA"), site[0]);
  const Value b = transposed_if(site.flag("transB"), with_rank(site[1], 2, 2, "second factor"));
  Value y = times(site.real("alpha", 1), matrix_product(site, a, b));
  if (const double beta = site.real("beta", 1); site.has(2) && beta != 0)
    y += times(beta, broadcast_to(widened(site[2]), y.shape()));
  return convert(y, site[0].dtype());
}

/// Each row is multiplied by the matrices that its indices choose.
Value grouped_product(const Site& site) {
  const Value rows = with_rank(site[0], 2, 2, "input");
  const Value weights = transposed_if(site.flag("transB"), with_rank(site[1], 3, 3, "weights"));
  const Value chosen = conform(with_rank(site[2], 2, 2, "group_indices"), 0, rows.size(0));
  const Value groups = wrapped_indices(site, chosen, weights, 0);
  Value y =
      squeeze(matrix_product(site, unsqueeze(unsqueeze(rows, 1), 1), checked_take(weights, groups, 0)), 2);
  if (site.has(3)) y += take(with_shape(site[3], {weights.size(0), weights.size(2)}, "bias"), groups, 0);
  return convert(y, rows.dtype());
}

// The first factor may have a zero point and scale for each row, and the second for each column.
constexpr int by_row = -2;
constexpr int by_column = -1;

Value integer_product(const Site& site) {
  return matrix_product(site, less_zero_point(site, 0, 2, by_row), less_zero_point(site, 1, 3, by_column));
}

Value quantised_product(const Site& site) {
  const Value sums =
      matrix_product(site, less_zero_point(site, 0, 2, by_row), less_zero_point(site, 3, 5, by_column));
  const auto scale = [&](std::size_t i, int axis) { return spread_along(widened(site[i]), sums, axis); };
  return quantise(sums * (scale(1, by_row) * scale(4, by_column) / scale(6, by_row)),
                  spread_along(site[7], sums, by_row));
}

}  // namespace

Operators product_operators() {
  using namespace slots;
  return {
      {"Einsum", 12, {number, more}, {"equation"}, one<einsum>},
      {"Gemm", 7, {number, same, maybe(same)}, {"alpha", "beta", "transA", "transB"}, one<general_product>},
      {"GroupedMatMul", 29, {real, same, indices, maybe(same)}, {"transB"}, one<grouped_product>},
      {"MatMul", 1, {number, same}, {}, one<plain_product>},
      {"MatMulInteger", 10, {integer, integer, maybe(integer), maybe(integer)}, {}, one<integer_product>},
      {"QLinearMatMul",
       10,
       {integer, real, integer, integer, real, integer, real, integer},
       {},
       one<quantised_product>},
  };
}

}  // namespace kerf::importer
