// Ops on each element, with broadcasting and PyTorch's type promotion.
#pragma once
#include "kerf/value.hpp"

namespace KERF_API kerf {

Value operator+(const Operand&, const Operand&);
Value operator-(const Operand&, const Operand&);
Value operator*(const Operand&, const Operand&);
/// True division: integers give f32.
Value operator/(const Operand&, const Operand&);
/// The same as `remainder`.
Value operator%(const Operand&, const Operand&);
Value operator-(const Operand&);

Value operator<(const Operand&, const Operand&);
Value operator>(const Operand&, const Operand&);
Value operator<=(const Operand&, const Operand&);
Value operator>=(const Operand&, const Operand&);
Value operator==(const Operand&, const Operand&);
Value operator!=(const Operand&, const Operand&);

// Bitwise on integers, and so logical on booleans.
Value operator&(const Operand&, const Operand&);
Value operator|(const Operand&, const Operand&);
Value operator^(const Operand&, const Operand&);
Value operator<<(const Operand&, const Operand&);
Value operator>>(const Operand&, const Operand&);
Value operator~(const Operand&);
/// True where the operand is zero.
Value operator!(const Operand&);

inline Value& operator+=(Value& x, const Operand& y) { return x = Operand(x, y.where) + y; }
inline Value& operator-=(Value& x, const Operand& y) { return x = Operand(x, y.where) - y; }
inline Value& operator*=(Value& x, const Operand& y) { return x = Operand(x, y.where) * y; }
inline Value& operator/=(Value& x, const Operand& y) { return x = Operand(x, y.where) / y; }
inline Value& operator%=(Value& x, const Operand& y) { return x = Operand(x, y.where) % y; }
inline Value& operator&=(Value& x, const Operand& y) { return x = Operand(x, y.where) & y; }
inline Value& operator|=(Value& x, const Operand& y) { return x = Operand(x, y.where) | y; }
inline Value& operator^=(Value& x, const Operand& y) { return x = Operand(x, y.where) ^ y; }
inline Value& operator<<=(Value& x, const Operand& y) { return x = Operand(x, y.where) << y; }
inline Value& operator>>=(Value& x, const Operand& y) { return x = Operand(x, y.where) >> y; }

Value abs(const Operand&);
Value sign(const Operand&);
Value floor(const Operand&);
Value ceil(const Operand&);
Value trunc(const Operand&);
Value exp(const Operand&);
Value exp2(const Operand&);
Value expm1(const Operand&);
Value log(const Operand&);
Value log2(const Operand&);
Value log10(const Operand&);
Value log1p(const Operand&);
Value sqrt(const Operand&);
Value rsqrt(const Operand&);
Value cbrt(const Operand&);
Value sin(const Operand&);
Value cos(const Operand&);
Value tan(const Operand&);
Value asin(const Operand&);
Value acos(const Operand&);
Value atan(const Operand&);
Value sinh(const Operand&);
Value cosh(const Operand&);
Value tanh(const Operand&);
Value asinh(const Operand&);
Value acosh(const Operand&);
Value atanh(const Operand&);
Value erf(const Operand&);
Value erfc(const Operand&);
Value lgamma(const Operand&);
Value tgamma(const Operand&);
Value isnan(const Operand&);
Value isinf(const Operand&);
Value isfinite(const Operand&);
Value signbit(const Operand&);
/// Halves go to the even neighbour.
Value round(const Operand&);

Value pow(const Operand&, const Operand&);
Value atan2(const Operand&, const Operand&);
Value hypot(const Operand&, const Operand&);
Value copysign(const Operand&, const Operand&);
Value logaddexp(const Operand&, const Operand&);
/// Rounds down. Integer division by zero gives 0.
Value floor_div(const Operand&, const Operand&);
/// Has the sign of the divisor.
Value remainder(const Operand&, const Operand&);
/// Has the sign of the dividend.
Value fmod(const Operand&, const Operand&);
/// Both propagate NaN.
Value minimum(const Operand&, const Operand&);
Value maximum(const Operand&, const Operand&);
Value clamp(const Operand& x, const Operand& low, const Operand& high);
Value where(const Operand& condition, const Operand& if_true, const Operand& if_false);
/// Always rounds. A float cast to an integer saturates, and NaN gives 0. A cast to 8 bits saturates too, but
/// keeps NaN.
Value cast(const Operand&, DType);
/// The same bits as another type of their size. It has no gradient.
Value bitcast(const Value&, DType, Where = Where::here());
/// A random f32 strictly between 0 and 1 for each pair of integers, by Philox4x32-10. It is the same on every
/// device and in every release.
Value uniform(const Value& seed, const Value& counter, Where = Where::here());
Value stop_gradient(const Operand&);

Value relu(const Operand&);
Value sigmoid(const Operand&);
Value silu(const Operand&);
Value softplus(const Operand&);
Value gelu(const Operand&);
Value elu(const Operand& x, const Operand& alpha = 1.0);
Value leaky_relu(const Operand& x, const Operand& slope = 0.01);
/// A 1-D slope runs along axis 1.
Value prelu(const Operand& x, const Operand& slope);

}  // namespace KERF_API kerf
