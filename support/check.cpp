#include "support/check.hpp"

#include <fmt/core.h>

namespace kerf {

void internal_error(std::string_view what, Where where) {
  throw InternalError(fmt::format("a bug in kerf, at {}:{}: {}", where.file, where.line, what));
}

}  // namespace kerf
