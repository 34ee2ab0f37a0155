#include "codegen/lower/lower_searches.hpp"

#include <algorithm>
#include <bit>

#include "dsl/ops/moves.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::int64_t max_unrolled_keys = 1024;

bool searches_rows(const Node* node) { return node->op == Op::search && node->operands.size() == 2; }

/// Whether a key comes before a query, or with `right` not after it. NaN comes last.
Value is_passed(const Value& key, const Value& query, bool right) {
  if (!is_float(key.dtype()))
    return right ? convert(key, i64) <= convert(query, i64) : convert(key, i64) < convert(query, i64);
  return right ? (key <= query) | isnan(query) : ~((key >= query) | isnan(key));
}

Value search_by_steps(const Value& keys, const Value& queries, bool right) {
  const Dim length = keys.size(-1);
  Shape shape = queries.shape();
  shape.back() = length;
  const Value rows = broadcast_to(keys, shape);
  // With the length known to be positive, no load needs a test.
  const Condition condition = proves_less(0, length) ? Condition::valid : Condition::nonnegative;
  Value count = broadcast_to(literal({}, i32), queries.shape());
  const auto try_count = [&](const Value& next) {
    const Value key = make({.op = Op::gather,
                            .dtype = keys.dtype(),
                            .shape = queries.shape(),
                            .axis = keys.rank() - 1,
                            .condition = condition},
                           {rows, next - 1});
    count = where(is_passed(key, queries, right), next, count);
  };
  if (const auto known = length.constant()) {
    // Steps that add up to the length never pass the end. Where their number allows, they stay a little below
    // half, since exact halves of a round length would all meet in one bank of shared memory.
    auto later = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(*known))) - 1;
    for (std::int64_t left = *known; left > 0; later /= 2) {
      const std::int64_t step = std::max({left * 15 / 32, left - later, std::int64_t{1}});
      try_count(count + step);
      left -= step;
    }
  } else {
    const Value end = convert(as_value(length), i32);
    for (auto step = std::bit_floor(static_cast<unsigned>(range_of(length).high)); step > 0; step /= 2)
      try_count(minimum(count + step, end));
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
