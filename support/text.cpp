#include "support/text.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

namespace kerf {

std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    if (static_cast<unsigned char>(c) < ' ') {
      result += fmt::format("\\u{:04x}", int{c});
    } else {
      result += c;
    }
  }
  return result + '"';
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return llvm::join(parts, separator);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  const std::string* nearest = nullptr;
  std::size_t least = name.size() / 3 + 2;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = llvm::StringRef(name.data(), name.size()).edit_distance(candidate);
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest ? fmt::format("; did you mean {}?", quote(*nearest)) : "";
}

}  // namespace kerf
