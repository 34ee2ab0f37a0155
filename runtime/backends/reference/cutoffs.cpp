#include "runtime/backends/reference/cutoffs.hpp"

#include <cmath>
#include <map>

namespace kerf::runtime {

using namespace dsl;

namespace {

/// The order of top-k: any NaN comes first, and -0 equals +0.
struct BestFirst {
  bool is_real;

  bool operator()(Scalar a, Scalar b) const {
    if (!is_real) return a.integer() > b.integer();
    return a.real() > b.real() || (std::isnan(a.real()) && !std::isnan(b.real()));
  }
};

/// It holds every i64 exactly.
long double amount_at(const std::byte* address, DType type) {
  const Scalar x = load(address, type);
  return is_float(type) ? static_cast<long double>(x.real()) : static_cast<long double>(x.integer());
}

Array first_of_each_row(Array x, int axis) {
  x.shape.erase(x.shape.begin() + axis);
  x.strides.erase(x.strides.begin() + axis);
  return x;
}

}  // namespace

Array cutoffs(const Array& x, const Array& weights, const Array& targets, int axis) {
  Array result = Array::zeros(x.dtype, targets.shape);
  if (x.size() == 0) return result;
  const auto find_cutoff = [&](const std::vector<std::byte*>& at) {
    std::map<Scalar, long double, BestFirst> weight_of(BestFirst{is_float(x.dtype)});
    for (std::int64_t i = 0; i < x.shape[axis]; ++i) {
      const long double weight = amount_at(at[1] + i * weights.strides[axis], weights.dtype);
      weight_of[load(at[0] + i * x.strides[axis], x.dtype)] +=
          is_float(weights.dtype) && !(weight > 0) ? 0 : weight;
    }
    long double total = 0;
    for (const auto& [value, weight] : weight_of) {
      store(at[3], x.dtype, is_float(x.dtype) && value.real() == 0 ? Scalar() : value);
      total += weight;
      if (total >= amount_at(at[2], targets.dtype)) break;
    }
  };
  for_each_element({first_of_each_row(x, axis), first_of_each_row(weights, axis), targets, result},
                   find_cutoff);
  return result;
}

}  // namespace kerf::runtime
