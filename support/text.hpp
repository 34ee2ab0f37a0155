// Small helpers for messages and generated source.
#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace kerf {

/// In double quotes, with quotes, backslashes and control characters escaped.
std::string quote(std::string_view);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "1 piece", "3 pieces".
std::string counted(std::size_t count, std::string_view noun);

/// `; did you mean "x"?` for the nearest candidate, or nothing if none is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace kerf
