#include "dsl/file/size_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace kerf::dsl {
namespace {

struct Operation {
  AtomKind kind;
  std::string_view name;
  Dim (*simplified)(const Dim&, const Dim&);
};
constexpr std::array<Operation, 4> operations{{{AtomKind::quotient, "/", operator/ },
                                                {AtomKind::remainder, "%", operator% },
                                                 {AtomKind::minimum, "min", min},
                                                 {AtomKind::maximum, "max", max}}};

/// The operation on these operands, or the only operand.
Json joined(std::string_view operation, Json::Array operands) {
  if (operands.size() == 1) return std::move(operands[0]);
  operands.insert(operands.begin(), operation);
  return operands;
}

Json atom_to_json(const Atom& atom, SymbolWriter name_of) {
  if (atom.is_symbol()) return name_of(atom);
  return Json::Array{std::ranges::find(operations, atom.kind, &Operation::kind)->name,
                     size_to_json(atom.left, name_of), size_to_json(atom.right, name_of)};
}

void check_weight(std::int64_t symbols) {
  if (symbols > max_size_weight)
    throw FileError(fmt::format("a size has more than {} symbols when multiplied out", max_size_weight));
}

}  // namespace

Json size_to_json(const Dim& size, SymbolWriter name_of) {
  Json::Array terms;
  for (const Term& term : terms_of(size)) {
    Json::Array factors;
    if (term.coefficient != 1) factors.emplace_back(term.coefficient);
    for (const AtomRef& atom : term.factors) factors.push_back(atom_to_json(*atom, name_of));
    terms.push_back(joined("*", std::move(factors)));
  }
  if (offset_of(size) != 0 || terms.empty()) terms.emplace_back(offset_of(size));
  return joined("+", std::move(terms));
}

Json sizes_to_json(const std::vector<Dim>& sizes, SymbolWriter name_of) {
  return Json::array_of(sizes, [&](const Dim& size) { return size_to_json(size, name_of); });
}

Dim SizeReader::size(const Json& json) const {
  if (json.is_string()) return symbol(json.string());
  if (!json.is_array()) return json.integer();
  if (json.array().size() < 3) throw FileError("a size in brackets needs an operation and two operands");
  const std::string& name = json.array()[0].string();
  std::vector<Dim> operands;
  std::int64_t symbols = 0;
  for (const Json& operand : std::span(json.array()).subspan(1))
    check_weight(symbols += weight(operands.emplace_back(size(operand))));
  if (name == "+") return sum_of(operands);
  if (name == "*") return bounded_product(operands);
  const auto* operation = std::ranges::find(operations, name, &Operation::name);
  if (operation == operations.end())
    throw FileError(
        fmt::format("{} is no operation on sizes; they are +, *, /, %, min and max", quote(name)));
  if (operands.size() != 2) throw FileError(fmt::format("{} takes two sizes", quote(name)));
  return simplifies ? operation->simplified(operands[0], operands[1])
                    : from_atom({.kind = operation->kind, .left = operands[0], .right = operands[1]});
}

std::vector<Dim> SizeReader::sizes(const Json& json) const {
  std::vector<Dim> result;
  result.reserve(json.array().size());
  for (const Json& item : json.array()) result.push_back(size(item));
  return result;
}

Dim bounded_product(std::span<const Dim> factors) {
  constexpr std::size_t most_factors = 256;
  if (factors.size() > most_factors)
    throw FileError(fmt::format("a size has more than {} factors", most_factors));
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

}  // namespace kerf::dsl
