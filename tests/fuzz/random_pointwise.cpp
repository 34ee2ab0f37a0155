// How the fuzzer applies the pointwise ops whose results on whole numbers are exact.
#include <cmath>

#include "fuzz/random_ops.hpp"

namespace kerf::test {

Made unary(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  switch (g.between(0, 13)) {
    case 12: {
      // The sign of a zero and the bits of a NaN are free to differ.
      const Value plain = cast(where(isnan(v) | (v == 0), 1, v), g.one_of<DType>({f8e4m3, f8e5m2}));
      return {{bitcast(plain, i8), 128}};
    }
    case 13: return {{floor(kerf::uniform(cast(v, i64), cast(g.partner(v.shape()).value, i64)) * 8), 8}};
    case 0: return {{-v, x.bound}};
    case 1: return {{relu(v), x.bound}};
    case 2: return {{v + 1, x.bound + 1}};
    case 3: return {{v > 0, 1}};
    case 4: return {{g.chance(50) ? abs(v) : sign(v), x.bound}};
    case 5: return {{g.one_of<Value (*)(const Operand&)>({floor, ceil, trunc, round})(v * 0.25), x.bound}};
    case 6: return {{g.one_of<Value (*)(const Operand&)>({isnan, isinf, isfinite})(v), 1}};
    case 7: return {{g.chance(50) ? ~v : !v, x.bound + 1}};
    case 8: return {{g.chance(50) ? clamp(v, 0, 2) : leaky_relu(stop_gradient(v), 2), 2 * x.bound + 2}};
    case 9: return {{v * g.new_scalar() + as_value(v.size(0)) % 3, 3 * x.bound + 3}};
    default: {
      const DType type = g.any_dtype();
      // An infinity saturates, and a negative number wraps.
      return {{cast(v, type), is_float(type) || !is_float(v.dtype()) ? x.bound : HUGE_VAL}};
    }
  }
}

Made binary(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  const Bounded other = g.partner(v.shape());
  const Value& y = other.value;
  const double both = x.bound + other.bound;
  switch (g.between(0, 11)) {
    case 0:
    case 1: return {{v + y, both}};
    case 2: return {{v - y, both}};
    case 3: return {{v * y, x.bound * other.bound}};
    case 4: return {{g.chance(50) ? maximum(v, y) : minimum(v, y), both}};
    case 5: return {{g.one_of<Value>({v < y, v <= y, v == y, v != y}), 1}};
    case 6: return {{g.one_of<Value>({v & y, v | y, v ^ y}), 2 * both}};
    case 7: return {{g.chance(50) ? v >> y : v << (y & 3), 8 * both}};
    case 8: {
      const Value divisor = where(y == 0, 2, y);
      return {{g.one_of<Value>({floor_div(v, divisor), remainder(v, divisor), fmod(v, divisor)}), both + 2}};
    }
    case 9:
      return is_float(v.dtype()) || is_float(y.dtype()) ? Made{}
                                                        : Made{{pow(v, y % 3), std::pow(x.bound + 1, 2)}};
    default: return {{where(y > 0, v, y), both}};
  }
}

/// A `where` on the index of one axis, as a causal mask or that of padded rows is.
Made limited(RandomGraph& g, const Bounded& x) {
  const Value& v = x.value;
  if (v.rank() == 0) return {};
  const auto index_of = [&](int axis) {
    Shape shape(v.rank(), 1);
    shape[axis] = v.size(axis);
    return reshape(g.trial.graph.iota(v.size(axis), g.one_of<DType>({i32, i64})), shape);
  };
  const auto any_mask = [&] {
    const int axis = g.between(0, v.rank() - 1);
    Shape across = v.shape();
    across[axis] = 1;
    const int kind = g.between(0, 3);
    const Value limit = kind == 0 ? as_value(v.size(axis) / 2)
                        : kind == 1
                            ? index_of(g.between(0, v.rank() - 1))
                            : g.new_index(g.one_of<DType>({i32, i64}), kind == 2 ? across : Shape{1}, 20);
    const Value index = index_of(axis);
    return g.one_of<Value>({index < limit, index <= limit, limit < index, limit <= index});
  };
  Value mask = any_mask();
  if (g.chance(30)) mask = g.chance(50) ? mask & any_mask() : mask | any_mask();
  return {{g.chance(50) ? where(mask, v, 1) : where(mask, 1, v), x.bound + 1}};
}

}  // namespace kerf::test
