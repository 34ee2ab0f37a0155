// Type promotion, as PyTorch does it.
#include <algorithm>
#include <array>

#include "dsl/ops/build.hpp"

namespace kerf::dsl {
namespace {

int kind_of(DType type) { return is_float(type) ? 2 : type == boolean ? 0 : 1; }

DType wider(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == u8 && b == i8) return i16;
  if (a == f16 && b == bf16) return f32;
  return b;
}

}  // namespace

DType promote(const Values& values) {
  std::array<std::optional<DType>, 4> by_tier;
  for (const Value& x : values) {
    auto& widest = by_tier.at(static_cast<std::size_t>(ValueAccess::tier(x)));
    widest = wider(widest.value_or(x.dtype()), x.dtype());
  }
  std::optional<DType> result;
  for (auto tier = std::ssize(by_tier) - 1; tier >= 0; --tier) {
    const std::optional<DType> type = by_tier.at(tier);
    if (!type || (result && kind_of(*type) <= kind_of(*result))) continue;
    // A double literal beside integers asks for a float, not for f64.
    result = result && tier == 0 && is_float(*type) ? f32 : *type;
  }
  return result.value_or(f32);
}

Value convert(const Value& x, DType type) {
  if (x.dtype() == type) return x;
  const Node& node = node_of(x);
  const Value converted =
      node.op == Op::literal
          ? literal(convert(Scalar::of_integer(node.number), node.dtype, compute_type(type)), type)
          : make({.op = Op::pointwise, .dtype = type, .shape = node.shape, .function = Function::convert},
                 {x});
  return with_tier(converted, ValueAccess::tier(x));
}

Values convert_all(Values values, DType type) {
  for (Value& x : values) x = convert(x, type);
  return values;
}

Value to_float(const Value& x) { return is_float(x.dtype()) ? x : convert(x, f32); }

}  // namespace kerf::dsl
