#include "dsl/ir/call.hpp"

#include <string>
#include <utility>

namespace kerf::dsl {
namespace {
thread_local const OriginScope* innermost_scope = nullptr;
thread_local const Origin* outermost_call = nullptr;
}  // namespace

OriginScope::OriginScope(OriginRef origin)
    : origin_(std::move(origin)), outer_(std::exchange(innermost_scope, this)) {}

OriginScope::~OriginScope() { innermost_scope = outer_; }

const OriginRef& OriginScope::current() {
  static const OriginRef none;
  return innermost_scope ? innermost_scope->origin_ : none;
}

Call::Call(std::string_view op, Where where) {
  if (innermost_scope) return;
  const std::string_view path = where.file;
  scope_.emplace(std::make_shared<const Origin>(
      Origin{std::string(op), std::string(path.substr(path.rfind('/') + 1)), where.line}));
  outermost_call = OriginScope::current().get();
}

Call::~Call() {
  if (scope_) outermost_call = nullptr;
}

std::string_view Call::current_op() {
  return OriginScope::current() ? std::string_view(OriginScope::current()->op) : "the graph";
}

void Call::fail(std::string_view message) {
  if (!outermost_call) throw GraphError(std::string(message));
  const std::string place = outermost_call->place();
  throw GraphError(fmt::format("{}{}{}: {}", place, place.empty() ? "" : ": ", outermost_call->op, message));
}

int resolve_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) fail("there is no axis {} in a shape of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace kerf::dsl
