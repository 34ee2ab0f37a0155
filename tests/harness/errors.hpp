// Checks on what is thrown.
#pragma once
#include <doctest/doctest.h>

#include <string>

#include "kerf/error.hpp"

namespace kerf::test {

/// Fails unless the text holds the part.
void check_contains(const std::string& text, const std::string& part, Where = Where::here());

}  // namespace kerf::test

/// The expression throws this type, and the message holds the text.
#define CHECK_REFUSED(expression, type, text) CHECK_THROWS_WITH_AS(expression, doctest::Contains(text), type)
