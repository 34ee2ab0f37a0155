#include "kerf/scans.hpp"

#include <cmath>

#include "dsl/ir/dtype_table.hpp"
#include "dsl/ops/membership.hpp"
#include "dsl/ops/monoid.hpp"
#include "kerf/pointwise.hpp"

namespace kerf {
using namespace dsl;
namespace {

Value builtin_scan(std::string_view name, MonoidKind kind, const Value& x, const Axis& along,
                   const Scan& options, Where where) {
  const Call call(name, where);
  const Value operand = accumulated(x, kind);
  return scan_with({operand}, builtin_monoid(kind, operand.dtype()), along,
                   {options.exclusive, options.reverse, options.init ? Values{*options.init} : Values{}})[0];
}

/// Two maps h -> a * h + b, the earlier applied first.
Values compose_affine(const Values& earlier, const Values& later) {
  return {absorbing_product(later[0], earlier[0]), absorbing_product(later[0], earlier[1]) + later[1]};
}

}  // namespace

Value cumsum(const Value& x, const Axis& along, const Scan& options, Where where) {
  return builtin_scan("cumsum", MonoidKind::sum, x, along, options, where);
}

Value cumprod(const Value& x, const Axis& along, const Scan& options, Where where) {
  return builtin_scan("cumprod", MonoidKind::product, x, along, options, where);
}

Value cummax(const Value& x, const Axis& along, const Scan& options, Where where) {
  return builtin_scan("cummax", MonoidKind::maximum, x, along, options, where);
}

Value cummin(const Value& x, const Axis& along, const Scan& options, Where where) {
  return builtin_scan("cummin", MonoidKind::minimum, x, along, options, where);
}

Value logcumsumexp(const Value& x, const Axis& along, const Scan& options, Where where) {
  const Call call("logcumsumexp", where);
  // The sum is kept as a multiple of the running maximum's exponential. A running logarithm would lose the
  // small terms beside a large one, and with them their gradients.
  const Value real = to_float(x);
  const bool reverse = options.reverse;
  // An element of -inf has no share, even where all before it are -inf too.
  const auto share = [](const Value& value, const Value& top) {
    return exp(apply(Function::excess, {kerf::where(value == -HUGE_VAL, stop_gradient(value), value), top}));
  };
  std::optional<Value> init_top;
  Values init_sum;
  if (options.init) {
    const Value init = convert(*options.init, real.dtype());
    init_top = stop_gradient(init);
    init_sum = {1, share(init, *init_top)};
  }
  const Value top_before = cummax(stop_gradient(real), along, {true, reverse, init_top});
  const Value top = maximum(top_before, stop_gradient(real));
  const Values terms{exp(apply(Function::excess, {top_before, top})), share(real, top)};
  const auto rescale_and_add = [](const Values& earlier, const Values& later) {
    return Values{later[0] * earlier[0], later[0] * earlier[1] + later[1]};
  };
  const Value sums = scan_with(terms, trace({{1, 0}, rescale_and_add}, terms, MonoidKind::linear), along,
                               {options.exclusive, reverse, init_sum})[1];
  const Value base = options.exclusive ? top_before : top;
  return zero_gaps(base + log(with_nan_of(sums, base)), along);
}

Value linear_scan(const Value& a, const Value& b, const Axis& along, const Scan& options, Where where) {
  const Call call("linear_scan", where);
  const DType type = arithmetic_type(promote({a, b}));
  const Values operands = broadcast_all(convert_all({a, b}, is_float(type) ? type : i64));
  return scan_with(
      operands, trace({{1, 0}, compose_affine}, operands, MonoidKind::linear), along,
      {options.exclusive, options.reverse, options.init ? Values{Value(1), *options.init} : Values{}})[1];
}

Values scan(const Values& operands, const Monoid& monoid, const Axis& along, const TupleScan& options,
            Where where) {
  const Call call("scan", where);
  const Values values = for_arithmetic(operands);
  return scan_with(broadcast_all(values), trace(monoid, values), along, options);
}

}  // namespace kerf
