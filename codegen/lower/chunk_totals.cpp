#include "codegen/lower/chunk_totals.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "codegen/ir/group.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/ops/monoid.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A vector of 16-bit values.
constexpr std::int64_t vector_elements = 8;

/// Whether `x` gives each element the total that `reduction` has for its row.
bool spreads(const Node& x, const Node& reduction) {
  if (x.op != Op::view) return x.rank() == 0;
  Indices own = axis_symbols(x.shape);
  own.erase(own.begin() + reduction.axis);
  return x.dims == own;
}

/// For a sum of exp(x - max), the reduction that gives that maximum. Else null.
const Node* maximum_under(const Node& sum) {
  if (!is_free_total(sum) || sum.collective.kind != MonoidKind::sum || !sum.values()[0]->is(Function::exp))
    return nullptr;
  const Node& difference = *sum.values()[0]->operands[0];
  if (!difference.is(Function::subtract) && !difference.is(Function::excess)) return nullptr;
  const Node& spread = *difference.operands[1];
  const Node& part = spread.op == Op::view ? *spread.operands[0] : spread;
  const Node* top = part.op == Op::part ? part.operands[0] : nullptr;
  const bool is_its_own = top && is_free_total(*top) && top->collective.kind == MonoidKind::maximum &&
                          top->axis == sum.axis && top->values()[0] == difference.operands[0];
  return is_its_own && spreads(spread, *top) ? top : nullptr;
}

/// The axis as [chunks, length, abreast], and a rest that is shorter than a chunk.
struct Chunking {
  Extents extents;
  std::int64_t length;
  std::int64_t abreast;

  Dim count() const { return extents.length / (length * abreast); }
  Value by_row(const Value& x) const { return relabel(x, {extents.rows, extents.length, extents.channels}); }
  Value chunks(const Value& x) const {
    return relabel(narrow(by_row(x), 1, 0, count() * length * abreast),
                   {extents.rows, count(), length, abreast * extents.channels});
  }
  Value rest(const Value& x) const {
    return narrow(by_row(x), 1, count() * length * abreast, extents.length % (length * abreast));
  }
  /// The totals of the chunks as the positions of a shorter axis.
  Value lined_up(const Value& totals) const {
    return relabel(totals, {extents.rows, count() * abreast, extents.channels});
  }
};

std::optional<Chunking> chunking_for(const Node& total, const Request& request) {
  const Policy::Chunks& policy = request.policy().chunks;
  const Extents extents = extents_of(total);
  const auto& [rows, length, channels] = extents;
  if (request.typical(rows * length * channels) < policy.fewest_elements) return std::nullopt;
  const std::int64_t usual = request.typical(length);
  const bool is_softmax = maximum_under(total) != nullptr;
  if (is_narrow(channels)) {
    if (!is_softmax || usual < policy.shortest_row || request.typical(rows) > policy.most_rows)
      return std::nullopt;
    return Chunking{extents, policy.row_chunk, 1};
  }
  std::int64_t abreast = vector_elements / std::gcd(channels.constant().value_or(0), vector_elements);
  // Other rows than the first must start at a vector too.
  if (rows != 1 && known_divisor(length) % abreast != 0) abreast = 1;
  const bool are_few =
      request.typical(rows * channels) <= policy.most_columns && usual >= policy.shortest_column;
  const std::int64_t chunk =
      std::min<std::int64_t>(power_at_most(usual / abreast / policy.fewest), policy.column_chunk);
  if ((abreast <= 2 && !(is_softmax && are_few)) || chunk < policy.column_chunk / 8) return std::nullopt;
  return Chunking{extents, chunk, abreast};
}

/// The totals that are chunked. Those along one axis stay together, and so can share a kernel.
std::unordered_map<const Node*, Chunking> choose_chunkings(const GraphData& graph, const Request& request) {
  Nodes collectives = graph.live_nodes();
  std::erase_if(collectives, [](const Node* node) { return !node->is_collective(); });
  std::unordered_map<const Node*, Chunking> chosen;
  for (const Node* node : collectives) {
    const auto chunking =
        is_free_total(*node) && !chosen.contains(node) ? chunking_for(*node, request) : std::nullopt;
    if (!chunking) continue;
    Nodes as_large = collectives;
    std::erase_if(as_large, [&](const Node* other) {
      return product(other->values()[0]->shape) != product(node->values()[0]->shape);
    });
    // Any other collective of these elements has a kernel that the total may join as it is.
    const auto is_alike = [&](const Node* other) {
      return is_free_total(*other) && extents_of(*other) == chunking->extents;
    };
    if (!std::ranges::all_of(as_large, is_alike)) continue;
    for (const Node* other : as_large) chosen.emplace(other, *chunking);
  }
  return chosen;
}

Values total_in_chunks(const GraphRef& graph, const Node& total, const Chunking& chunking) {
  const TracedMonoid monoid = monoid_of(graph, total);
  const Values values = values_of(graph, total.values());
  Values parts;
  for (const Value& x : values) parts.push_back(chunking.chunks(x));
  parts = reduce_with(parts, monoid, 2, true);
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i] = cat({chunking.lined_up(parts[i]), chunking.rest(values[i])}, 1);
  return reduce_with(parts, monoid, 1, true);
}

/// `top` is the maximum of each whole row.
Values exponentials_in_chunks(const GraphRef& graph, const Node& sum, const Value& top,
                              const Chunking& chunking) {
  const Node& difference = *sum.values()[0]->operands[0];
  const Value x = chunking.chunks(value_of(graph, difference.operands[0]));
  const Value tops = reduce_with({x}, builtin_monoid(MonoidKind::maximum, x.dtype()), 2, true)[0];
  const TracedMonoid monoid = monoid_of(graph, sum);
  // A chunk of -inf must not give NaN, which the row's maximum would not.
  const Value sums = reduce_with({exp(apply(Function::excess, {x, tops}))}, monoid, 2, true)[0];
  const Value shares =
      chunking.lined_up(sums) * exp(apply(difference.function, {chunking.lined_up(tops), top}));
  return reduce_with({cat({shares, chunking.rest(value_of(graph, sum.values()[0]))}, 1)}, monoid, 1, true);
}

}  // namespace

GraphRef chunk_totals(const GraphRef& graph, const Request& request) {
  if (request.batch_invariant) return nullptr;
  const std::unordered_map<const Node*, Chunking> chosen = choose_chunkings(*graph, request);
  if (chosen.empty()) return nullptr;
  std::unordered_map<const Node*, Values> totals;
  return rewrite(*graph, [&](const GraphRef& target, const Node& old, Node node) {
    if (const auto found = chosen.find(&old); found != chosen.end()) {
      const Node* top = maximum_under(old);
      totals[&old] = top ? exponentials_in_chunks(target, node, totals.at(top)[0], found->second)
                         : total_in_chunks(target, node, found->second);
    }
    if (old.op == Op::part && chosen.contains(old.operands[0]))
      return adopt(target, relabel(totals[old.operands[0]][old.index], old.shape));
    return target->intern(std::move(node));
  });
}

}  // namespace kerf::codegen
