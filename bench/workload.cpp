#include "workload.hpp"

#include <cmath>

#include "dsl/hash.hpp"
#include "runtime/sizes.hpp"
#include "runtime/strides.hpp"

namespace kerf::bench {

Sizes Workload::sizes_of(const Shape& shape) const { return runtime::evaluate(shape, named_sizes_); }

Value Workload::uniform(const std::string& name, DType type, const Shape& shape, double low, double high,
                        double share_read) {
  const auto draw = [=, sizes = sizes_of(shape), seed = inputs.size()] {
    std::vector<float> values(runtime::element_count(sizes));
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<float>(low + (high - low) * 0x1p-24 *
                                               static_cast<double>(dsl::mix(dsl::mix(seed, i), 0) >> 40));
    }
    return Tensor::from(values, type, sizes, Device::cpu());
  };
  inputs.push_back({name, draw, share_read});
  return graph.input(name, type, shape);
}

Value Workload::centred(const std::string& name, DType type, const Shape& shape, double share_read) {
  return uniform(name, type, shape, -std::sqrt(3.0), std::sqrt(3.0), share_read);
}

Value Workload::given(const std::string& name, const Shape& shape, const Sizes& values) {
  inputs.push_back(
      {name, [values, sizes = sizes_of(shape)] { return Tensor::from(values, sizes, Device::cpu()); }});
  return graph.input(name, i64, shape);
}

Dim Workload::named(const std::string& name, std::int64_t size) {
  profile.push_back(variation.naming == Naming::at_min   ? DimRange{name, size, 16 * size, 32 * size}
                    : variation.naming == Naming::at_max ? DimRange{name, 0, size / 16, size}
                                                         : DimRange{name, 0, size, 2 * size});
  named_sizes_.push_back(size);
  return graph.dim(name);
}

std::int64_t Workload::scaled(std::int64_t size) const {
  return static_cast<std::int64_t>(std::ceil(static_cast<double>(size) * variation.scale));
}

Dim Workload::rows(std::int64_t count) {
  const bool is_constant = variation.naming == Naming::usual || variation.naming == Naming::lengths;
  return is_constant ? scaled(count) : named("rows", scaled(count));
}

Dim Workload::length(std::int64_t size) {
  return variation.naming == Naming::lengths ? named("length", size) : size + variation.extra;
}

Workload Entry::make() const {
  Workload workload;
  workload.variation = variation;
  define(workload);
  return workload;
}

}  // namespace kerf::bench
