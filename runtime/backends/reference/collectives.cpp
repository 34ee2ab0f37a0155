#include "runtime/backends/reference/collectives.hpp"

#include <algorithm>
#include <array>

#include "runtime/arguments/strides.hpp"

namespace kerf::runtime {
using namespace dsl;
namespace {

/// A traced combine as a list of steps over numbered values. Floats stay doubles throughout.
class Combiner {
 public:
  Combiner(const Node& node, const std::function<Scalar(const Node*)>& value_of)
      : values_(2 * node.values().size()) {
    const Nodes nodes = reachable_from(node.combined());
    std::unordered_map<const Node*, std::size_t> places;
    for (const Node* step : nodes) {
      places[step] = step->op == Op::parameter ? step->index : values_.size();
      if (step->op == Op::parameter) continue;
      values_.push_back(step->op == Op::pointwise ? Scalar() : value_of(step));
      if (step->op != Op::pointwise) continue;
      steps_.push_back({step, places[step], {}});
      for (const Node* operand : step->operands) steps_.back().operands.push_back(places[operand]);
    }
    for (const Node* result : node.combined()) results_.push_back(places[result]);
  }

  /// total = combine(total, later).
  void operator()(std::vector<Scalar>& total, const std::vector<Scalar>& later) {
    std::ranges::copy(later, std::ranges::copy(total, values_.begin()).out);
    std::array<Scalar, 3> operands;
    for (const auto& [node, place, places] : steps_) {
      for (std::size_t i = 0; i < places.size(); ++i) operands.at(i) = values_[places[i]];
      values_[place] = evaluate(node->function, node->dtype, node->operands.back()->dtype,
                                std::span(operands).first(places.size()));
    }
    for (std::size_t i = 0; i < total.size(); ++i) total[i] = values_[results_[i]];
  }

 private:
  struct Step {
    const Node* node;
    std::size_t place;
    std::vector<std::size_t> operands;
  };
  std::vector<Scalar> values_;
  std::vector<Step> steps_;
  std::vector<std::size_t> results_;
};

}  // namespace

std::vector<Run> runs_of(SegmentForm form, const Array& descriptor, std::int64_t n, const Sizes& dims) {
  const Array dense = descriptor.dense();
  const auto at = [&](std::int64_t i) { return dense.get(i).integer(); };
  std::vector<Run> runs(is_counted(form) ? dims[0] : 0, Run{0, 0});
  const auto from = [&](std::int64_t start, std::int64_t length) {
    start = std::clamp<std::int64_t>(start, 0, n);
    return Run{start, start + std::clamp<std::int64_t>(length, 0, n - start)};
  };
  if (!info(form).is_per_element) {
    for (std::int64_t i = 0; i < std::ssize(runs); ++i) {
      runs[i] = form == SegmentForm::offsets
                    ? Run{from(at(i), 0).start, from(std::max(at(i), at(i + 1)), 0).start}
                : form == SegmentForm::lengths ? from(i > 0 ? runs[i - 1].end : 0, at(i))
                                               : from(at(2 * i), at(2 * i + 1));
    }
    return runs;
  }
  for (Run run{0, 0}; run.end < n;) {
    run = {run.end, run.end + 1};
    while (run.end < n && (form == SegmentForm::flags ? at(run.end) == 0 : at(run.end) == at(run.start)))
      ++run.end;
    if (form != SegmentForm::sorted_ids) {
      runs.push_back(run);
    } else if (at(run.start) >= 0 && at(run.start) < std::ssize(runs)) {
      runs[at(run.start)] = run;
    }
  }
  return runs;
}

std::vector<Array> run_collective(const Node& node, const std::vector<Array>& operands, const Sizes& shape,
                                  const Sizes& dims, const std::function<Scalar(const Node*)>& value_of) {
  const auto [kind, arity, exclusive, reverse] = node.collective;
  std::vector<Array> values;
  std::vector<Array> results;
  std::vector<Scalar> identity;
  for (int part = 0; part < arity; ++part) {
    values.push_back(operands[part].dense());
    results.push_back(Array::zeros(values[part].dtype, shape));
    identity.push_back(operands[arity + part].get(0));
  }
  const Sizes& whole = values[0].shape;
  const std::int64_t length = whole[node.axis];
  const std::int64_t channels = element_count({whole.begin() + node.axis + 1, whole.end()});
  std::vector<Run> runs =
      node.is_ragged() ? runs_of(node.form, operands.back(), length, dims) : std::vector<Run>();
  for (std::int64_t row = 0, rows = element_count({whole.begin(), whole.begin() + node.axis});
       !node.is_ragged() && row < rows; ++row) {
    runs.push_back({row * length, (row + 1) * length});
  }

  Combiner combine(node, value_of);
  std::vector<Scalar> total;
  std::vector<Scalar> item(arity);
  const auto write = [&](std::int64_t place) {
    for (std::size_t part = 0; part < total.size(); ++part) results[part].set(place, total[part]);
  };
  for (std::int64_t number = 0; number < std::ssize(runs); ++number) {
    const auto [start, end] = runs[number];
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      total = identity;
      for (std::int64_t i = 0; i < end - start; ++i) {
        const std::int64_t place = (reverse ? end - 1 - i : start + i) * channels + channel;
        if (exclusive) write(place);
        for (int part = 0; part < arity; ++part) item[part] = values[part].get(place);
        if (i == 0) {
          total = item;
        } else {
          combine(total, item);
        }
        if (node.op == Op::scan && !exclusive) write(place);
      }
      if (node.op == Op::reduce) write(number * channels + channel);
    }
  }
  return results;
}

Array segment_fact(const Node& node, const Array& descriptor, std::int64_t n, const Sizes& dims) {
  const SegmentFact fact = node.fact;
  Array result = Array::zeros(node.dtype, {n});
  for (std::int64_t i = 0; fact == SegmentFact::id && i < n; ++i) result.set(i, Scalar::of_integer(-1));
  for (std::int64_t id = 0; const auto [start, end] : runs_of(node.form, descriptor, n, dims)) {
    for (std::int64_t i = start; i < end; ++i) {
      const bool holds = fact == SegmentFact::inside || i == (fact == SegmentFact::first ? start : end - 1);
      result.set(i, Scalar::of_integer(fact == SegmentFact::id ? id : std::int64_t{holds}));
    }
    ++id;
  }
  return result;
}

}  // namespace kerf::runtime
