// The gradient of any monoid.
//
// For y[i] = f(y[i-1], x[i]), let A[i] and B[i] be the derivatives of f by its earlier and later
// operand. The cotangent of y[i] is r[i] = g[i] + A[i+1]' r[i+1], and dx[i] = B[i]' r[i]. What
// element i hands back, q[i] = A[i]' (g[i] + q[i+1]), is an affine map of q[i+1], so one exclusive
// scan the other way gives q[i+1] with no shift and no division.
#include <algorithm>
#include <map>

#include "dsl/grad/backward.hpp"
#include "dsl/ops/membership.hpp"
#include "dsl/ops/monoid.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::dsl {
namespace {

/// Entries that are zero by structure are absent.
using Vector = std::map<int, Value>;
using Matrix = std::map<std::pair<int, int>, Value>;

template <class Key>
void add_term(std::map<Key, Value>& sums, const Key& key, const Value& term) {
  if (const auto [entry, added] = sums.emplace(key, term); !added) entry->second = entry->second + term;
}

Vector multiply(const Matrix& matrix, const Vector& vector) {
  Vector result;
  for (const auto& [place, entry] : matrix) {
    if (vector.contains(place.second))
      add_term(result, place.first, absorbing_product(entry, vector.at(place.second)));
  }
  return result;
}

Matrix multiply(const Matrix& left, const Matrix& right) {
  Matrix result;
  for (const auto& [a, x] : left) {
    for (const auto& [b, y] : right) {
      if (a.second == b.first) add_term(result, {a.first, b.second}, absorbing_product(x, y));
    }
  }
  return result;
}

/// q -> matrix * q + offset, which a scan sees as one tuple.
struct AffineMap {
  Matrix matrix;
  Vector offset;

  Values flat() const {
    Values values;
    for (const auto& entry : matrix) values.push_back(entry.second);
    for (const auto& entry : offset) values.push_back(entry.second);
    return values;
  }

  /// The map with the same structure and these entries.
  AffineMap with(const Values& values) const {
    AffineMap map = *this;
    auto next = values.begin();
    for (auto& entry : map.matrix) entry.second = *next++;
    for (auto& entry : map.offset) entry.second = *next++;
    return map;
  }

  /// Makes room for every entry that composing such maps can fill.
  void close(const Value& zero) {
    for (std::size_t size = 0; size != matrix.size() + offset.size();) {
      size = matrix.size() + offset.size();
      for (const auto& [place, entry] : Matrix(matrix)) {
        offset.emplace(place.first, zero);
        for (const auto& other : Matrix(matrix)) {
          if (place.second == other.first.first)
            matrix.emplace(std::pair(place.first, other.first.second), zero);
        }
      }
      for (const auto& entry : offset) matrix.emplace(std::pair(entry.first, entry.first), zero);
    }
  }
};

/// The offset of the composition of all maps that a scan in this direction visits before each element.
Vector scan_affine(AffineMap maps, const Value& like, const Axis& along, bool reverse) {
  const DType type = promote(maps.flat());
  maps.close(literal({}, type));
  Values operands = convert_all(maps.flat(), type);
  for (Value& operand : operands) operand = broadcast_to(operand, like.shape());
  AffineMap identity = maps.with(Values(operands.size(), 0));
  for (auto& [place, entry] : identity.matrix) entry = place.first == place.second ? 1 : 0;
  const auto compose = [&](const Values& earlier, const Values& later) {
    const AffineMap first = maps.with(earlier);
    const AffineMap second = maps.with(later);
    AffineMap both{multiply(second.matrix, first.matrix), multiply(second.matrix, first.offset)};
    for (const auto& [row, entry] : second.offset) add_term(both.offset, row, entry);
    return both.flat();
  };
  const TracedMonoid monoid = trace({identity.flat(), compose}, operands, MonoidKind::linear);
  return maps.with(scan_with(operands, monoid, along, {.exclusive = true, .reverse = reverse})).offset;
}

/// The floats that a combine depends on: its parameters, and the values that it captures, however those were
/// computed.
Nodes leaves_of_combine(const Node& collective) {
  std::unordered_set<const Node*> of_parameters;
  std::unordered_set<const Node*> used(collective.combined().begin(), collective.combined().end());
  Nodes nodes = reachable_from(collective.combined());
  for (const Node* node : nodes) {
    const auto depends = [&](const Node* x) { return of_parameters.contains(x); };
    if (node->op != Op::parameter && std::ranges::none_of(node->operands, depends)) continue;
    of_parameters.insert(node);
    used.insert(node->operands.begin(), node->operands.end());
  }
  std::erase_if(nodes, [&](const Node* node) {
    const bool is_captured = used.contains(node) && !of_parameters.contains(node) && node->op != Op::literal;
    return !is_float(node->dtype) || (!is_captured && node->op != Op::parameter);
  });
  return nodes;
}

/// The identity is the first result of an exclusive scan, and the total of an empty row or segment.
void add_for_identity(const GraphRef& graph, const Node& node, const Cotangents& parts,
                      std::vector<Contribution>& results) {
  if (node.op == Op::scan && !node.collective.exclusive) return;
  const Axis along = axis_of(graph, node);
  const Value x = value_of(graph, node.operands[0]);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const Node* identity = node.identity()[part];
    if (!parts[part] || identity->op == Op::literal) continue;
    const Value& g = parts[part]->value;
    const Value shows = node.op == Op::scan ? is_first(x, along, node.collective.reverse)
                        : along.segments    ? pad_rank(along.segments->lengths() == 0, g.rank())
                                            : as_value(x.size(node.axis)) == 0;
    results.push_back({identity, {sum(where(shows, g, 0))}});
  }
}

class MonoidGradient {
 public:
  MonoidGradient(const GraphRef& graph, const Node& node, GapMask live)
      : graph_(graph),
        node_(node),
        along_(axis_of(graph, node)),
        monoid_(monoid_of(graph, node)),
        values_(values_of(graph, node.values())),
        before_(scan_with(values_, monoid_, along_, {.exclusive = true, .reverse = node.collective.reverse})),
        first_(is_first(values_[0], along_, node.collective.reverse)),
        leaves_(leaves_of_combine(node)),
        live_(std::move(live)) {
    if (avoids_identity()) {
      for (std::size_t i = 0; i < values_.size(); ++i) before_[i] = where(first_, values_[i], before_[i]);
    }
  }

  std::vector<Contribution> contributions(const Vector& g) {
    differentiate_parts_reached_by(g);
    const Vector r = running_cotangents(g);
    std::vector<Contribution> results;
    Vector by_value = multiply(by_later_, r);
    for (const auto& entry : r) by_value.emplace(entry.first, 0);
    for (auto& [part, dx] : by_value) {
      if (avoids_identity()) dx = where(first_, r.contains(part) ? r.at(part) : Value(0), dx);
      results.push_back({node_.operands[part], {per_element(dx, values_[part].dtype()), live_}});
    }
    for (const auto& [leaf, share] : multiply(by_scalar_, r)) {
      results.push_back({leaves_[leaf], {sum(per_element(where(first_, 0, share), leaves_[leaf]->dtype))}});
    }
    return results;
  }

 private:
  /// The first element is combined with nothing. Only some monoids have the right derivative at their
  /// identity.
  bool avoids_identity() const {
    return monoid_.kind != MonoidKind::product && monoid_.kind != MonoidKind::logsumexp &&
           monoid_.kind != MonoidKind::linear;
  }

  Value per_element(const Value& x, DType type) const {
    return masked(broadcast_to(convert(x, type), values_[0].shape()), live_);
  }

  void differentiate_parts_reached_by(const Vector& g) {
    const int arity = node_.collective.arity;
    std::vector<int> parts;
    for (const auto& entry : g) parts.push_back(entry.first);
    for (std::size_t next = 0; next < parts.size(); ++next) {
      const int part = parts[next];
      const Cotangents row = backward(graph_, {monoid_.combined[part]}, {Value(1)},
                                      values_of(graph_, leaves_), Variables::independent);
      for (int leaf = 0; leaf < std::ssize(row); ++leaf) {
        const std::optional<Cotangent>& derivative = row[leaf];
        if (!derivative) continue;
        const Value entry = instantiate(derivative->value, before_, values_);
        const int number = leaves_[leaf]->index;
        if (leaves_[leaf]->op != Op::parameter) {
          by_scalar_.emplace(std::pair(leaf, part), entry);
        } else if (number >= arity) {
          by_later_.emplace(std::pair(number - arity, part), entry);
        } else {
          by_earlier_.emplace(std::pair(number, part), entry);
          if (std::ranges::count(parts, number) == 0) parts.push_back(number);
        }
      }
    }
  }

  /// r. An exclusive scan shows y[i-1] at i, so there g[i] passes to i-1 as it is.
  Vector running_cotangents(const Vector& g) const {
    const bool exclusive = node_.collective.exclusive;
    const AffineMap handed_back{by_earlier_, exclusive ? g : multiply(by_earlier_, g)};
    Vector r = handed_back.offset.empty()
                   ? Vector()
                   : scan_affine(handed_back, values_[0], along_, !node_.collective.reverse);
    if (!exclusive) {
      for (const auto& [part, cotangent] : g) add_term(r, part, cotangent);
    }
    return r;
  }

  const GraphRef& graph_;
  const Node& node_;
  Axis along_;
  TracedMonoid monoid_;
  Values values_;
  Values before_;
  Value first_;
  Nodes leaves_;
  GapMask live_;
  // The transposes of A and B, and the derivatives by captured values.
  Matrix by_earlier_;
  Matrix by_later_;
  Matrix by_scalar_;
};

}  // namespace

std::vector<Contribution> collective_cotangents(const GraphRef& graph, const Node& node,
                                                const Cotangents& parts) {
  const Axis along = axis_of(graph, node);
  const Value x = value_of(graph, node.operands[0]);
  const auto [kind, arity, exclusive, reverse] = node.collective;
  const bool is_scan = node.op == Op::scan;
  Vector g;
  // A mask of whole dense rows stays true of the operands.
  std::vector<GapMask> masks;
  for (int part = 0; part < arity; ++part) {
    if (!parts[part]) continue;
    const auto& [cotangent, live] = *parts[part];
    g.emplace(part, is_scan ? cotangent : broadcast_to(spread(cotangent, x, along), x.shape()));
    masks.push_back(is_scan ? if_constant_along(live, node.axis) : live ? unsqueeze(*live, node.axis) : live);
  }
  GapMask live = along.segments ? is_inside(x, along) : masks[0];
  for (std::size_t i = 1; !along.segments && i < masks.size(); ++i) live = either(live, masks[i]);
  if (kind == MonoidKind::sum)
    return {{node.operands[0], {is_scan ? cumsum(g.at(0), along, {exclusive, !reverse}) : g.at(0), live}}};
  // The general rule would give the same, by two scans.
  if (!is_scan && (kind == MonoidKind::maximum || kind == MonoidKind::minimum)) {
    const Value places =
        convert(index_along(x.shape(), node.axis), range_of(x.size(node.axis)).high < INT32_MAX ? i32 : i64);
    const Value winner = first_winner(x, places, along, kind == MonoidKind::maximum, true);
    return {{node.operands[0], {where(places == winner, g.at(0), 0), live}}};
  }
  if (!is_scan) {
    for (auto& entry : g) entry.second = where(is_first(x, along, true), entry.second, 0);
  }
  std::vector<Contribution> results = MonoidGradient(graph, node, live).contributions(g);
  add_for_identity(graph, node, parts, results);
  return results;
}

}  // namespace kerf::dsl
