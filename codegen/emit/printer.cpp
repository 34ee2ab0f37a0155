#include "codegen/emit/printer.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/ir/fold.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

std::string replaced(std::string text, std::string_view mark, const std::string& by) {
  for (std::size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + by.size()))
    text.replace(at, mark.size(), by);
  return text;
}

std::string conversion(const std::string& x, DType from, DType to) {
  if (is_narrow_float(to)) return fmt::format("to_{}({})", to_string(to), x);
  if (is_narrow_float(from)) return fmt::format("widen({})", x);
  if (to == boolean) return x + " != 0";
  return fmt::format(fmt::runtime(is_float(from) && !is_float(to) ? "saturate_to<{}>({})" : "{}({})"),
                     type_name(to), x);
}

/// Whether it is a size of the run. The compiler knows how to divide by constants.
bool is_known_to_host(const Dim& x) {
  bool holds = !x.constant();
  for_each_symbol(
      x, [&](const Atom& atom) { holds &= atom.kind == AtomKind::size && atom.slot < first_table_slot; });
  return holds;
}

/// Whether 32 bits hold the sum however its terms are grouped.
bool is_narrow_sum(const Dim& x) {
  std::int64_t total = std::min<std::int64_t>(std::abs(std::max(offset_of(x), -INT64_MAX)), INT32_MAX);
  for (const Term& term : terms_of(x)) {
    const Interval range = range_of(from_term(term));
    if (index_type(from_term(term)) != "i32") return false;
    total += std::max(-range.low, range.high);
  }
  return total < INT32_MAX;
}

}  // namespace

std::string literal_text(Scalar x, DType type) {
  if (type == boolean) return x.integer() != 0 ? "true" : "false";
  if (type == i32 && x.integer() >= 0) return std::to_string(x.integer());
  if (!is_float(type)) {
    return x.integer() == INT64_MIN ? "i64(1ULL << 63)" : fmt::format("{}({})", type_name(type), x.integer());
  }
  if (!std::isfinite(x.real())) {
    return type == f64 ? fmt::format("from_bits<double>({:#x}ULL)", std::bit_cast<std::uint64_t>(x.real()))
                       : fmt::format("from_bits<float>({:#x}U)",
                                     std::bit_cast<std::uint32_t>(static_cast<float>(x.real())));
  }
  // The shortest digits that read back as the same number, whatever the locale.
  std::string digits =
      type == f64 ? fmt::format("{}", x.real()) : fmt::format("{}", static_cast<float>(x.real()));
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (type != f64) digits += 'f';
  return std::signbit(x.real()) ? "(" + digits + ")" : digits;
}

std::string Printer::value(const Expr* x) {
  if (const auto found = names_.find(x); found != names_.end()) return found->second;
  if (x->kind == ExprKind::literal) return literal_text(Scalar::of_integer(x->number), x->dtype);
  if (x->kind == ExprKind::scalar) return arguments_.scalar(x->number);
  if (fragments_ && x->kind != ExprKind::read && fragments_->contains(x)) return fragments_->at(x);
  std::string text = formula(*x);
  // Memory and states hold the narrow types in wider ones.
  const bool is_plain = x->kind == ExprKind::read && x->dtype >= i32;
  if (is_plain) return text;
  const std::string name = code_.fresh("t");
  code_.line("const {} {} = {};", type_name(x->dtype), name, text);
  return names_[x] = name;
}

std::string Printer::formula(const Expr& x) {
  switch (x.kind) {
    case ExprKind::index: return index(x.dims[0]);
    case ExprKind::test: {
      const Dim steps = unrolled_part(x.dims[0]);
      const std::string rest = index(x.dims[0] - steps);
      return rest + " >= " + index(-steps);
    }
    case ExprKind::function: return function(x);
    case ExprKind::read: return fragments_->at(&x);
    case ExprKind::search: {
      std::vector<std::string> operands{arguments_.column(arguments_.context.memory.buffer_of(x.node))};
      for (const Expr* operand : x.operands) operands.push_back(value(operand));
      return fmt::format("first_not_below{}({})", x.number != 0 ? "</*OrEqual*/ true>" : "",
                         join(operands, ", "));
    }
    case ExprKind::code:
    case ExprKind::buffered: {
      const std::string text = x.dims.empty() ? x.text : replaced(x.text, "{}", index(x.dims[0]));
      return x.guard.empty() ? text : fmt::format("{} ? {} : 0", condition(x.guard), text);
    }
    default: internal_error("an expression is printed before it is bound");
  }
}

std::string Printer::function(const Expr& x) {
  std::vector<std::string> operands;
  operands.reserve(x.operands.size());
  for (const Expr* operand : x.operands) operands.push_back(value(operand));
  const DType type = x.operands.back()->dtype;
  if (x.function == Function::convert) return conversion(operands[0], type, x.dtype);
  if (x.function == Function::bitcast)
    return fmt::format("from_bits<{}>({})", type_name(x.dtype), operands[0]);
  // Four neighbours share a block, which the compiler sees only if the algebra has done the division.
  if (const auto place = x.function == Function::philox ? as_index(*x.operands[1]) : std::nullopt;
      place && proves_nonnegative(*place)) {
    const std::string block = index(*place / 4);
    return fmt::format("philox_word({}, {}, {})", operands[0], block, index(*place % 4));
  }
  const FunctionInfo& row = info(x.function);
  if (x.number == 1) return fmt::format("quick_{}({})", row.name, join(operands, ", "));
  std::string text = replaced(std::string(is_float(type) ? row.real_source : row.integer_source), "{f}",
                              type == f32 ? "f" : "");
  for (std::size_t i = 0; i < operands.size(); ++i)
    text = replaced(text, fmt::format("{{{}}}", i), operands[i]);
  return text;
}

std::string Printer::atom(const AtomRef& x) {
  const Dim whole = from_atom(x);
  if (const Expr* found = arguments_.context.pool.behind(*x))
    return fmt::format("{}({})", index_type(whole), value(found));
  if (x->kind == AtomKind::index || (x->kind == AtomKind::size && x->slot >= first_table_slot))
    return x->name;
  if (!x->has_index) return arguments_.size(whole);
  const bool is_plain = proves_nonnegative(x->left) && proves_nonnegative(x->right);
  const char* name = x->kind == AtomKind::quotient    ? (is_plain ? "quotient" : "floor_quotient")
                     : x->kind == AtomKind::remainder ? (is_plain ? "modulo" : "floor_remainder")
                     : x->kind == AtomKind::minimum   ? "minimum"
                                                      : "maximum";
  const std::string_view type = index_type(x->left) == "i32" ? index_type(x->right) : "i64";
  const std::string left = index(x->left);
  std::string right = index(x->right);
  if (is_plain && x->kind <= AtomKind::remainder && is_known_to_host(x->right))
    right += ", " + arguments_.reciprocal(x->right);
  const std::string call = fmt::format("{}<{}>({}, {})", name, type, left, right);
  return type == index_type(whole) ? call : fmt::format("{}({})", index_type(whole), call);
}

std::string Printer::sum(const Dim& x, bool wide) {
  std::string text;
  const auto append = [&](std::int64_t coefficient, std::vector<std::string> factors) {
    const std::string digits = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    if (digits != "1" || factors.empty()) factors.push_back(digits);
    text += text.empty() ? (coefficient < 0 ? "-" : "") : (coefficient < 0 ? " - " : " + ");
    text += join(factors, " * ");
  };
  for (const Term& term : terms_of(x)) {
    std::vector<std::string> factors;
    factors.reserve(term.factors.size());
    for (const AtomRef& factor : term.factors) factors.push_back(atom(factor));
    // Braces, since GCC would take `i64(i32(x[c]))` for the type of a function.
    if (wide && index_type(from_atom(term.factors[0])) == "i32") factors[0] = "i64{" + factors[0] + "}";
    append(term.coefficient, std::move(factors));
  }
  if (offset_of(x) != 0 || text.empty()) append(offset_of(x), {});
  return text;
}

std::string Printer::index(const Dim& x) {
  if (is_narrow_sum(x)) return sum(x, false);
  // The terms that are small together stay in 32 bits.
  Dim small = 0;
  for (const Term& term : terms_of(x)) {
    if (is_narrow_sum(small + from_term(term))) small = small + from_term(term);
  }
  if (small == 0 || terms_of(small).size() == terms_of(x).size()) return sum(x, true);
  const std::string large = sum(x - small, true);
  return fmt::format("{} + ({})", large, sum(small, false));
}

std::string Printer::condition(const Guard& guard, bool is_branchless) {
  std::vector<std::string> tests;
  for (const Dim& x : guard) {
    // All steps of an unrolled loop then share the arithmetic in 64 bits.
    const Dim steps = unrolled_part(x);
    if (is_branchless && !is_narrow_sum(x - steps) && is_narrow_sum(steps) && steps != 0) {
      tests.push_back(fmt::format("{} <= clamped_to_i32({})", index(-steps), index(x - steps)));
      continue;
    }
    Dim falling = 0;
    for (const Term& term : terms_of(x)) falling = falling + (term.coefficient < 0 ? from_term(term) : 0);
    const std::string smaller = index(-falling);
    tests.push_back(offset_of(x) < 0 ? smaller + " < " + index(x - falling + 1)
                                     : smaller + " <= " + index(x - falling));
  }
  return join(tests, is_branchless ? " & " : " && ");
}

}  // namespace kerf::codegen
