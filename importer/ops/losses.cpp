// The losses of a classifier, whose classes lie along axis 1.
#include "importer/ops/arithmetic.hpp"
#include "importer/ops/indices.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

Value scores_of(const Site& site) { return widened(with_rank(site[0], 2, max_rank, "scores")); }

Value loss_of(const Site& site, const Value& log_probabilities) {
  Shape shape = log_probabilities.shape();
  shape.erase(shape.begin() + 1);
  const Value labels = cast(with_shape(site[1], shape, "labels"), i64);
  const auto* ignored = site.find<std::int64_t>("ignore_index");
  const Value counts = ignored ? labels != *ignored : broadcast_to(true, shape);
  // Class 0 stands in for an ignored label, which may be any number.
  const Value classes = wrapped_indices(site, where(counts, labels, 0), log_probabilities, 1);
  const Value weights = site.has(2)
                            ? take(widened(with_shape(site[2], {site[0].size(1)}, "weights")), classes, 0)
                            : cast(1, log_probabilities.dtype());
  Value loss = where(counts, -squeeze(gather(log_probabilities, unsqueeze(classes, 1), 1), 1) * weights, 0);
  const std::string_view reduction = site.choice("reduction", {"mean", "none", "sum"});
  if (reduction != "none") loss = sum(loss);
  if (reduction == "mean") loss /= sum(where(counts, weights, 0));
  return convert(loss, site[0].dtype());
}

Value negative_log_likelihood(const Site& site) { return loss_of(site, scores_of(site)); }

Values cross_entropy(const Site& site) {
  const Value log_probabilities = precise_log_softmax(scores_of(site), 1);
  return {loss_of(site, log_probabilities), convert(log_probabilities, site[0].dtype())};
}

}  // namespace

Operators loss_operators() {
  using namespace slots;
  const std::vector<Slot> operands{real, indices, maybe(same)};
  return {
      {"NegativeLogLikelihoodLoss",
       12,
       operands,
       {"ignore_index", "reduction"},
       one<negative_log_likelihood>},
      {"SoftmaxCrossEntropyLoss", 12, operands, {"ignore_index", "reduction"}, cross_entropy, 2},
  };
}

}  // namespace kerf::importer
