#include "importer/size_expression.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "importer/folding/element.hpp"

namespace kerf::importer {
namespace {

bool is_letter(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

/// Throws a GraphError, as the algebra of sizes does, for text that is no formula.
class Parser {
 public:
  Parser(std::string_view text, const SizeLookup& lookup) : rest_(text), lookup_(lookup) {}

  Dim whole() {
    const Dim size = sum();
    skip_space();
    require(rest_.empty() && has_name_);
    return size;
  }

 private:
  static void require(bool holds) {
    if (!holds) throw GraphError("no formula of sizes");
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool take(std::string_view token) {
    skip_space();
    const bool is_next = rest_.starts_with(token);
    if (is_next) rest_.remove_prefix(token.size());
    return is_next;
  }

  Dim sum_before(std::string_view token) {
    const Dim size = sum();
    require(take(token));
    return size;
  }

  Dim sum() {
    for (Dim size = product();;) {
      const bool adds = take("+");
      if (!adds && !take("-")) return size;
      size = adds ? size + product() : size - product();
    }
  }

  Dim product() {
    for (Dim size = factor();; require(is_tame(size))) {
      if (take("*")) {
        size = size * factor();
      } else if (take("//")) {
        size = size / factor();
      } else if (take("%")) {
        size = size % factor();
      } else {
        return size;
      }
    }
  }

  Dim factor() {
    if (take("-")) return -factor();
    if (take("(")) return sum_before(")");
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_letter));
    rest_.remove_prefix(word.size());
    if (take("(")) return extreme(word);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error == std::errc() && end == word.data() + word.size()) return number;
    const std::optional<Dim> named = lookup_(word);
    require(named.has_value());
    has_name_ = true;
    return *named;
  }

  Dim extreme(std::string_view function) {
    const bool is_least = function == "Min" || function == "min";
    require(is_least || function == "Max" || function == "max");
    const Dim first = sum_before(",");
    const Dim second = sum_before(")");
    return is_least ? min(first, second) : max(first, second);
  }

  std::string_view rest_;
  const SizeLookup& lookup_;
  bool has_name_ = false;
};

}  // namespace

std::optional<Dim> parse_size_expression(std::string_view text, const SizeLookup& lookup) {
  try {
    return Parser(text, lookup).whole();
  } catch (const GraphError&) {
    return std::nullopt;
  }
}

bool is_plain_name(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_letter); }

}  // namespace kerf::importer
