#include "oracle/elements.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace kerf::oracle {
namespace {

/// One of + - * in any dtype.
template <class Operation>
Range arithmetic(const Range& a, const Range& b, DType type, Operation operation) {
  if (is_float(type)) return rounded(operation(a, b), type);
  if (a.is_point() && b.is_point()) return wrapped(operation(bits_of(a.low), bits_of(b.low)), type);
  return limits_of(type);
}

/// Whether `a` comes before `b` for certain. `wins_tie` says that it has the lower index.
bool precedes(const Range& a, const Range& b, Order order, bool wins_tie) {
  const bool nan_leads = order != Order::ascending;
  const bool numbers_do = order == Order::descending ? a.low > b.high || (a.low == b.high && wins_tie)
                                                     : a.high < b.low || (a.high == b.low && wins_tie);
  return (a.is_nan() || b.is_nan() || numbers_do) && (!a.may_be_nan || !b.may_be_nan || wins_tie) &&
         (!a.may_be_nan || b.is_nan() || nan_leads) && (a.is_nan() || !b.may_be_nan || !nan_leads);
}

Cell extreme_of(Tape& tape, DType type, const Cells& xs, Order order) {
  if (!xs.empty()) return chosen(tape, xs, contenders(tape, xs, order, 1)[0]);
  const Range ends = is_float(type) ? Range::anything() : limits_of(type);
  return tape.add(type, order == Order::descending ? ends.low : ends.high);
}

/// Whether no run of these factors comes near overflow or underflow.
bool are_moderate(const Tape& tape, const Cells& factors) {
  Real spread = 1;
  for (const Cell factor : factors) {
    const Range x = tape[factor];
    if (!x.is_finite()) return false;
    if (!x.is(0)) spread *= std::max(x.magnitude(), 1 / x.magnitude());
  }
  return spread < 0x1p28L;
}

}  // namespace

std::uint64_t bits_of(Real whole) { return static_cast<std::int64_t>(whole); }

Real wrapped(std::uint64_t bits, DType type) {
  const int spare = 64 - 8 * static_cast<int>(size_of(type));
  return type == u8 ? static_cast<std::int64_t>(bits % 256)
                    : static_cast<std::int64_t>(bits << spare) >> spare;
}

Cell converted(Tape& tape, Cell cell, DType type) {
  const Range x = tape[cell];
  const DType from = tape.type_of(cell);
  const Range ends = limits_of(type);
  if (is_float(type)) {
    return tape.add(type, nearest(x, working_type(type)),
                    std::vector<Slope>(is_float(from) ? 1 : 0, {cell, 1}));
  }
  if (type == boolean) return tape.add(type, Range(1) - is_equal(x, 0));
  if (is_float(from)) {
    const auto saturated = [&](Real end) { return std::clamp(truncl(end), ends.low, ends.high); };
    const Range whole = x.is_nan() ? Range(0) : Range(saturated(x.low), saturated(x.high));
    return tape.add(type, x.may_be_nan ? hull(whole, 0) : whole);
  }
  if (ends.holds(x.low) && ends.holds(x.high)) return tape.add(type, x);
  return tape.add(type, x.is_point() ? wrapped(bits_of(x.low), type) : ends);
}

Cell plus(Tape& tape, Cell a, Cell b) {
  return tape.add(tape.type_of(a), arithmetic(tape[a], tape[b], tape.type_of(a), std::plus()),
                  {{a, 1}, {b, 1}});
}

Cell minus(Tape& tape, Cell a, Cell b) {
  return tape.add(tape.type_of(a), arithmetic(tape[a], tape[b], tape.type_of(a), std::minus()),
                  {{a, 1}, {b, -1}});
}

Cell times(Tape& tape, Cell a, Cell b) {
  const DType type = tape.type_of(a);
  const bool is_square = a == b && is_float(type);
  return tape.add(
      type,
      is_square ? rounded(squared(tape[a]), type) : arithmetic(tape[a], tape[b], type, std::multiplies()),
      {{a, tape[b]}, {b, tape[a]}});
}

Cell over(Tape& tape, Cell a, Cell b) {
  const DType type = tape.type_of(a);
  const Range quotient = rounded(tape[a] / tape[b], type);
  return tape.add(type, quotient, {{a, Range(1) / tape[b]}, {b, (Range(0) - quotient) / tape[b]}});
}

Cell chosen(Tape& tape, const Cells& options, const std::vector<bool>& may_be) {
  const Range share = std::ranges::count(may_be, true) == 1 ? Range(1) : Range(0, 1);
  Range value(infinity, -infinity);
  std::vector<Slope> slopes;
  for (std::size_t i = 0; i < options.size(); ++i) {
    if (may_be[i]) value = hull(value, tape[options[i]]);
    slopes.push_back({options[i], may_be[i] ? share : 0});
  }
  return tape.add(tape.type_of(options[0]), value, slopes);
}

std::vector<std::vector<bool>> contenders(const Tape& tape, const Cells& xs, Order order, std::size_t count) {
  std::vector result(count, std::vector<bool>(xs.size()));
  for (std::size_t i = 0; i < xs.size(); ++i) {
    std::size_t before = 0;
    std::size_t after = 0;
    for (std::size_t j = 0; j < xs.size() && before < count; ++j) {
      before += j != i && precedes(tape[xs[j]], tape[xs[i]], order, j < i) ? 1 : 0;
      after += j != i && precedes(tape[xs[i]], tape[xs[j]], order, i < j) ? 1 : 0;
    }
    for (std::size_t place = before; place < std::min(count, xs.size() - after); ++place)
      result[place][i] = true;
  }
  return result;
}

Range positions_of(const std::vector<bool>& marks) {
  Range result(infinity, -infinity);
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i]) result = hull(result, i);
  }
  return result;
}

Cell sum_of(Tape& tape, DType type, const Cells& xs) {
  Total total;
  Range whole = 0;
  std::vector<Slope> slopes;
  for (const Cell x : xs) {
    total.add(tape[x]);
    if (!is_float(type)) whole = arithmetic(whole, tape[x], type, std::plus());
    slopes.push_back({x, 1});
  }
  return tape.add(type, is_float(type) ? total.in(type) : whole, slopes);
}

Cell product_of(Tape& tape, DType type, const Cells& xs) {
  std::vector<Range> before{1};
  for (const Cell x : xs) {
    before.push_back(is_float(type) ? before.back() * tape[x]
                                    : arithmetic(before.back(), tape[x], type, std::multiplies()));
  }
  if (!is_float(type)) return tape.add(type, before.back());
  const bool is_known = are_moderate(tape, xs);
  const auto in_any_order = [&](const Range& x) {
    return is_known ? approximate(x, type, 2 * xs.size()) : Range::anything();
  };
  std::vector<Slope> slopes;
  Range after = 1;
  for (std::size_t i = xs.size(); i-- > 0; after = after * tape[xs[i]])
    slopes.push_back({xs[i], in_any_order(before[i] * after)});
  return tape.add(type, in_any_order(before.back()), slopes);
}

Cell largest_of(Tape& tape, DType type, const Cells& xs) {
  return extreme_of(tape, type, xs, Order::descending);
}

Cell smallest_of(Tape& tape, DType type, const Cells& xs) {
  return extreme_of(tape, type, xs, Order::nan_then_ascending);
}

Cell mean_of(Tape& tape, DType type, const Cells& xs) {
  Total total;
  std::vector<Slope> slopes;
  for (const Cell x : xs) {
    total.add(tape[x]);
    slopes.push_back({x, 1.0L / xs.size()});
  }
  return tape.add(type, total.mean_in(type), slopes);
}

Cell log_sum_of(Tape& tape, DType type, const Cells& xs) {
  const Range top = tape[largest_of(tape, type, xs)];
  Cells terms;
  for (const Cell x : xs) {
    // Equal infinities give themselves, and -inf has no gradient.
    const Range excess = is_equal(tape[x], top).is(1) ? Range(0) : rounded(tape[x] - top, type);
    const Range slope = Range(1) - is_equal(tape[x], -infinity);
    terms.push_back(applied(tape, "exp", tape.add(type, excess, {{x, slope}})));
  }
  return plus(tape, tape.add(type, top), applied(tape, "log", sum_of(tape, type, terms)));
}

}  // namespace kerf::oracle
