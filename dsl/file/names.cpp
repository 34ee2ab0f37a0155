#include "dsl/file/names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/ir/dtype_table.hpp"
#include "support/text.hpp"

namespace kerf::dsl {

std::size_t find_word(const Json& word, Words words, std::string_view what) {
  const auto found = std::ranges::find(words, word.string());
  if (found != words.end()) return found - words.begin();
  throw FileError(fmt::format("{} is no {} that this kerf knows{}", quote(word.string()), what,
                              suggestion(word.string(), {words.begin(), words.end()})));
}

DType dtype_from_json(const Json& word) {
  static const auto words = [] {
    std::array<std::string_view, std::size(dtype_table)> all;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = to_string(static_cast<DType>(i));
    return all;
  }();
  return static_cast<DType>(find_word(word, words, "dtype"));
}

}  // namespace kerf::dsl
