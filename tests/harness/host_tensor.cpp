#include "harness/host_tensor.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <random>

#include "dsl/ir/scalar.hpp"
#include "runtime/arguments/strides.hpp"

namespace kerf::test {
namespace {

template <class T>
std::vector<std::byte> encode(const std::vector<T>& values, DType dtype, const Sizes& shape) {
  if (std::ssize(values) != element_count(shape)) {
    throw std::logic_error(
        fmt::format("{} values do not fill the shape {}", values.size(), runtime::shape_text(shape)));
  }
  std::vector<std::byte> bytes(values.size() * size_of(dtype));
  if (!bytes.empty()) dsl::convert_elements(values.data(), dtype_of<T>(), bytes.data(), dtype, values.size());
  return bytes;
}

template <class T>
std::vector<T> decode(const HostTensor& x) {
  std::vector<T> values(x.size());
  if (!values.empty())
    dsl::convert_elements(x.bytes.data(), x.dtype, values.data(), dtype_of<T>(), values.size());
  return values;
}

template <class T, class Agree>
std::string first_mismatch(const HostTensor& actual, const HostTensor& expected, const Agree& agree) {
  const std::vector<T> got = decode<T>(actual);
  const std::vector<T> wanted = decode<T>(expected);
  std::size_t first = 0;
  std::size_t count = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!agree(got[i], wanted[i]) && count++ == 0) first = i;
  }
  if (count == 0) return "";
  return fmt::format("element {} of {} {} is {}, not {} ({} differ)", first, to_string(actual.dtype),
                     runtime::shape_text(actual.shape), got[first], wanted[first], count);
}

template <class Agree>
std::string compare(const HostTensor& actual, const HostTensor& expected, const Agree& numbers_agree) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return fmt::format("it is {} {}, not {} {}", to_string(actual.dtype), runtime::shape_text(actual.shape),
                       to_string(expected.dtype), runtime::shape_text(expected.shape));
  }
  if (actual.bytes == expected.bytes) return "";
  if (actual.dtype == boolean) {
    // As bytes, so that garbage does not pass for true.
    HostTensor got = actual;
    HostTensor wanted = expected;
    got.dtype = wanted.dtype = u8;
    return first_mismatch<std::int64_t>(got, wanted, std::equal_to());
  }
  if (!is_float(actual.dtype)) return first_mismatch<std::int64_t>(actual, expected, std::equal_to());
  return first_mismatch<double>(actual, expected, [&](double got, double wanted) {
    if (std::isnan(got) || std::isnan(wanted)) return std::isnan(got) && std::isnan(wanted);
    return std::isinf(got) || std::isinf(wanted) ? got == wanted : numbers_agree(got, wanted);
  });
}

}  // namespace

std::int64_t element_count(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

HostTensor::HostTensor(DType type, Sizes sizes)
    : dtype(type), shape(std::move(sizes)), bytes(size() * size_of(dtype)) {}
HostTensor::HostTensor(DType type, Sizes sizes, const Reals& values)
    : dtype(type), shape(std::move(sizes)), bytes(encode(values, dtype, shape)) {}
HostTensor::HostTensor(DType type, Sizes sizes, const Integers& values)
    : dtype(type), shape(std::move(sizes)), bytes(encode(values, dtype, shape)) {}
HostTensor::HostTensor(DType type, Sizes sizes, std::initializer_list<double> values)
    : HostTensor(type, std::move(sizes), Reals(values)) {}

Reals HostTensor::reals() const { return decode<double>(*this); }
Integers HostTensor::integers() const { return decode<std::int64_t>(*this); }

HostTensor HostTensor::reshaped(Sizes sizes) const {
  if (element_count(sizes) != size()) throw std::logic_error("reshaped: the element counts differ");
  HostTensor result = *this;
  result.shape = std::move(sizes);
  return result;
}

Tensor HostTensor::to(Device device) const {
  return Tensor::from_host(bytes.data(), size(), dtype, dtype, shape, device);
}

HostTensor to_host(const Tensor& tensor) {
  HostTensor result(tensor.dtype(), tensor.shape());
  tensor.to_host(result.bytes.data(), result.dtype);
  return result;
}

HostTensor vector_of(DType dtype, const Reals& values) { return {dtype, {std::ssize(values)}, values}; }

HostTensor filled(DType dtype, const Sizes& shape, double value) {
  return {dtype, shape, Reals(element_count(shape), value)};
}

HostTensor counting(DType dtype, const Sizes& shape) {
  Integers values(element_count(shape));
  std::iota(values.begin(), values.end(), 0);
  return {dtype, shape, values};
}

HostTensor uniform(DType dtype, const Sizes& shape, std::uint64_t seed, double low, double high) {
  std::mt19937_64 random(seed);
  Reals values(element_count(shape));
  for (double& value : values) value = low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53;
  return {dtype, shape, values};
}

HostTensor whole_numbers(DType dtype, const Sizes& shape, std::uint64_t seed, int low, int high) {
  std::mt19937_64 random(seed);
  Integers values(element_count(shape));
  for (std::int64_t& value : values) value = low + static_cast<std::int64_t>(random() % (high - low + 1));
  return {dtype, shape, values};
}

double epsilon_of(DType dtype) {
  if (size_of(dtype) == 1) return dtype == f8e4m3 ? 0x1p-3 : 0x1p-2;
  return dtype == f16 ? 0x1p-10 : dtype == bf16 ? 0x1p-7 : dtype == f32 ? 0x1p-23 : 0x1p-52;
}

std::string difference(const HostTensor& actual, const HostTensor& expected, Tolerance tolerance) {
  const double relative = tolerance.epsilons * epsilon_of(expected.dtype);
  return compare(actual, expected, [&](double got, double wanted) {
    return std::abs(got - wanted) <= relative * std::max(tolerance.scale, std::abs(wanted));
  });
}

std::string bit_difference(const HostTensor& actual, const HostTensor& expected) {
  return compare(actual, expected, [](double got, double wanted) {
    return got == wanted && std::signbit(got) == std::signbit(wanted);
  });
}

}  // namespace kerf::test
