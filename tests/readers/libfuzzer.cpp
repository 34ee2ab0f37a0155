// libFuzzer's entry points, for the reader that KERF_READER names. scripts/fuzz-files builds and runs them.
#include <fmt/core.h>

#include <algorithm>

#include "readers/readers.hpp"
#include "support/disk.hpp"
#include "support/files.hpp"

namespace {

const kerf::test::Reader* reader = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer declares these names

/// Also puts the reader's samples into the folder that KERF_CORPUS names.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  using namespace kerf;
  const auto found =
      std::ranges::find(test::readers(), environment("KERF_READER").value_or(""), &test::Reader::name);
  if (found == test::readers().end()) throw ArgumentError("KERF_READER names no reader");
  reader = &*found;
  if (const auto corpus = environment("KERF_CORPUS")) {
    for (int i = 0; const std::string& sample : reader->samples())
      replace_file(fmt::format("{}/sample-{}", *corpus, i++), sample);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  kerf::test::accepts(*reader, {bytes, size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
