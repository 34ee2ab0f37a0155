#include "importer/forecasts.hpp"

#include <array>

#include "dsl/ops/build.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "support/text.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// The named size in slot i is taken to be `first + i * step`, starting again every 256 slots.
struct Sample {
  std::int64_t first;
  std::int64_t step;
};
/// Equal sizes that are even and odd, and unequal ones in both orders.
constexpr std::array<Sample, 4> large_sizes{{{1680, 0}, {1009, 0}, {1000, 3}, {2001, -3}}};
constexpr Sample usual_sizes{64, 0};

/// In multiplications, and in multiplications for each element that is read or written.
constexpr double least_slow_work = 1 << 24;
constexpr double least_slow_reuse = 16;

std::int64_t value_at(const Dim& size, Sample sample) {
  return offset_of(
      substitute(size, [&](const Atom& atom) { return Dim(sample.first + atom.slot % 256 * sample.step); }));
}

double usual_count(const Shape& shape) {
  double count = 1;
  for (const Dim& size : shape) count *= static_cast<double>(value_at(size, usual_sizes));
  return count;
}

}  // namespace

std::int64_t Assumptions::settle(const Dim& size, std::string_view role) {
  if (const auto constant = size.constant()) return *constant;
  const std::int64_t value = value_at(size, large_sizes[0]);
  for (const Sample sample : large_sizes) {
    if (value_at(size, sample) != value)
      fail("its {} is {}, which varies from run to run; fix the inputs' shapes when importing", role,
           to_string(size));
  }
  assumptions_.push_back(
      {std::string(Call::current_op()), size - value,
       fmt::format("the {} that it has for large sizes, unless the inputs' shapes are fixed "
                   "when importing",
                   role)});
  return value;
}

Value Assumptions::guard(Value x) const {
  for (const auto& [node, excess, text] : assumptions_) {
    const Call call(node, no_place);
    x = require_zero(x, excess, text);
  }
  return x;
}

void SlowProducts::note(const Shape& product, const Values& operands_and_result) {
  const double work = usual_count(product);
  double traffic = 0;
  for (const Value& x : operands_and_result) traffic += usual_count(x.shape());
  if (work < least_slow_work || work < least_slow_reuse * traffic) return;
  ++count_;
  if (work <= most_work_) return;
  most_work_ = work;
  largest_ = fmt::format("{}, with {} multiplications", Call::current_op(), to_string(dsl::product(product)));
}

std::optional<std::string> SlowProducts::warning() const {
  if (count_ == 0) return std::nullopt;
  return fmt::format(
      "the model has {}, which kerf computes as plain products and sums, far more slowly than a library for "
      "them would; the largest is {}",
      counted(count_, "large matrix product"), largest_);
}

}  // namespace kerf::importer
