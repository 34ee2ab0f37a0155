#include <doctest/doctest.h>

#include <cstdlib>

#include "harness/process.hpp"

int main(int argc, char** argv) {
  // A private kernel cache unless one is named, so that no run depends on an earlier one.
  const kerf::test::ScratchFolder cache;
  setenv("KERF_CACHE_DIR", cache.path().c_str(), /*replace=*/0);
  setenv("KERF_VERIFY_PASSES", "1", /*replace=*/0);
  return doctest::Context(argc, argv).run();
}
