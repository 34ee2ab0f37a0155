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

class SizeWriter {
 public:
  explicit SizeWriter(SymbolWriter name_of) : name_of_(name_of) {}

  Json whole(const Dim& size) {
    Json json = sum(size);
    parts_.push_back(std::move(json));
    return joined("let", std::move(parts_));
  }

 private:
  Json sum(const Dim& size) {
    Json::Array terms;
    for (const Term& term : terms_of(size)) {
      Json::Array factors;
      if (term.coefficient != 1) factors.emplace_back(term.coefficient);
      for (const AtomRef& atom : term.factors) factors.push_back(factor(*atom));
      terms.push_back(joined("*", std::move(factors)));
    }
    if (offset_of(size) != 0 || terms.empty()) terms.emplace_back(offset_of(size));
    return joined("+", std::move(terms));
  }

  Json factor(const Atom& atom) {
    if (atom.is_symbol()) return name_of_(atom);
    if (!numbers_.contains(atom.hash)) {
      if (atom.height > max_size_height)
        throw FileError(fmt::format("a size nests more than {} operations", max_size_height));
      Json json = Json::Array{std::ranges::find(operations, atom.kind, &Operation::kind)->name,
                              sum(atom.left), sum(atom.right)};
      if (!atom.is_large()) return json;
      numbers_.emplace(atom.hash, parts_.size());
      parts_.push_back(std::move(json));
    }
    return Json::Array{"part", numbers_.at(atom.hash)};
  }

  SymbolWriter name_of_;
  Json::Array parts_;
  std::unordered_map<std::uint64_t, std::size_t> numbers_;
};

bool is_operation(const Json& json, std::string_view name) {
  return json.is_array() && json.array().size() >= 2 && json.array()[0].is_string() &&
         json.array()[0].string() == name;
}

Dim read_size(const SizeReader& reader, const Json& json, const std::vector<Dim>& parts) {
  if (json.is_string()) return reader.symbol(json.string());
  if (!json.is_array()) return json.integer();
  if (is_operation(json, "part") && json.array().size() == 2)
    return parts[json.array()[1].index(parts.size())];
  if (json.array().size() < 3) throw FileError("a size in brackets needs an operation and two operands");
  const std::string& name = json.array()[0].string();
  std::vector<Dim> operands;
  std::int64_t symbols = 0;
  for (const Json& operand : std::span(json.array()).subspan(1))
    check_weight(symbols += weight(operands.emplace_back(read_size(reader, operand, parts))));
  if (name == "+") return sum_of(operands);
  if (name == "*") return bounded_product(operands);
  const auto* operation = std::ranges::find(operations, name, &Operation::name);
  if (operation == operations.end())
    throw FileError(
        fmt::format("{} is no operation on sizes; they are +, *, /, %, min and max", quote(name)));
  if (operands.size() != 2) throw FileError(fmt::format("{} takes two sizes", quote(name)));
  const Dim plain = from_atom({.kind = operation->kind, .left = operands[0], .right = operands[1]});
  if (as_atom(plain)->height > max_size_height)
    throw FileError(fmt::format("a size nests more than {} operations", max_size_height));
  // A part was simplified when it was written, and each size that uses it would do that again.
  return reader.simplifies && !as_atom(plain)->is_large() ? operation->simplified(operands[0], operands[1])
                                                          : plain;
}

}  // namespace

Json size_to_json(const Dim& size, SymbolWriter name_of) { return SizeWriter(name_of).whole(size); }

Json sizes_to_json(const std::vector<Dim>& sizes, SymbolWriter name_of) {
  return Json::array_of(sizes, [&](const Dim& size) { return size_to_json(size, name_of); });
}

Dim SizeReader::size(const Json& json) const {
  std::vector<Dim> parts;
  if (!is_operation(json, "let")) return read_size(*this, json, parts);
  for (const Json& part : std::span(json.array()).subspan(1)) parts.push_back(read_size(*this, part, parts));
  return parts.back();
}

std::vector<Dim> SizeReader::sizes(const Json& json) const {
  std::vector<Dim> result;
  result.reserve(json.array().size());
  for (const Json& item : json.array()) result.push_back(size(item));
  return result;
}

}  // namespace kerf::dsl
