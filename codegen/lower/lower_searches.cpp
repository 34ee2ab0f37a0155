#include "codegen/lower/lower_searches.hpp"

#include <algorithm>
#include <bit>

#include "codegen/lower/lower_sorts.hpp"
#include "dsl/ops/moves.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::int64_t max_unrolled_keys = 1024;

bool searches_rows(const Node* node) { return node->op == Op::search && node->operands.size() == 2; }

Value search_by_steps(const Value& keys, const Value& queries, bool right) {
  const auto ordered = [](const Value& x) {
    return is_float(x.dtype()) ? keys_of(x, false) : convert(x, i64);
  };
  const Dim length = keys.size(-1);
  Shape shape = queries.shape();
  shape.back() = length;
  const Value rows = broadcast_to(keys, shape);
  Value count = broadcast_to(literal({}, i32), queries.shape());
  const Value end = convert(as_value(length), i32);
  // With the length known to be positive, the last key stands in for those past it, and no load needs a test.
  const Condition condition = proves_less(0, length) ? Condition::valid : Condition::nonnegative;
  for (auto step = std::bit_floor(static_cast<unsigned>(range_of(length).high)); step > 0; step /= 2) {
    const Value next = minimum(count + step, end);
    const Value key = ordered(make({.op = Op::gather,
                                    .dtype = keys.dtype(),
                                    .shape = queries.shape(),
                                    .axis = keys.rank() - 1,
                                    .condition = condition},
                                   {rows, next - 1}));
    count = where(right ? key <= ordered(queries) : key < ordered(queries), next, count);
  }
  return convert(count, i64);
}

}  // namespace

GraphRef lower_searches(const GraphRef& graph) {
  if (std::ranges::none_of(graph->live_nodes(), searches_rows)) return graph;
  return rewrite(*graph, [](const GraphRef& target, const Node& old, Node node) {
    if (!searches_rows(&old)) return target->intern(std::move(node));
    const Value keys = value_of(target, node.operands[0]);
    const Value queries = value_of(target, node.operands[1]);
    const Dim length = keys.size(-1);
    return adopt(target, range_of(length).high <= max_unrolled_keys
                             ? search_by_steps(keys, queries, node.largest)
                             : count_before(keys, queries, row_starts(keys), as_value(length), node.largest));
  });
}

}  // namespace kerf::codegen
