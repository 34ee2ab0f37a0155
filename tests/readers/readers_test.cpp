// Keeps the readers' harnesses alive between runs of libFuzzer, and what those runs found.
#include "readers/readers.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <random>

#include "harness/process.hpp"
#include "support/disk.hpp"

namespace kerf::test {
namespace {

TEST_CASE("each reader takes its samples, and survives damage to them") {
  std::mt19937_64 random(1);
  for (const Reader& reader : readers()) {
    CAPTURE(reader.name);
    const std::vector<std::string> samples = reader.samples();
    REQUIRE(!samples.empty());
    for (const std::string& sample : samples) CHECK(accepts(reader, sample));
    int refused = 0;
    for (int turn = 0; turn < 500; ++turn) {
      std::string bytes = samples[random() % samples.size()];
      const std::size_t place = random() % bytes.size();
      bytes[place] = static_cast<char>(bytes[place] ^ 1 << random() % 8);
      if (turn % 10 == 0) bytes.resize(place);
      refused += accepts(reader, bytes) ? 0 : 1;
    }
    CHECK(refused > 100);
  }
}

TEST_CASE("the files that once broke a reader no longer do") {
  for (const Reader& reader : readers()) {
    for (const auto& entry : std::filesystem::directory_iterator(in_repository("tests/readers/cases"))) {
      CAPTURE(entry.path());
      if (entry.path().filename().string().starts_with(reader.name))
        CHECK_NOTHROW(accepts(reader, load_file(entry.path())));
    }
  }
}

}  // namespace
}  // namespace kerf::test
