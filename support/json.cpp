// Reading a Json's parts, and writing it as text.
#include "support/json.hpp"

#include <fmt/core.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kerf/error.hpp"
#include "support/text.hpp"

namespace kerf {
namespace {

void write_string(std::string& text, std::string_view value) {
  const auto* next = reinterpret_cast<const llvm::UTF8*>(value.data());
  const auto* const end = next + value.size();
  text += '"';
  while (next < end) {
    if (*next < ' ') {
      text += fmt::format("\\u{:04x}", *next++);
    } else if (*next < 0x80) {
      if (*next == '"' || *next == '\\') text += '\\';
      text += static_cast<char>(*next++);
    } else if (llvm::isLegalUTF8Sequence(next, end)) {
      const unsigned length = llvm::getNumBytesForUTF8(*next);
      text.append(next, next + length);
      next += length;
    } else {
      text += fmt::format("\\udc{:02x}", *next++);
    }
  }
  text += '"';
}

std::string real_text(double value) {
  if (std::isnan(value)) return "\"NaN\"";
  if (std::isinf(value)) return value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace

void Json::write(std::string& text, int level, int open_levels) const {
  const auto write_items = [&](const auto& items, std::string_view brackets, const auto& write_item) {
    const bool is_open = level < open_levels && !items.empty();
    text += brackets[0];
    for (const auto& item : items) {
      if (&item != &items.front()) text += is_open ? "," : ", ";
      if (is_open) text.append("\n").append(2 * level + 2, ' ');
      write_item(item);
    }
    if (is_open) text.append("\n").append(2 * level, ' ');
    text += brackets[1];
  };
  if (const auto* items = std::get_if<Array>(&value_)) {
    write_items(*items, "[]", [&](const Json& item) { item.write(text, level + 1, open_levels); });
  } else if (is_object()) {
    write_items(object(), "{}", [&](const auto& member) {
      write_string(text, member.first);
      member.second.write(text += ": ", level + 1, open_levels);
    });
  } else if (is_string()) {
    write_string(text, string());
  } else if (is_integer()) {
    text += std::to_string(integer());
  } else if (const auto* number = std::get_if<double>(&value_)) {
    text += real_text(*number);
  } else {
    text += std::holds_alternative<std::monostate>(value_) ? "null" : boolean() ? "true" : "false";
  }
}

std::string Json::dump(int open_levels) const {
  std::string text;
  write(text, 0, open_levels);
  if (open_levels > 0) text += '\n';
  return text;
}

bool Json::fits(int depth, std::size_t& values) const {
  if (depth > max_depth || ++values > max_values) return false;
  if (const auto* items = std::get_if<Array>(&value_))
    return std::ranges::all_of(*items, [&](const Json& item) { return item.fits(depth + 1, values); });
  return !is_object() || std::ranges::all_of(object(), [&](const auto& member) {
    return member.second.fits(depth + 1, values);
  });
}

bool Json::is_within_limits() const {
  std::size_t values = 0;
  return fits(0, values);
}

void Json::expected(std::string_view what) const {
  constexpr std::size_t longest_shown = 40;
  const std::string found = is_object()                                      ? "an object"
                            : is_array()                                     ? "an array"
                            : is_string() && string().size() > longest_shown ? "a long string"
                                                                             : dump();
  throw FileError(fmt::format("expected {}, but found {}", what, found));
}

bool Json::boolean() const {
  if (!std::holds_alternative<bool>(value_)) expected("true or false");
  return std::get<bool>(value_);
}

std::int64_t Json::integer(std::int64_t least, std::int64_t most) const {
  if (!is_integer()) expected("a 64-bit integer");
  const std::int64_t value = std::get<std::int64_t>(value_);
  if (value < least || value > most) {
    expected(most == INT64_MAX ? fmt::format("an integer of {} or more", least)
                               : fmt::format("an integer from {} to {}", least, most));
  }
  return value;
}

std::size_t Json::index(std::size_t count) const {
  if (static_cast<std::size_t>(integer()) >= count) expected(fmt::format("an index below {}", count));
  return integer();
}

double Json::real() const {
  if (const auto* number = std::get_if<double>(&value_)) return *number;
  if (is_integer()) return static_cast<double>(integer());
  if (is_string() && string() == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (is_string() && string() == "Infinity") return std::numeric_limits<double>::infinity();
  if (is_string() && string() == "-Infinity") return -std::numeric_limits<double>::infinity();
  expected("a number");
}

const std::string& Json::string() const {
  if (!is_string()) expected("a string");
  return std::get<std::string>(value_);
}

const Json::Array& Json::array() const {
  if (!is_array()) expected("an array");
  return std::get<Array>(value_);
}

const Json::Object& Json::object() const {
  if (!is_object()) expected("an object");
  return std::get<Object>(value_);
}

const Json* Json::find(std::string_view key) const {
  const auto found = std::ranges::find(object(), key, &Object::value_type::first);
  return found == object().end() ? nullptr : &found->second;
}

const Json& Json::operator[](std::string_view key) const {
  const Json* member = find(key);
  if (!member) throw FileError(fmt::format("the key {} is missing", quote(key)));
  return *member;
}

void Json::allow_only(const std::vector<std::string_view>& keys) const {
  for (const auto& [key, value] : object()) {
    if (std::ranges::count(keys, key) > 0) continue;
    throw FileError(fmt::format("the key {} has no meaning here{}", quote(key),
                                suggestion(key, {keys.begin(), keys.end()})));
  }
}

}  // namespace kerf
