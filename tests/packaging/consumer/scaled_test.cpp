// A user's own tests, of the graph that `embedded` ships.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <kerf/testing.hpp>

kerf::Graph scaled();  // NOLINT(misc-use-internal-linkage): scaled.cpp defines it

TEST_CASE("the kernels") { CHECK(kerf::testing::check(scaled())); }

// A graph that has no such size shows what a failure prints.
TEST_CASE("a mistake" * doctest::should_fail()) { CHECK(kerf::testing::check(scaled(), {{"m", 3}})); }
