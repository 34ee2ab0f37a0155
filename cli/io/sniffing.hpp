// Tells from a file's content that it holds no raw numbers. Read as such, it would give nonsense and no
// error.
#pragma once
#include <string_view>

namespace kerf::cli {

/// Such as "a pickle", or nothing.
std::string_view foreign_kind(std::string_view bytes);

/// A list of numbers, or lines of any text such as a table.
bool is_text(std::string_view bytes);

}  // namespace kerf::cli
