// Plans as JSON, for bundles.
#pragma once
#include "runtime/program/plans.hpp"
#include "support/json.hpp"

namespace kerf::runtime {

/// Raise it when a Plan's fields or slots change their meaning, or when kernels that were already shipped
/// must be built again. Bundles of another version are rebuilt from their graphs, and tuning starts over.
inline constexpr int plan_version = 2;

Json plans_to_json(const Plans&, const dsl::GraphData&);
/// Checks that every index and slot is one of this graph's, and throws a FileError if not.
Plans plans_from_json(const Json&, const dsl::GraphData&);

}  // namespace kerf::runtime
