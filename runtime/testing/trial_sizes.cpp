#include "runtime/testing/trial_sizes.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "runtime/access.hpp"

namespace kerf::runtime {
namespace {

/// Several tiles of any kernel, and a prime.
constexpr std::int64_t long_size = 20'011;
/// No more open sizes than this get a trial in which they alone are long.
constexpr std::size_t most_long_sizes = 6;
/// About a second of the reference device.
constexpr double affordable_work = 2e7;

/// Values to try in place of `start`, the nearest first.
Sizes neighbours_of(std::int64_t start, std::int64_t root) {
  constexpr std::int64_t reach = 4096;
  Sizes values;
  for (std::int64_t step = 1; step <= reach; ++step)
    values.insert(values.end(), {start + step, start - step});
  values.insert(values.end(), {root, root + 1, root - 1});
  return values;
}

}  // namespace

bool TrialSizes::Need::holds(const Sizes& sizes) const {
  const std::int64_t value = dsl::evaluate(amount, sizes);
  return is_zero ? value == 0 : value >= 0;
}

TrialSizes::TrialSizes(const dsl::GraphData& graph, Sizes given, const std::vector<const View*>& inputs)
    : nodes_(graph.live_nodes()), given_(std::move(given)) {
  const SizeSolver solver(graph, {});
  solver.learn(inputs, given_);
  for (int slot = 0; slot < std::ssize(given_); ++slot) {
    if (given_[slot] == SizeSolver::unknown) open_.push_back(slot);
  }
  const auto add = [&](const Dim& amount, bool is_zero) {
    if (!amount.constant()) needs_.push_back({amount, is_zero});
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const dsl::Node* input = graph.inputs[i].node;
    nodes_.push_back(input);
    for (int axis = 0; axis < input->rank(); ++axis)
      add(input->shape[axis] - (inputs[i] ? Access::shape(*inputs[i])[axis] : 0), inputs[i] != nullptr);
  }
  for (const dsl::Node* condition : solver.conditions())
    add(condition->dims[0], condition->condition == dsl::Condition::zero);
}

double TrialSizes::work(const Sizes& sizes) const try {
  double total = 0;
  for (const dsl::Node* node : nodes_) {
    double elements = 1;
    for (const Dim& size : node->shape) elements *= static_cast<double>(dsl::evaluate(size, sizes));
    total += elements;
  }
  return total;
} catch (const ArgumentError&) {
  return HUGE_VAL;  // A size overflows.
}

Sizes TrialSizes::cycling(std::initializer_list<std::int64_t> values) const {
  Sizes sizes = given_;
  for (std::size_t i = 0; i < open_.size(); ++i) sizes[open_[i]] = values.begin()[i % values.size()];
  return sizes;
}

/// Of the changes to one size that meet this need, one that breaks the fewest others.
std::optional<Sizes> TrialSizes::mended(const Sizes& sizes, const Need& need,
                                        const codegen::Request& request) const {
  constexpr int most_tries = 64;
  std::set<int> slots;
  dsl::for_each_symbol(need.amount, [&](const dsl::Atom& size) { slots.insert(size.slot); });
  std::optional<Sizes> best;
  auto fewest = std::ssize(needs_);
  // Sizes tend to be declared from the outermost to the innermost, and the later ones to follow the earlier.
  for (auto slot = slots.rbegin(); slot != slots.rend() && fewest > 0; ++slot) {
    if (given_[*slot] != SizeSolver::unknown) continue;
    Sizes moved = sizes;
    ++moved[*slot];
    const std::int64_t amount = dsl::evaluate(need.amount, sizes);
    const std::int64_t slope = dsl::evaluate(need.amount, moved) - amount;
    const auto [low, high] = request.sizes[*slot].range;
    int tries = 0;
    for (const std::int64_t value :
         neighbours_of(sizes[*slot], sizes[*slot] - (slope ? amount / slope : 0))) {
      moved[*slot] = value;
      if (value < low || value > high || !need.holds(moved)) continue;
      const auto broken = std::ranges::count_if(needs_, [&](const Need& x) { return !x.holds(moved); });
      if (broken < fewest) std::tie(best, fewest) = std::pair(moved, broken);
      if (fewest == 0 || ++tries == most_tries) break;
    }
  }
  return best;
}

bool TrialSizes::fit(Sizes& sizes, const codegen::Request& request) const try {
  bool is_in_profile = true;
  for (std::size_t slot = 0; slot < sizes.size(); ++slot) {
    const auto [low, high] = request.sizes[slot].range;
    if (given_[slot] == SizeSolver::unknown) sizes[slot] = std::clamp(sizes[slot], low, high);
    is_in_profile &= low <= sizes[slot] && sizes[slot] <= high;
  }
  for (std::size_t moves = 0; is_in_profile && moves <= 16 + 2 * open_.size(); ++moves) {
    const auto broken = std::ranges::find_if(needs_, [&](const Need& need) { return !need.holds(sizes); });
    if (broken == needs_.end()) return true;
    const std::optional<Sizes> next = mended(sizes, *broken, request);
    if (!next) break;
    sizes = *next;
  }
  return false;
} catch (const ArgumentError&) {
  return false;  // A size overflows.
}

Sizes TrialSizes::modest(const std::vector<codegen::Request>& requests) const {
  Sizes sizes;
  for (const codegen::Request& request : requests) {
    for (const Sizes& start : {cycling({13, 5, 7, 3, 11}), cycling({4})}) {
      sizes = start;
      if (fit(sizes, request)) return sizes;
    }
  }
  return sizes;
}

std::vector<Sizes> TrialSizes::spread(const std::vector<codegen::Request>& requests) const {
  std::vector<Sizes> all;
  for (const codegen::Request& request : requests) {
    const Sizes small = modest({request});
    const double budget = std::max(affordable_work, work(small));
    const auto add = [&](Sizes sizes) {
      if (work(sizes) > budget || !fit(sizes, request) || work(sizes) > budget) return false;
      if (std::ranges::count(all, sizes) == 0) all.push_back(std::move(sizes));
      return true;
    };
    const auto bounded = [&](const auto& choose) {
      Sizes sizes = small;
      for (const int slot : open_) {
        const codegen::SizeBounds& bounds = request.sizes[slot];
        if (bounds.range.high != dsl::Interval::unbounded) sizes[slot] = choose(bounds);
      }
      return sizes;
    };
    for (const Sizes& sizes :
         {small, cycling({1}), cycling({0}), cycling({67, 37, 19, 131}), cycling({128, 64})})
      add(sizes);
    for (const int slot : std::span(open_).first(std::min(open_.size(), most_long_sizes))) {
      Sizes sizes = small;
      const std::int64_t high = request.sizes[slot].range.high;
      sizes[slot] = std::min(long_size, high);
      while (sizes[slot] > small[slot] && !add(sizes)) sizes[slot] /= 2;
      sizes[slot] = high;
      if (high != dsl::Interval::unbounded) add(sizes);
    }
    add(bounded([](const codegen::SizeBounds& bounds) { return bounds.typical; }));
    add(bounded([](const codegen::SizeBounds& bounds) { return bounds.range.high; }));
  }
  return all.empty() ? std::vector<Sizes>{modest(requests)} : all;
}

}  // namespace kerf::runtime
