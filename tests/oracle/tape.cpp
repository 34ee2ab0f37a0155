#include "oracle/tape.hpp"

namespace kerf::oracle {
namespace {

/// What flows back to one element.
struct Flow {
  Total total;
  bool is_used = false;
  bool is_ignored = false;
};

/// A cotangent times a slope. Where that is 0 times infinity, or close to overflow, the order of the factors
/// decides, so anything is allowed.
Range chained(const Range& cotangent, const Range& slope, DType type) {
  if (slope.is(1)) return cotangent;
  const Range product = cotangent * rounded(slope, type);
  const bool is_huge = cotangent.magnitude() > limits_of(working_type(type)).high * 0x1p-30L;
  return is_huge || !product.is_finite() ? Range::anything() : approximate(product, type, 4);
}

}  // namespace

Cell Tape::add(DType type, const Range& value, std::vector<Slope> slopes) {
  if (!is_float(type)) slopes.clear();
  entries_.push_back({type, value, std::move(slopes), static_cast<int>(steps_.size())});
  return static_cast<Cell>(entries_.size() - 1);
}

void Tape::ignore(Cell x) {
  copy(x);
  entries_.back().is_gap = true;
}

int Tape::end_step(std::vector<int> operands, bool is_pointwise_or_view) {
  steps_.push_back({std::move(operands), is_pointwise_or_view});
  return static_cast<int>(steps_.size()) - 1;
}

std::vector<bool> Tape::sources_of(int step) const {
  std::vector<bool> is_source(steps_.size() + 1);
  is_source[step] = true;
  for (; step >= 0; --step) {
    if (!is_source[step]) continue;
    for (const int operand : steps_[step].operands) is_source[operand] = true;
  }
  return is_source;
}

std::vector<Range> Tape::gradient(int step, const Cells& outputs, const Cells& cotangents,
                                  const Cells& variables) const {
  const std::vector<bool> is_source = sources_of(step);
  std::vector<Flow> flows(entries_.size());
  const auto flow_to = [&](Cell x) -> Flow& { return flows[static_cast<int>(x)]; };
  for (std::size_t i = 0; i < outputs.size(); ++i) flow_to(outputs[i]).total.add((*this)[cotangents[i]]);

  for (auto place = std::ssize(entries_) - 1; place >= 0; --place) {
    const Entry& own = entries_[place];
    if (!is_source[own.step] || own.slopes.empty()) continue;
    // An element that is merely unused passes on 0 times its slopes, which may be NaN. One in a gap does not.
    const Flow& flow = flows[place];
    const bool in_gap =
        own.is_gap || (flow.is_ignored && !flow.is_used && steps_[own.step].is_pointwise_or_view);
    const Range cotangent = flow.total.in(own.type);
    for (const auto& [by, slope] : own.slopes) {
      (in_gap ? flow_to(by).is_ignored : flow_to(by).is_used) = true;
      if (!in_gap) flow_to(by).total.add(rounded(chained(cotangent, slope, own.type), type_of(by)));
    }
  }
  std::vector<Range> result;
  result.reserve(variables.size());
  for (const Cell x : variables) result.push_back(flow_to(x).total.in(type_of(x)));
  return result;
}

}  // namespace kerf::oracle
