#include "harness/axis_ops.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::test {
namespace {

using Result = AxisOp::Result;
using ScanFunction = Value (*)(const Value&, const Axis&, const Scan&, Where);
using ReduceFunction = Value (*)(const Value&, const Axis&, Reduce, Where);

/// A monoid as the library names it, and on the host.
struct Operation {
  std::string name;
  std::vector<Range> operands;
  std::vector<DType> result_types;
  Reals identity;
  std::function<Reals(const Reals& earlier, const Reals& later)> combine;
  std::function<Values(const Values&, const Axis&, const TupleScan&)> scan;
  std::function<Values(const Values&, const Axis&, Reduce)> reduce = {};
};

Reals column(const Lines& lines, std::size_t i) {
  Reals tuple;
  for (const Reals& line : lines) tuple.push_back(line[i]);
  return tuple;
}

Scan scan_options(const TupleScan& options) {
  return {options.exclusive, options.reverse,
          options.init.empty() ? std::nullopt : std::optional(options.init.back())};
}

Operation built_in(std::string name, Range range, DType result, double identity,
                   double (*combine)(double, double), ScanFunction scan, ReduceFunction reduce) {
  return {std::move(name),
          {range},
          {result},
          {identity},
          [=](const Reals& a, const Reals& b) { return Reals{combine(a[0], b[0])}; },
          [=](const Values& x, const Axis& axis, const TupleScan& options) {
            return Values{scan(x[0], axis, scan_options(options), Where::here())};
          },
          [=](const Values& x, const Axis& axis, Reduce options) {
            return Values{reduce(x[0], axis, options, Where::here())};
          }};
}

Operation user_defined(Operation op, const Monoid& monoid) {
  op.scan = [=](const Values& x, const Axis& axis, const TupleScan& options) {
    return scan(x, monoid, axis, options);
  };
  op.reduce = [=](const Values& x, const Axis& axis, Reduce options) {
    return reduce(x, monoid, axis, options);
  };
  return op;
}

/// Maps h -> a * h + b modulo a prime: exact, not commutative, and no element is ever forgotten.
Operation modular_maps() {
  constexpr int prime = 251;
  const auto on_host = [](const Reals& f, const Reals& g) {
    return Reals{std::fmod(f[0] * g[0], prime), std::fmod(g[0] * f[1] + g[1], prime)};
  };
  const auto traced = [](const Values& f, const Values& g) {
    return Values{f[0] * g[0] % prime, (g[0] * f[1] + g[1]) % prime};
  };
  return user_defined({"maps", {{i32, 1, prime - 1}, {i32, 0, prime - 1}}, {i32, i32}, {1, 0}, on_host, {}},
                      {{1, 0}, traced});
}

/// A total and the latest tag that is not 0: a tuple of two widths.
Operation tagged_total(DType real) {
  const auto on_host = [](const Reals& a, const Reals& b) {
    return Reals{a[0] + b[0], b[1] != 0 ? b[1] : a[1]};
  };
  const auto traced = [](const Values& a, const Values& b) {
    return Values{a[0] + b[0], where(b[1] != 0, b[1], a[1])};
  };
  return user_defined({"tagged", {{real, -0.1, 0.1}, {i64, -1, 1}}, {real, i64}, {0, 0}, on_host, {}},
                      {{0, 0}, traced});
}

/// Its one result is the last part of the state.
Operation linear(DType real) {
  return {"linear",
          {{real, 0.99, 1.005}, {real, -0.1, 0.1}},
          {real},
          {1, 0},
          [](const Reals& f, const Reals& g) { return Reals{f[0] * g[0], g[0] * f[1] + g[1]}; },
          [](const Values& x, const Axis& axis, const TupleScan& options) {
            return Values{linear_scan(x[0], x[1], axis, scan_options(options))};
          }};
}

double log_add_exp(double a, double b) {
  return a == -inf ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// Holds the dtype's least and greatest value, or those of a float.
Range limits_of(DType type) {
  if (is_float(type)) return {type, -inf, inf};
  if (type == boolean || type == u8) return {type, 0, type == u8 ? 255.0 : 1.0};
  const double half = std::ldexp(1, static_cast<int>(8 * size_of(type)) - 1);
  return {type, -half, half - 1};
}

Range wide_range(DType type) {
  return {type, std::max(limits_of(type).low, -100.0), std::min(limits_of(type).high, 100.0)};
}

std::vector<Operation> operations(DType type) {
  const bool is_real = is_float(type);
  const DType total = is_real ? type : i64;
  const Range limits = limits_of(type);
  const Range factors = is_real ? Range{type, 0.98, 1.02} : Range{type, std::max(limits.low, -1.0), 1};
  std::vector<Operation> all{
      built_in(
          "sum", is_real ? Range{type, -0.1, 0.1} : wide_range(type), total, 0,
          [](double a, double b) { return a + b; }, cumsum, sum),
      built_in(
          "prod", factors, total, 1, [](double a, double b) { return a * b; }, cumprod, prod),
      built_in(
          "max", wide_range(type), type, limits.low, [](double a, double b) { return std::max(a, b); },
          cummax, amax),
      built_in(
          "min", wide_range(type), type, limits.high, [](double a, double b) { return std::min(a, b); },
          cummin, amin)};
  if (!is_real) return all;
  all.insert(all.end(),
             {built_in("logsumexp", {type, -3, 3}, type, -inf, log_add_exp, logcumsumexp, logsumexp),
              linear(type), modular_maps(), tagged_total(type)});
  return all;
}

AxisOp scan_of(const Operation& op, std::size_t mode) {
  const bool exclusive = (mode & 1) != 0;
  const bool reverse = (mode & 2) != 0;
  const bool has_init = (mode & 4) != 0;
  const auto build = [=](const Values& x, const Axis& axis, const Values& init) {
    return op.scan(x, axis, {exclusive, reverse, init});
  };
  const auto loop = [=](const Lines& x, const Reals& init) {
    const std::size_t length = x[0].size();
    Lines results(op.result_types.size(), Reals(length));
    Reals state = has_init ? init : op.identity;
    for (std::size_t step = 0; step < length; ++step) {
      const std::size_t i = reverse ? length - 1 - step : step;
      const Reals next = op.combine(state, column(x, i));
      for (std::size_t k = 0; k < results.size(); ++k)
        results[k][i] = (exclusive ? state : next)[state.size() - results.size() + k];
      state = next;
    }
    return results;
  };
  const std::string name = op.name + " scan" + (exclusive ? " exclusive" : "") + (reverse ? " reverse" : "") +
                           (has_init ? " init" : "");
  return {name, op.operands, op.result_types, build, loop, Result::per_element, has_init};
}

AxisOp reduction_of(const Operation& op, bool keep) {
  const auto build = [=](const Values& x, const Axis& axis, const Values&) {
    return op.reduce(x, axis, {keep});
  };
  const auto loop = [=](const Lines& x, const Reals&) {
    Reals state = op.identity;
    for (std::size_t i = 0; i < x[0].size(); ++i) state = op.combine(state, column(x, i));
    Lines results;
    for (const double part : state) results.push_back({part});
    return results;
  };
  return {op.name + (keep ? " kept" : ""),       op.operands, op.result_types, build, loop,
          keep ? Result::kept : Result::per_line};
}

template <class Build, class Loop>
AxisOp unary(std::string name, Range range, DType type, Result result, const Build& build, const Loop& loop) {
  return {std::move(name),
          {range},
          {type},
          [=](const Values& x, const Axis& axis, const Values&) { return Values{build(x[0], axis)}; },
          [=](const Lines& x, const Reals&) { return Lines{loop(x[0])}; },
          result};
}

template <class Function>
Reals each(Reals x, const Function& function) {
  std::ranges::transform(x, x.begin(), function);
  return x;
}

double mean_of(const Reals& x) {
  return std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());
}

double index_in(const Reals& x, Reals::const_iterator place) {
  return x.empty() ? -1 : static_cast<double>(place - x.begin());
}

Reals log_softmax_of(const Reals& x) {
  const double total = std::accumulate(x.begin(), x.end(), -inf, log_add_exp);
  return each(x, [&](double value) { return value - total; });
}

Reals rms_norm_of(const Reals& x, double epsilon) {
  const double size = std::sqrt(mean_of(each(x, [](double value) { return value * value; })) + epsilon);
  return each(x, [&](double value) { return value / size; });
}

}  // namespace

AxisOps every_scan(DType type) {
  AxisOps ops;
  for (const Operation& op : operations(type)) {
    for (std::size_t mode = 0; mode < 8; ++mode) ops.push_back(scan_of(op, mode));
  }
  return ops;
}

AxisOps some_scans(int turn, bool with_init, DType type) {
  AxisOps ops;
  for (const Operation& op : operations(type))
    ops.push_back(scan_of(op, (turn + ops.size()) % (with_init ? 8 : 4)));
  return ops;
}

AxisOps every_reduction(DType type) {
  AxisOps ops;
  for (const bool keep : {false, true}) {
    for (const Operation& op : operations(type)) {
      if (op.reduce) ops.push_back(reduction_of(op, keep));
    }
    const auto add = [&](const std::string& name, Range range, DType result_type, ReduceFunction function,
                         double (*loop)(const Reals&)) {
      ops.push_back(unary(
          name + (keep ? " kept" : ""), range, result_type, keep ? Result::kept : Result::per_line,
          [=](const Value& x, const Axis& axis) { return function(x, axis, {keep}, Where::here()); },
          [=](const Reals& x) { return Reals{loop(x)}; }));
    };
    if (is_float(type)) add("mean", {type, -1, 1}, type, mean, mean_of);
    add("argmax", wide_range(type), i32, argmax,
        [](const Reals& x) { return index_in(x, std::ranges::max_element(x)); });
    add("argmin", wide_range(type), i32, argmin,
        [](const Reals& x) { return index_in(x, std::ranges::min_element(x)); });
  }
  return ops;
}

AxisOps every_normalisation(DType type) {
  // Large enough to change every result.
  constexpr double epsilon = 0.125;
  const auto op = [&](const char* name, const auto& build, const auto& loop) {
    return unary(name, {type, -3, 3}, type, Result::per_element, build, loop);
  };
  return {op(
              "softmax", [](const Value& x, const Axis& axis) { return softmax(x, axis); },
              [](const Reals& x) {
                return each(log_softmax_of(x), [](double value) { return std::exp(value); });
              }),
          op(
              "log_softmax", [](const Value& x, const Axis& axis) { return log_softmax(x, axis); },
              log_softmax_of),
          op(
              "rms_norm", [](const Value& x, const Axis& axis) { return rms_norm(x, axis, epsilon); },
              [](const Reals& x) { return rms_norm_of(x, epsilon); }),
          op(
              "layer_norm", [](const Value& x, const Axis& axis) { return layer_norm(x, axis, epsilon); },
              [](const Reals& x) {
                return rms_norm_of(each(x, [centre = mean_of(x)](double value) { return value - centre; }),
                                   epsilon);
              })};
}

AxisOps every_shift(DType type) {
  constexpr int fill = 7;
  AxisOps ops;
  for (const int by : {1, -1, 3, -2, 0}) {
    const auto loop = [=](const Reals& x) {
      Reals result(x.size(), fill);
      for (std::int64_t i = 0; i < std::ssize(x); ++i) {
        if (i - by >= 0 && i - by < std::ssize(x)) result[i] = x[i - by];
      }
      return result;
    };
    ops.push_back(unary(
        "shift " + std::to_string(by), wide_range(type), type, Result::per_element,
        [=](const Value& x, const Axis& axis) { return shift(x, axis, by, fill); }, loop));
  }
  return ops;
}

AxisOps only(const AxisOps& ops, const std::vector<std::string>& names) {
  AxisOps chosen;
  for (const std::string& name : names)
    chosen.push_back(ops.at(std::ranges::find(ops, name, &AxisOp::name) - ops.begin()));
  return chosen;
}

AxisOps operator+(AxisOps first, const AxisOps& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace kerf::test
