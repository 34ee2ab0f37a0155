// What the checks of <kerf/testing.hpp> share.
#pragma once
#include <functional>

#include "kerf/testing.hpp"
#include "runtime/testing/comparison.hpp"
#include "runtime/testing/trial.hpp"

namespace kerf::runtime {

/// Success, or what `body` throws.
Status verdict_of(const std::function<void()>& body) noexcept;

/// Throws an ArgumentError for one that is negative or NaN, which would pass or fail everything.
Tolerance tolerance_of(const testing::Check&);

bool has_nan(const dsl::GraphData&, const Outputs&);

/// The op that first made a NaN in this run, or the input that brought one to an output.
std::optional<std::string> source_of_nan(const dsl::GraphData&, const Trial&);

}  // namespace kerf::runtime
