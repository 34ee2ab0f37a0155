// What can be said of a model before any shape is known. The checks throw a GraphError.
#pragma once
#include <unordered_map>

#include "importer/model.hpp"
#include "importer/operators.hpp"

namespace kerf::importer {

/// Lists every node whose operator, attributes or number of operands or results kerf does not know.
void check_operators(const Model&);
/// Each name is defined once, and before it is used.
void check_wiring(const Model&);

/// What the outputs need of each named tensor. One that is not listed is not needed at all.
using Needs = std::unordered_map<std::string_view, Need>;
Needs find_needs(const Model&);

}  // namespace kerf::importer
