// Gradients against central differences, both in f64 on the reference device.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "dsl/ops/build.hpp"
#include "kerf/testing.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "runtime/testing/verdict.hpp"
#include "support/text.hpp"

namespace kerf {
namespace runtime {
namespace {

using dsl::Node;
using Doubles = std::vector<double>;

/// It would not be the same function in another type.
bool depends_on_bits(const Node& node) {
  using dsl::Function;
  return node.op == dsl::Op::pointwise && info(node.function).rule == dsl::TypeRule::special &&
         !node.is(Function::convert) && !node.is(Function::cast) && !node.is(Function::where);
}

/// Only the outputs of the same graph, with f64 for every float and no rounding.
dsl::GraphRef in_doubles(const dsl::GraphData& graph) {
  return rewrite(graph, [](const dsl::GraphRef& target, const Node& old, Node copy) {
    const auto as = [&](const Node* node, DType type) {
      return adopt(target, dsl::convert(value_of(target, node), type));
    };
    if (depends_on_bits(old) || old.op == dsl::Op::constant) {
      for (std::size_t i = 0; i < copy.operands.size(); ++i)
        copy.operands[i] = as(copy.operands[i], old.operands[i]->dtype);
      return as(target->intern(std::move(copy)), is_float(old.dtype) ? f64 : old.dtype);
    }
    if (is_float(copy.dtype)) copy.dtype = f64;
    if (copy.is(dsl::Function::cast)) copy.function = dsl::Function::convert;
    return target->intern(std::move(copy));
  });
}

/// The gradient of a weighted sum of one output.
struct Claim {
  std::string output;
  Doubles weights;
  /// By input; empty for one that is no float.
  std::vector<Doubles> gradients;
};

class GradientCheck {
 public:
  GradientCheck(const dsl::GraphRef& graph, Trial trial, const testing::Check& settings)
      : graph_(graph),
        trial_(std::move(trial)),
        tolerance_(tolerance_of(settings)),
        random_(settings.seed),
        forward_(compile_graph(graph, Device::cpu(), {})),
        at_point_(outputs()) {}

  bool is_defined() const { return !has_nan(*graph_, at_point_); }

  /// Tries no more than `most` elements of each input.
  void run(std::size_t most) {
    std::vector<Claim> claims;
    for (std::size_t i = 0; i < graph_->outputs.size(); ++i) {
      if (is_float(graph_->outputs[i].node->dtype)) claims.push_back(claim_for(i));
    }
    for (std::size_t input = 0; input < trial_.inputs.size(); ++input) {
      const std::size_t size = is_float(trial_.inputs[input].dtype()) ? trial_.inputs[input].size() : 0;
      for (std::size_t i = 0; i < std::min(size, most); ++i) {
        // Of too many, the first, the last, and others at random.
        check_element(claims, input, size <= most || i == 0 ? i : i == 1 ? size - 1 : random_() % size);
      }
    }
    if (compared_ == 0)
      throw ArgumentError(trial_.subject + "no element of a float input has a gradient that can be checked");
  }

 private:
  Outputs outputs() const { return forward_(trial_.arguments(*graph_, Device::cpu())); }

  Claim claim_for(std::size_t output) {
    Claim claim{graph_->outputs[output].name, {}, std::vector<Doubles>(trial_.inputs.size())};
    const Tensor result = at_point_[claim.output];
    while (claim.weights.size() < result.size()) claim.weights.push_back(0.5 + (random_() >> 11) * 0x1p-53);

    Graph both;
    const dsl::GraphRef data = dsl::ValueAccess::graph(both) = snapshot(*graph_);
    const Value y = value_of(data, data->outputs[output].node);
    Values variables;
    for (const auto& [name, node] : data->inputs) {
      if (is_float(node->dtype)) variables.push_back(value_of(data, node));
    }
    const std::string weights = "weights of " + claim.output;
    const std::string gradients = "gradients of " + claim.output;
    both.output_list(gradients, vjp({y}, {both.input(weights, f64, y.shape())}, variables));
    Args args = trial_.arguments(*graph_, Device::cpu());
    args.emplace_back(weights, Tensor::from(claim.weights, result.shape(), Device::cpu()));
    const std::vector<Tensor> found = compile(both, Device::cpu())(args).list(gradients);
    for (std::size_t input = 0, next = 0; input < trial_.inputs.size(); ++input) {
      if (is_float(trial_.inputs[input].dtype())) claim.gradients[input] = found[next++].to_vector<double>();
    }
    return claim;
  }

  struct Slope {
    double central = 0;
    /// Half the difference between the slopes on the two sides, which is large at a kink or a jump, and the
    /// rounding errors.
    double doubt = 0;
  };

  Slope slope_of(const Claim& claim, const Outputs& below, const Outputs& above, double step) const {
    const Doubles low = below[claim.output].to_vector<double>();
    const Doubles middle = at_point_[claim.output].to_vector<double>();
    const Doubles high = above[claim.output].to_vector<double>();
    double rise = 0;
    double bend = 0;
    double rounding = 0;
    for (std::size_t i = 0; i < middle.size(); ++i) {
      if (low[i] == middle[i] && high[i] == middle[i]) continue;
      rise += claim.weights[i] * (high[i] - low[i]);
      bend += claim.weights[i] * std::abs((high[i] - middle[i]) - (middle[i] - low[i]));
      rounding += claim.weights[i] * std::abs(middle[i]) * 4 * std::numeric_limits<double>::epsilon();
    }
    return {rise / (2 * step), (bend + rounding) / (2 * step)};
  }

  void check_element(const std::vector<Claim>& claims, std::size_t input, std::size_t element) {
    double& x = static_cast<double*>(trial_.inputs[input].data())[element];
    const double start = x;
    const double step = 1e-6 * std::max(1.0, std::abs(start));
    if (!std::isfinite(start)) return;
    x = start - step;
    const Outputs below = outputs();
    x = start + step;
    const Outputs above = outputs();
    x = start;
    for (const Claim& claim : claims) {
      const auto [slope, doubt] = slope_of(claim, below, above, step);
      if (!std::isfinite(slope) || !std::isfinite(doubt)) continue;  // At the edge of the function's domain.
      ++compared_;
      const double gradient = claim.gradients[input][element];
      const double room =
          tolerance_.absolute.value_or(1e-7) + tolerance_.relative.value_or(1e-5) * std::abs(slope);
      if (std::abs(gradient - slope) <= room + doubt) continue;
      throw GraphError(
          fmt::format("{}the gradient of a weighted sum of output {} by input {} is {:.9g} at {}, but "
                      "central differences "
                      "give {:.9g}",
                      trial_.subject, quote(claim.output), quote(graph_->inputs[input].name), gradient,
                      place_text(element, trial_.inputs[input].shape()), slope));
    }
  }

  dsl::GraphRef graph_;
  Trial trial_;
  Tolerance tolerance_;
  std::mt19937_64 random_;
  Program forward_;
  Outputs at_point_;
  std::size_t compared_ = 0;
};

Trial widened(Trial trial) {
  for (Tensor& input : trial.inputs) {
    if (is_float(input.dtype()))
      input = Tensor::from(input.to_vector<double>(), input.shape(), Device::cpu());
  }
  return trial;
}

}  // namespace
}  // namespace runtime

Status testing::check_gradients(const Graph& graph, const Args& given, const Check& settings) {
  using namespace runtime;
  return verdict_of([&] {
    const dsl::GraphRef data = freeze(graph);
    const dsl::GraphRef wide = in_doubles(*data);
    const Trials trials(*data, given, settings.seed);
    const Sizes sizes = trials.sizes().modest(make_requests(*data, settings.options));
    // Each element takes two runs, and all of them about a second.
    const double affordable =
        1e7 / (trials.sizes().work(sizes) * static_cast<double>(data->inputs.size()) + 1);
    Trial trial;
    for (const FloatRange floats : {FloatRange::around_zero, FloatRange::positive}) {
      trial = widened(trials.draw(sizes, floats));
      GradientCheck gradients(wide, trial, settings);
      if (gradients.is_defined())
        return gradients.run(static_cast<std::size_t>(std::clamp(affordable, 4.0, 1024.0)));
    }
    throw ArgumentError(fmt::format("{}an output holds NaN, so give inputs at which it has a gradient; {}",
                                    trial.subject, *source_of_nan(*wide, trial)));
  });
}

}  // namespace kerf
