// The JSON under graph files, bundles and timing caches.
#include "support/json.hpp"

#include <bit>
#include <cmath>
#include <fstream>

#include "harness/errors.hpp"
#include "harness/process.hpp"

namespace kerf::test {
namespace {

TEST_CASE("JSON keeps every digit and every byte") {
  for (const double x : {0.1, -0.0, 5e-324, 1.7976931348623157e308, 1e21, 3.0, -HUGE_VAL})
    CHECK(std::bit_cast<std::int64_t>(Json::parse(Json(x).dump()).real()) == std::bit_cast<std::int64_t>(x));
  for (const std::int64_t x : {INT64_MIN, INT64_MAX}) CHECK(Json::parse(Json(x).dump()).integer() == x);
  std::string bytes = "é中😀";
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  CHECK(Json::parse(Json(bytes).dump()).string() == bytes);
  CHECK(Json("é\"\n\xff").dump() == R"("é\"\u000a\udcff")");
  CHECK(Json::parse(R"("\u00e9\ud83d\ude00\udc80\/\t")").string() == "é😀\x80/\t");
}

TEST_CASE("JSON opens as many levels as asked") {
  const Json json = Json::Object{{"a", Json::Array{1, true, Json()}}, {"b", Json::Object()}};
  CHECK(json.dump() == R"({"a": [1, true, null], "b": {}})");
  CHECK(json.dump(1) == "{\n  \"a\": [1, true, null],\n  \"b\": {}\n}\n");
}

TEST_CASE("what is not JSON is refused with its place") {
  CHECK_REFUSED(Json::parse("{\n \"a\": [1,]}"), FileError, "line 2, column 10: expected a JSON value");
  CHECK_REFUSED(Json::parse(R"({"a": 1, "a": 2})"), FileError, "the key \"a\" twice");
  CHECK_REFUSED(Json::parse(std::string(1 << 20, '[')), FileError, "nested more than 256 deep");
  CHECK_REFUSED(Json::parse("\xff\xfe{"), FileError, "UTF-16");
  CHECK_REFUSED(Json::parse("\"caf\xe9\""), FileError, "not in UTF-8");
  for (const char* text : {"", "01", "1.", "1e", "-", "1e999", "nul", "[1 2]", "{1: 2}", "\"a", "\"\\x\"",
                           "\"\\u12\"", "\"\\ud800\"", "\"\n\"", "{} {}", "NaN", "{\"a\": 1,}"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(Json::parse(text), FileError);
  }
}

TEST_CASE("child: parses too many values in 1 GB" * doctest::skip()) {
  for (const auto& [item, values] : {std::pair("0,", 1), {"[[]],", 2}, {R"({"a":0},)", 2}}) {
    std::string text = "[";
    for (std::size_t count = 0; count <= Json::max_values; count += values) text += item;
    CHECK_REFUSED(Json::parse(text + "0]"), FileError, "there are more than");
  }
#ifndef __SANITIZE_ADDRESS__
  // The peak that getrusage gives would include that of the parent process.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  std::int64_t peak_kilobytes = 0;
  status >> peak_kilobytes;
  CHECK(peak_kilobytes > 0);
  CHECK(peak_kilobytes < 1000000);
#endif
}

TEST_CASE("too many values are refused within 1 GB") {
  CHECK(Child("child: parses too many values in 1 GB", {}).passes());
}

}  // namespace
}  // namespace kerf::test
