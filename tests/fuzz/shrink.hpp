// Makes a failing trial small, by dropping outputs and by feeding in what the graph computed.
#pragma once
#include "fuzz/trial.hpp"

namespace kerf::test {

/// `fails` holds for the trial, and for the result.
Trial shrink(Trial, const std::function<bool(const Trial&)>& fails);

}  // namespace kerf::test
