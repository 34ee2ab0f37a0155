// Enums in files are words, so that a file reads well and outlives the order of an enum.
#pragma once
#include <array>
#include <span>

#include "kerf/dtype.hpp"
#include "support/json.hpp"

namespace kerf::dsl {

using Words = std::span<const std::string_view>;

/// The place of the word among `words`. Throws a FileError that says it is no `what`.
std::size_t find_word(const Json& word, Words words, std::string_view what);

DType dtype_from_json(const Json&);

}  // namespace kerf::dsl
