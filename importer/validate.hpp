// What can be said of a model before any shape is known. The checks throw a GraphError.
#pragma once
#include <unordered_map>

#include "importer/model.hpp"
#include "importer/operators.hpp"

namespace kerf::importer {

/// What kerf does not know of a node's operator, attributes or number of operands or results. Empty if
/// nothing.
std::string faults_of(const ModelNode&);
/// Lists those faults, by operator. A node in a branch is left until the branch is taken.
void check_operators(const Model&);
/// Checks that each name is defined once, and puts each node after those that it reads.
void connect(Model&);

/// What the outputs need of each named tensor. One that is not listed is not needed at all.
using Needs = std::unordered_map<std::string_view, Need>;
Needs find_needs(const Model&);

}  // namespace kerf::importer
