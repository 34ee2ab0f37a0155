#include "runtime/arguments/strides.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "dsl/symbolic/division.hpp"
#include "runtime/access.hpp"

namespace kerf::runtime {
namespace {

/// Looks for multiples of some strides, each from 0 up to a bound, that add up to a target.
class SumSearch {
 public:
  /// Adds a stride that may be taken from `low` to `high` times.
  void add(std::int64_t stride, std::int64_t low, std::int64_t high) {
    least_ += stride * (stride < 0 ? high : low);
    if (stride == 0 || low == high) return;
    const auto same = std::ranges::find(terms_, std::abs(stride), &Term::stride);
    (same == terms_.end() ? terms_.emplace_back(Term{std::abs(stride)}) : *same).most += high - low;
  }

  bool reaches(std::int64_t target) {
    std::ranges::sort(terms_, {}, &Term::stride);
    for (std::size_t i = 1; i < terms_.size(); ++i) {
      const Term& finer = terms_[i - 1];
      terms_[i].finer_reach = finer.finer_reach + finer.stride * finer.most;
      terms_[i].finer_divisor = std::gcd(finer.finer_divisor, finer.stride);
    }
    return solve(terms_.size(), target - least_);
  }

 private:
  struct Term {
    std::int64_t stride;
    std::int64_t most = 0;
    std::int64_t finer_reach = 0;
    std::int64_t finer_divisor = 0;
  };

  bool solve(std::size_t count, std::int64_t target) {
    if (count == 0 || target < 0) return target == 0;
    const Term& term = terms_[count - 1];
    if (target % std::gcd(term.stride, term.finer_divisor) != 0) return false;
    const std::int64_t fewest =
        std::max<std::int64_t>(-dsl::floor_quotient(term.finer_reach - target, term.stride), 0);
    for (std::int64_t times = std::min(term.most, target / term.stride); times >= fewest; --times) {
      if (--steps_left_ < 0 || solve(count - 1, target - times * term.stride)) return true;
    }
    return false;
  }

  std::vector<Term> terms_;
  std::int64_t least_ = 0;
  std::int64_t steps_left_ = 1 << 20;
};

std::int64_t element_bytes(const View& view) { return static_cast<std::int64_t>(size_of(view.dtype())); }

void add_bytes(SumSearch& search, const View& view, std::int64_t sign) {
  const Sizes& shape = Access::shape(view);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1)
      search.add(sign * Access::strides(view)[axis] * element_bytes(view), 0, shape[axis] - 1);
  }
  search.add(sign, 0, element_bytes(view) - 1);
}

}  // namespace

std::int64_t element_count(const Sizes& shape) {
  std::int64_t nonzero = 1;
  bool is_empty = false;
  for (const std::int64_t size : shape) {
    if (size < 0) throw ArgumentError(fmt::format("the shape {} has a negative size", shape_text(shape)));
    is_empty |= size == 0;
    if (__builtin_mul_overflow(nonzero, std::max<std::int64_t>(size, 1), &nonzero) ||
        nonzero > INT64_MAX / 16) {
      throw ArgumentError(fmt::format("a tensor of shape {} does not fit in memory", shape_text(shape)));
    }
  }
  return is_empty ? 0 : nonzero;
}

Sizes dense_strides(const Sizes& shape) {
  Sizes strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * std::max<std::int64_t>(shape[axis], 1);
  return strides;
}

std::string shape_text(const Sizes& shape) { return to_string(Shape(shape.begin(), shape.end())); }

ByteRange byte_range(const View& view) {
  const auto start = reinterpret_cast<std::intptr_t>(view.data());
  return {start + Access::layout(view).first_byte, start + Access::layout(view).last_byte};
}

bool overlaps_itself(const View& view) {
  if (Access::layout(view).is_dense) return false;
  const Sizes& shape = Access::shape(view);
  const Sizes& strides = Access::strides(view);
  // Two elements meet if their indices first differ on some axis, and the later axes make up for it.
  std::int64_t later_reach = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (std::abs(strides[axis]) <= later_reach) {
      SumSearch search;
      search.add(strides[axis], 1, shape[axis] - 1);
      for (std::size_t later = axis + 1; later < shape.size(); ++later)
        search.add(strides[later], 1 - shape[later], shape[later] - 1);
      if (search.reaches(0)) return true;
    }
    later_reach += std::abs(strides[axis]) * (shape[axis] - 1);
  }
  return false;
}

bool overlap(const View& a, const View& b) {
  SumSearch search;
  add_bytes(search, a, 1);
  add_bytes(search, b, -1);
  return search.reaches(reinterpret_cast<std::intptr_t>(b.data()) -
                        reinterpret_cast<std::intptr_t>(a.data()));
}

}  // namespace kerf::runtime
