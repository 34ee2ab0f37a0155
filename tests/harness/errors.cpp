#include "harness/errors.hpp"

namespace kerf::test {

void check_contains(const std::string& text, const std::string& part, Where where) {
  INFO("line ", where.line, " looks for \"", part, "\" in: ", text);
  CHECK(text.find(part) != std::string::npos);
}

}  // namespace kerf::test
