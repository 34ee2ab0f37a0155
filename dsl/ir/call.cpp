#include "dsl/ir/call.hpp"

#include <string>

namespace kerf::dsl {
namespace {
thread_local const Call* outermost = nullptr;
}

Call::Call(std::string_view op, Where where) : op_(op), where_(where) {
  if (!outermost) outermost = this;
}

Call::~Call() {
  if (outermost == this) outermost = nullptr;
}

std::string_view Call::current_op() { return outermost ? outermost->op_ : "the graph"; }

void Call::fail(std::string_view message) {
  if (!outermost) throw GraphError(std::string(message));
  const std::string_view path = outermost->where_.file;
  if (path.empty()) throw GraphError(fmt::format("{}: {}", outermost->op_, message));
  throw GraphError(fmt::format("{}:{}: {}: {}", path.substr(path.rfind('/') + 1), outermost->where_.line,
                               outermost->op_, message));
}

int resolve_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) fail("there is no axis {} in a shape of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace kerf::dsl
