// JSON that keeps every digit, every byte of a string, and the order of keys.
#pragma once
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace kerf {

/// Parsing, and asking for what a value is not, throw a FileError. The caller adds the file's name.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;
  static constexpr int max_depth = 256;
  /// Parsing up to this many takes less than 1 GB.
  static constexpr std::size_t max_values = std::size_t{1} << 23;

  /// null.
  Json() = default;
  Json(bool value) : value_(value) {}
  template <std::integral I>
  Json(I value) : value_(static_cast<std::int64_t>(value)) {}
  /// One that is not finite is written as the string "NaN", "Infinity" or "-Infinity".
  Json(double value) : value_(value) {}
  /// Bytes that are not UTF-8 are written as the escapes \udc80 to \udcff, and read back from them.
  Json(std::string text) : value_(std::move(text)) {}
  Json(std::string_view text) : value_(std::string(text)) {}
  Json(const char* text) : value_(std::string(text)) {}
  Json(Array items) : value_(std::move(items)) {}
  Json(Object members) : value_(std::move(members)) {}

  /// An array of `convert(item)` for each item.
  template <class Items, class Convert>
  static Json array_of(const Items& items, const Convert& convert) {
    Array array;
    array.reserve(items.size());
    for (const auto& item : items) array.emplace_back(convert(item));
    return array;
  }
  template <class Items>
  static Json array_of(const Items& items) {
    return Array(items.begin(), items.end());
  }

  /// Accepts a byte-order mark. Refuses a repeated key, and what passes the limits above.
  static Json parse(std::string_view text);
  /// Containers in the outermost `open_levels` get a line for each item, and the text then ends in a newline.
  std::string dump(int open_levels = 0) const;
  /// Whether `parse` would take it back.
  bool is_within_limits() const;

  bool is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
  bool is_string() const { return std::holds_alternative<std::string>(value_); }
  bool is_array() const { return std::holds_alternative<Array>(value_); }
  bool is_object() const { return std::holds_alternative<Object>(value_); }

  bool boolean() const;
  std::int64_t integer(std::int64_t least = INT64_MIN, std::int64_t most = INT64_MAX) const;
  /// An integer in [0, count).
  std::size_t index(std::size_t count) const;
  /// Any number, or one of the three strings above.
  double real() const;
  const std::string& string() const;
  const Array& array() const;
  const Object& object() const;

  /// An object's member, or null if it has none of that name.
  const Json* find(std::string_view key) const;
  const Json& operator[](std::string_view key) const;
  /// Refuses an object with any other key, so that a misspelt one is not passed over.
  void allow_only(const std::vector<std::string_view>& keys) const;

 private:
  [[noreturn]] void expected(std::string_view what) const;
  void write(std::string& text, int level, int open_levels) const;
  bool fits(int depth, std::size_t& values) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Object> value_;
};

}  // namespace kerf
