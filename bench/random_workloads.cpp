// Ordinary graphs that nobody has tuned for: a view or two, then pointwise work, norms, scans and a reduction
// along one axis, and perhaps their gradient. One pass over memory could do each of them.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "workload.hpp"

namespace kerf::bench {
namespace {

class RandomJob {
 public:
  RandomJob(Workload& workload, std::uint64_t seed)
      : w_(workload), random_(seed), type_(one_of(std::array{f32, f32, bf16, bf16, f16})), naming_(below(4)) {
    if (naming_ == 0) w_.variation.naming = Naming::bare;
  }

  void define() {
    const bool only_moves = chance(25);
    if (only_moves && chance(20)) type_ = u8;
    const bool is_ragged = !only_moves && chance(22);
    const Value input = w_.uniform("x", type_, is_ragged ? ragged_shape() : dense_shape(), 0.25, 2);
    Value x = input;
    for (auto views = only_moves ? 1 + below(2) : !is_ragged && chance(20) ? 1 : 0; views > 0; --views)
      x = view(x);
    if (!only_moves) x = along_an_axis(x, is_ragged);
    if (type_ != u8 && (!only_moves || chance(50))) x = pointwise(x);
    const bool differentiates = type_ != u8 && chance(20);
    w_.graph.output("out", differentiates ? vjp({x}, {operand(x.shape())}, {input})[0] : x);
    w_.tolerance = type_ == f32 ? 1e-3 : type_ == u8 ? 0 : 0x1p-6;
  }

 private:
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(random_() >> 1) % count; }
  bool chance(int percent) { return below(100) < percent; }
  template <class Choices>
  typename Choices::value_type one_of(const Choices& choices) {
    return choices.at(static_cast<std::size_t>(below(std::ssize(choices))));
  }

  /// For an input of 32 to 256 MB, which the output doubles.
  std::int64_t elements() { return ((32 + below(225)) << 20) / static_cast<std::int64_t>(size_of(type_)); }

  /// With a profile or with none, the outermost size is named. So are half of the others, in some graphs.
  Dim size(std::int64_t value, bool is_outermost) {
    const bool is_named = naming_ != 3 && (is_outermost || (naming_ != 2 && chance(40)));
    return is_named ? w_.named(fmt::format("n{}", names_++), value) : Dim(value);
  }

  Shape dense_shape() {
    constexpr std::array<std::int64_t, 22> round{4,    8,    16,   32,    64,    64,    96,   128,
                                                 128,  256,  320,  512,   768,   1024,  1024, 2048,
                                                 4096, 4096, 7168, 14336, 32000, 131072};
    constexpr std::array<std::int64_t, 10> odd{3, 7, 21, 49, 77, 197, 1000, 1023, 4097, 50257};
    std::int64_t left = elements();
    Shape shape;
    for (auto inner = 1 + below(3); inner > 0; --inner) {
      const std::int64_t value = chance(25) ? one_of(odd) : one_of(round);
      if (left / value < 4) continue;
      left /= value;
      shape.insert(shape.begin(), size(value, false));
    }
    shape.insert(shape.begin(), size(left, true));
    return shape;
  }

  Shape ragged_shape() {
    const std::int64_t channels = one_of(std::array{1, 1, 1, 3, 8, 64, 256});
    const Dim rows = w_.named("rows", elements() / channels);
    return channels == 1 ? Shape{rows} : Shape{rows, channels};
  }

  Value operand(const Shape& shape) {
    return w_.uniform(fmt::format("x{}", w_.inputs.size()), type_, shape, 0.25, 1);
  }

  Value view(const Value& x) {
    const int axis = static_cast<int>(below(x.rank()));
    const std::int64_t length = w_.sizes_of(x.shape())[axis];
    switch (length < 4 ? 0 : below(7)) {
      case 0:
      case 1: {
        std::vector<int> order(x.rank());
        std::iota(order.begin(), order.end(), 0);
        std::swap(order[axis], order[(axis + 1 + below(std::max(x.rank() - 1, 1))) % x.rank()]);
        return permute(x, order);
      }
      case 2: return cat({x, operand(x.shape())}, axis);
      case 3: return pad(x, axis, one_of(std::array{1, 3, 8}), below(2));
      case 4: return flip(x, axis);
      case 5:
        return cat({slice(x, axis, x.size(axis) / 2, to_end), slice(x, axis, 0, x.size(axis) / 2)}, axis);
      default: return shift(x, axis, 1);
    }
  }

  Value pointwise(const Value& x) {
    Shape along_one(x.rank(), 1);
    if (x.rank() > 1) {
      const auto axis = chance(70) ? x.rank() - 1 : static_cast<int>(below(x.rank()));
      along_one[axis] = x.size(axis);
    }
    switch (below(6)) {
      case 0: return x * operand(along_one) + 0.5;
      case 1: return x + operand(x.shape());
      case 2: return silu(x);
      case 3: return gelu(x);
      case 4: return where(x > 1, x, x * 0.1);
      default: return tanh(x);
    }
  }

  Value along_an_axis(Value x, bool is_ragged) {
    const std::int64_t rows = w_.sizes_of(x.shape())[0];
    const Axis axis =
        is_ragged ? Axis(w_.random_segments(x.size(0), rows / one_of(std::array{8, 32, 200, 2000}) + 1))
                  : Axis(chance(55) ? x.rank() - 1 : static_cast<int>(below(x.rank())));
    const auto steps = below(3);
    for (auto step = steps; step > 0; --step) {
      if (chance(50)) x = pointwise(x);
      switch (below(7)) {
        case 0: x = softmax(x, axis); break;
        case 1: x = log_softmax(x, axis); break;
        case 2: x = rms_norm(x, axis); break;
        case 3: x = layer_norm(x, axis); break;
        case 4: x = cumsum(x * 0x1p-12, axis, {.reverse = chance(30)}); break;
        case 5: x = cummax(x, axis); break;
        default: x = linear_scan(operand(x.shape()), x, axis);
      }
    }
    if (steps > 0 && chance(75)) return x;
    return chance(60) ? mean(pointwise(x), axis) : chance(50) ? logsumexp(x, axis) : amax(x, axis);
  }

  Workload& w_;
  std::mt19937_64 random_;
  DType type_;
  /// 0: named sizes and no profile; 1: with a profile; 2: only the outermost is named; 3: constants.
  std::int64_t naming_;
  int names_ = 0;
};

}  // namespace

Entry random_workload(std::uint64_t seed) {
  return {fmt::format("random/{}", seed), 0, 0, [seed](Workload& w) { RandomJob(w, seed).define(); }};
}

}  // namespace kerf::bench
