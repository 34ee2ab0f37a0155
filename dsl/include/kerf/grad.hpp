// Reverse-mode differentiation, as more nodes of the same graph, so that the backward pass fuses too.
#pragma once
#include <initializer_list>

#include "kerf/value.hpp"

namespace KERF_API kerf {

/// The gradient, for each of `wrt`, of the sum of all outputs weighted by their cotangents.
Values vjp(const Values& outputs, const Values& cotangents, const Values& wrt, Where = Where::here());

Values grad(const Value& scalar_loss, const Values& wrt, Where = Where::here());
/// So that `{x}` stays a list.
Values grad(const Value& scalar_loss, std::initializer_list<Value> wrt, Where = Where::here());
Value grad(const Value& scalar_loss, const Value& wrt, Where = Where::here());

}  // namespace KERF_API kerf
