#include "kerf/sorting.hpp"

#include "dsl/ops/build.hpp"
#include "kerf/indexing.hpp"

namespace kerf {
using namespace dsl;
namespace {

Value best_indices(Value x, const Dim& k, int axis, bool largest, DType index_type) {
  if (x.rank() == 0)
    return with_an_axis(x, [&](const Value& y) { return best_indices(y, k, axis, largest, index_type); });
  axis = resolve_axis(axis, x.rank());
  if (index_type != i32 && index_type != i64)
    fail("the index type is {}, but must be i32 or i64", to_string(index_type));
  const Dim length = x.size(axis);
  const std::string named = to_string(length);
  x = require_nonnegative(x, k, fmt::format("k = {} to be at least 0", to_string(k)));
  x = require_nonnegative(x, length - k,
                          fmt::format("k = {} to be at most the axis length {}", to_string(k), named));
  x = require_nonnegative(x, longest_ranked_axis(index_type) - length,
                          fmt::format("the axis length {} to be {}", named,
                                      index_type == i32 ? "below 2^31, or i64 indices" : "at most 2^40"));
  Shape shape = x.shape();
  shape[axis] = k;
  return make({.op = Op::top_k, .dtype = index_type, .shape = shape, .axis = axis, .largest = largest}, {x});
}

}  // namespace

// The values are a gather, which keeps their bits and gives them their gradient.

TopK topk(const Value& x, const Dim& k, int axis, TopKOptions options, Where where) {
  const Call call("topk", where);
  const Value indices = best_indices(x, k, axis, options.largest, options.index_type);
  return {gather(x, indices, axis), indices};
}

Value sort(const Value& x, int axis, Sort options, Where where) {
  const Call call("sort", where);
  return gather(x, argsort(x, axis, options), axis);
}

Value argsort(const Value& x, int axis, Sort options, Where where) {
  const Call call("argsort", where);
  return best_indices(x, pad_rank(x, 1).size(axis), axis, options.descending, options.index_type);
}

}  // namespace kerf
