// LLVM's parser has no limit on nesting and refuses a byte-order mark, so kerf has its own.
#include <fmt/core.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "kerf/error.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kerf {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Json document() {
    using namespace std::string_view_literals;
    const std::string_view start = text_.substr(0, 2);
    if (start == "\xff\xfe" || start == "\xfe\xff" || start == "{\0"sv || start == "\0{"sv)
      throw FileError("the text is in UTF-16; save it as UTF-8");
    if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);
    Json result = value(0);
    skip_space();
    if (at_ < text_.size()) fail("there is more text after the end of the JSON");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view why) const {
    const std::string_view before = text_.substr(0, at_);
    throw FileError(fmt::format("line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                                before.size() - before.rfind('\n'), why));
  }
  [[noreturn]] void expected(std::string_view what) const {
    fail(fmt::format("expected {}{}", what, at_ < text_.size() ? "" : ", but the text ends"));
  }

  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  void skip_space() {
    while (peek() == ' ' || peek() == '\n' || peek() == '\r' || peek() == '\t') ++at_;
  }
  bool take(std::string_view word) {
    const bool is_there = text_.substr(at_).starts_with(word);
    if (is_there) at_ += word.size();
    return is_there;
  }
  bool take_after_space(std::string_view word) {
    skip_space();
    return take(word);
  }

  Json value(int depth) {
    if (depth > Json::max_depth) fail(fmt::format("values are nested more than {} deep", Json::max_depth));
    if (++values_ > Json::max_values) fail(fmt::format("there are more than {} values", Json::max_values));
    skip_space();
    if (peek() == '-' || (peek() >= '0' && peek() <= '9')) return number();
    if (take("\"")) return rest_of_string();
    if (take("[")) return rest_of_array(depth);
    if (take("{")) return rest_of_object(depth);
    if (take("true")) return true;
    if (take("false")) return false;
    if (!take("null")) expected("a JSON value");
    return {};
  }

  Json::Array rest_of_array(int depth) {
    Json::Array items;
    while (!take_after_space("]")) {
      if (!items.empty() && !take(",")) expected("',' or ']'");
      items.push_back(value(depth + 1));
    }
    return items;
  }

  Json::Object rest_of_object(int depth) {
    Json::Object members;
    while (!take_after_space("}")) {
      if (!members.empty() && !take(",")) expected("',' or '}'");
      if (!take_after_space("\"")) expected("a key in double quotes");
      std::string key = rest_of_string();
      if (!take_after_space(":")) expected("':'");
      members.emplace_back(std::move(key), value(depth + 1));
    }
    std::vector<std::string_view> keys;
    keys.reserve(members.size());
    for (const auto& member : members) keys.emplace_back(member.first);
    std::ranges::sort(keys);
    if (const auto repeated = std::ranges::adjacent_find(keys); repeated != keys.end())
      fail(fmt::format("this object has the key {} twice", quote(*repeated)));
    return members;
  }

  void digits() {
    if (peek() < '0' || peek() > '9') expected("a digit");
    while (peek() >= '0' && peek() <= '9') ++at_;
  }

  Json number() {
    const char* const first = text_.data() + at_;
    const bool is_negative = take("-");
    if (!take("0")) digits();
    const std::size_t end_of_whole = at_;
    if (take(".")) digits();
    if (take("e") || take("E")) {
      if (!take("+")) take("-");
      digits();
    }
    const char* const last = text_.data() + at_;
    std::int64_t whole = 0;
    // Some tools rewrite -0.0 as -0, which as an integer would lose its sign.
    if (at_ == end_of_whole && std::from_chars(first, last, whole).ec == std::errc() &&
        (whole != 0 || !is_negative))
      return whole;
    double real = 0;
    if (std::from_chars(first, last, real).ec != std::errc()) fail("this number does not fit a double");
    return real;
  }

  std::string rest_of_string() {
    std::string result;
    while (true) {
      const std::size_t start = at_;
      while (static_cast<unsigned char>(peek()) >= ' ' && peek() != '"' && peek() != '\\') ++at_;
      const std::string_view plain = text_.substr(start, at_ - start);
      const auto* first = reinterpret_cast<const llvm::UTF8*>(plain.data());
      if (!llvm::isLegalUTF8String(&first, first + plain.size())) fail("this string is not in UTF-8");
      result += plain;
      if (take("\"")) return result;
      if (!take("\\")) expected("the string's closing quote");
      append_escaped(result);
    }
  }

  unsigned code_unit() {
    const std::string_view hex = text_.substr(at_, 4);
    unsigned unit = 0;
    if (std::from_chars(hex.data(), hex.data() + hex.size(), unit, 16).ptr - hex.data() != 4)
      expected("four hexadecimal digits");
    at_ += 4;
    return unit;
  }

  void append_escaped(std::string& result) {
    if (const auto simple = std::string_view("\"\\/bfnrt").find(peek()); simple != std::string_view::npos) {
      result += "\"\\/\b\f\n\r\t"[simple];
      ++at_;
      return;
    }
    if (!take("u")) expected("an escape such as \\n or \\u00e9");
    unsigned point = code_unit();
    if (point >= 0xdc80 && point <= 0xdcff) {
      result += static_cast<char>(point & 0xff);
      return;
    }
    if (point >> 10 == 0xd800 >> 10 && take("\\u")) {
      const unsigned low = code_unit();
      if (low >> 10 == 0xdc00 >> 10) point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
    }
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
    char* end = bytes.data();
    if (!llvm::ConvertCodePointToUTF8(point, end)) fail("this escape is half of a surrogate pair");
    result.append(bytes.data(), end);
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t values_ = 0;
};

}  // namespace

Json Json::parse(std::string_view text) { return Parser(text).document(); }

}  // namespace kerf
