// Exporters name a dimension that follows from others by a formula, such as "2*s0 + 1" or "past + new".
#pragma once
#include <functional>
#include <string_view>

#include "kerf/dim.hpp"

namespace kerf::importer {

/// The size that a name stands for, if there is one.
using SizeLookup = std::function<std::optional<Dim>(std::string_view name)>;

/// Reads whole numbers, names, parentheses, + - * // %, Min and Max, as Python does. Nothing, unless all of
/// the text is such a formula of one or more known names.
std::optional<Dim> parse_size_expression(std::string_view, const SizeLookup&);

/// Whether the text could be one name in a formula.
bool is_plain_name(std::string_view);

}  // namespace kerf::importer
