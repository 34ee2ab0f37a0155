#include "codegen/fuse/pull.hpp"

#include <algorithm>

#include "codegen/fuse/in_place.hpp"
#include "codegen/lower/cuts.hpp"
#include "dsl/ops/scatters.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/check.hpp"
#include "support/hash.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::size_t max_pieces = 1 << 16;

struct Place {
  const Node* node;
  Indices indices;
  /// Where this fails, the indices may be out of range and nothing may be read.
  Guard guard;
  bool operator==(const Place&) const = default;
};

struct PlaceHash {
  std::size_t operator()(const Place& place) const {
    std::uint64_t result = place.node->id;
    for (const Dim& index : place.indices) result = mix(result, hash(index));
    return result;
  }
};

class Pull {
 public:
  Pull(ExprPool& pool, const NodeSet& materialised, const NodeSet& rough)
      : pool_(pool), materialised_(materialised), rough_(rough) {}

  /// Set this to be told, in `cuts`, where the box of the indices should be cut.
  const Shape* box = nullptr;
  std::optional<Cuts> cuts;
  const Node* computed = nullptr;
  Exprs parameters;

  const Expr* at(const Place& place) {
    if (const auto found = done_.find(place); found != done_.end()) return found->second;
    const Expr* result =
        is_read(place.node) ? read({{place.node, place.indices}}, place.guard) : compute(place);
    return done_[place] = result;
  }

  /// Puts an index that comes from data on `axis`, and gives whether it is in range.
  const Expr* index_by(const Expr* index, int axis, const Dim& extent, Place& place) {
    if (const Expr* narrow = pool_.as_i32(index)) index = narrow;
    const DType type = index->dtype == i32 && range_of(extent).high <= INT32_MAX ? i32 : i64;
    const Expr* wide = pool_.convert(index, type);
    const Expr* valid =
        pool_.apply(Function::bit_and, boolean,
                    {pool_.apply(Function::less_equal, boolean, {pool_.literal({}, type), wide}),
                     pool_.apply(Function::less, boolean, {wide, pool_.convert(pool_.index(extent), type)})});
    place.indices[axis] = ExprPool::symbol_for(index, extent);
    add_condition(place.guard, ExprPool::condition_for(valid));
    return valid;
  }

 private:
  bool is_in_memory(const Node* node) const {
    return node->op == Op::input || node->op == Op::constant ||
           (node != computed && materialised_.contains(node));
  }
  bool is_read(const Node* node) const {
    return is_in_memory(node) || node->op == Op::part || node->op == Op::membership;
  }

  /// What kerf itself has stored of a 16-bit float is in the compute type.
  static DType read_type(const Node* node) {
    return node->op == Op::input || node->op == Op::constant ? node->dtype : stored_type(*node);
  }

  const Expr* read(std::vector<Source> sources, const Guard& guard) {
    const DType type = read_type(sources[0].node);
    return pool_.intern(
        {.kind = ExprKind::read, .dtype = type, .sources = std::move(sources), .guard = guard});
  }

  const Expr* compute(const Place& place) {
    const Node& node = *place.node;
    const DType type = compute_type(node.dtype);
    switch (node.op) {
      case Op::literal:
        return pool_.convert(pool_.literal(node.value, type), is_fp8(node.dtype) ? node.dtype : type);
      case Op::scalar: return pool_.intern({.kind = ExprKind::scalar, .dtype = type, .number = node.index});
      case Op::parameter: return parameters.at(node.index);
      case Op::size: return pool_.index(node.dims[0]);
      case Op::iota: return pool_.index(place.indices[0]);
      case Op::pointwise: return pointwise(place);
      case Op::view: return at(through_view(place));
      case Op::cat: return cat(place);
      case Op::gather: return gather(place);
      case Op::overwrite: return at({node.operands[0], place.indices, place.guard});
      case Op::search:
        return pool_.intern({.kind = ExprKind::search,
                             .dtype = i64,
                             .operands = operands_at(place, 1),
                             .number = node.largest ? 1 : 0,
                             .node = node.operands[0]});
      case Op::check:
        return pool_.intern(
            {.kind = ExprKind::finding, .dtype = i32, .operands = operands_at(place), .number = node.index});
      default: internal_error("cannot pull " + describe(node));
    }
  }

  static Place through_view(const Place& place) {
    return {place.node->operands[0], substitute_all(place.node->dims, replace_axes(place.indices)),
            place.guard};
  }

  Exprs operands_at(const Place& place, std::size_t first = 0) {
    Exprs operands;
    for (const Node* operand : std::span(place.node->operands).subspan(first)) {
      operands.push_back(operand->rank() == 0 ? at({operand, {}, {}})
                                              : at({operand, place.indices, place.guard}));
    }
    return operands;
  }

  const Expr* pointwise(const Place& place) {
    const Node& node = *place.node;
    Exprs operands = operands_at(place);
    if (node.function == Function::where) return pool_.choose(operands[0], operands[1], operands[2]);
    if (node.function == Function::cast) return pool_.convert(operands[0], node.dtype);
    if (node.function == Function::convert) return pool_.convert(operands[0], compute_type(node.dtype));
    const DType type = node.operands[0]->dtype;
    if (node.function == Function::bitcast)
      return pool_.apply(node.function, node.dtype, {pool_.convert(operands[0], type)});
    for (const Expr*& operand : operands) operand = pool_.convert(operand, compute_type(type));
    const Expr* result = pool_.apply(node.function, compute_type(node.dtype), operands);
    return rough_.contains(&node) ? pool_.quick(with_product_fused(node, result)) : result;
  }

  /// A sum or difference as one instruction with a rough product among its operands.
  const Expr* with_product_fused(const Node& node, const Expr* result) {
    const bool subtracts = node.is(Function::subtract);
    if (result->dtype != f32 || (!subtracts && !node.is(Function::add))) return result;
    for (const int side : {0, 1}) {
      const Expr* product = result->operands[side];
      if (!node.operands[side]->is(Function::multiply) || !rough_.contains(node.operands[side]) ||
          product->kind != ExprKind::function)
        continue;
      Exprs operands{product->operands[0], product->operands[1], result->operands[1 - side]};
      if (subtracts)
        operands[side == 0 ? 2 : 0] = pool_.apply(Function::negate, f32, {operands[side == 0 ? 2 : 0]});
      return pool_.intern(
          {.kind = ExprKind::function, .operands = operands, .function = Function::add, .number = 1});
    }
    return result;
  }

  const Expr* gather(const Place& place) {
    const Node& node = *place.node;
    Place source{node.operands[0], place.indices, place.guard};
    const Expr* index = at({node.operands[1], place.indices, place.guard});
    if (node.condition == Condition::valid) {
      source.indices[node.axis] = ExprPool::symbol_for(index, source.node->shape[node.axis]);
      return at(source);
    }
    const Expr* valid = index_by(index, node.axis, source.node->shape[node.axis], source);
    const Expr* value = at(source);
    return is_zero_outside(value, source.guard)
               ? value
               : pool_.choose(valid, value, pool_.literal({}, compute_type(node.dtype)));
  }

  const Expr* cat(const Place& place) {
    const Node& node = *place.node;
    const Dim& index = place.indices[node.axis];
    const auto [first, last] = locate(node, index);
    if (first != last && box && !cuts) cuts = find_cuts(node, index, *box);
    if (first != last && cuts)
      return pool_.literal({}, compute_type(node.dtype));  // The caller starts again.

    std::vector<Place> operands;
    std::vector<Dim> chosen;
    for (std::size_t i = first; i <= last; ++i) {
      Place& operand = operands.emplace_back(Place{node.operands[i], place.indices, place.guard});
      operand.indices[node.axis] = index - node.dims[i];
      chosen.push_back(i == last ? 0 : node.dims[i + 1] - 1 - index);
      if (i > first) add_condition(operand.guard, index - node.dims[i]);
      add_condition(operand.guard, chosen.back());
    }
    if (const Expr* single = read_one_of(operands, chosen, place.guard)) return single;
    if (const Expr* padded = read_between_zeros(operands)) return padded;
    const Expr* result = at(operands.back());
    for (std::size_t i = operands.size() - 1; i-- > 0;) {
      result = pool_.choose(pool_.intern({.kind = ExprKind::test, .dtype = boolean, .dims = {chosen[i]}}),
                            at(operands[i]), result);
    }
    return result;
  }

  /// A guarded read of memory gives 0 by itself.
  bool is_zero_outside(const Expr* x, const Guard& guard) const {
    const auto is_tested = [&](const Dim& condition) { return std::ranges::count(x->guard, condition) > 0; };
    return x->kind == ExprKind::read && is_in_memory(x->sources[0].node) &&
           std::ranges::all_of(guard, is_tested);
  }

  const Expr* read_between_zeros(std::vector<Place> operands) {
    std::erase_if(operands,
                  [&](const Place& x) { return at(x)->kind == ExprKind::literal && at(x)->number == 0; });
    return operands.size() == 1 && is_zero_outside(at(operands[0]), operands[0].guard) ? at(operands[0])
                                                                                       : nullptr;
  }

  /// Where all operands are in memory, choosing an address costs one load and not one for each.
  const Expr* read_one_of(const std::vector<Place>& operands, const std::vector<Dim>& chosen,
                          const Guard& guard) {
    std::vector<Source> sources;
    for (const Place& operand : operands) {
      const Place place =
          operand.node->op == Op::view && !is_in_memory(operand.node) ? through_view(operand) : operand;
      if (!is_in_memory(place.node)) return nullptr;
      sources.push_back({place.node, place.indices, chosen[sources.size()]});
      if (read_type(place.node) != read_type(sources[0].node)) return nullptr;
    }
    return read(std::move(sources), guard);
  }

  ExprPool& pool_;
  const NodeSet& materialised_;
  const NodeSet& rough_;
  std::unordered_map<Place, const Expr*, PlaceHash> done_;
};

Indices indices_of(const Piece& piece) {
  Indices indices = axis_symbols(piece.extents);
  for (std::size_t axis = 0; axis < indices.size(); ++axis)
    indices[axis] = indices[axis] + piece.starts[axis];
  return indices;
}

}  // namespace

const Expr* Puller::pull(const Node* node, const Indices& indices) const {
  return Pull(pool_, materialised_, rough_).at({node, indices, {}});
}

const Expr* pull_monoid(ExprPool& pool, const Node* node, const Exprs& parameters) {
  const NodeSet none;
  Pull pull(pool, none, none);
  pull.parameters = parameters;
  return pool.convert(pull.at({node, {}, {}}), compute_type(node->dtype));
}

std::vector<Piece> Puller::pieces(const Node* node, int buffer, bool compute) const {
  if (std::ranges::count(node->shape, Dim(0)) > 0) return {};
  std::vector<Piece> done;
  std::vector<Piece> pending{{node->shape, Indices(node->rank(), 0), {}}};
  int whole_axes = std::max(node->rank() - 1, 0);
  while (!pending.empty()) {
    Piece piece = std::move(pending.back());
    pending.pop_back();
    Pull pull(pool_, materialised_, rough_);
    pull.computed = compute ? node : nullptr;
    if (done.size() + pending.size() < max_pieces) pull.box = &piece.extents;
    const Expr* value = pull.at({node, indices_of(piece), {}});
    if (!pull.cuts) {
      piece.stores = {node->op == Op::check ? Store{buffer, {0}, value, {}, StoreMode::report}
                                            : Store{buffer, indices_of(piece), value}};
      done.push_back(std::move(piece));
      continue;
    }
    const auto& [axis, points] = *pull.cuts;
    whole_axes = std::min(whole_axes, axis);
    for (std::size_t i = points.size() - 1; i-- > 0;) {
      Piece& part = pending.emplace_back(piece);
      part.starts[axis] = piece.starts[axis] + points[i];
      part.extents[axis] = points[i + 1] - points[i];
    }
  }
  for (Piece& piece : done) piece.whole_axes = whole_axes;
  return done;
}

std::vector<Piece> Puller::pushing_pieces(const Node* node, int buffer) const {
  const Shape& from = node->operands[0]->shape;
  Place target{node, axis_symbols(from), {}};
  Pull pull(pool_, materialised_, rough_);
  const Expr* value = pull.at({node->operands[0], target.indices, {}});
  pull.index_by(pull.at({node->operands[1], target.indices, {}}), 0, node->shape[0], target);
  const Indices own = axis_symbols(node->shape);
  const Expr* is_left = pool_.apply(Function::equal, boolean,
                                    {pull.at({node->operands[2], own, {}}), pool_.literal({}, boolean)});
  const Store filler{buffer, own, pull.at({node->operands[3], own, {}}), {ExprPool::condition_for(is_left)}};
  std::vector<Piece> pieces{{from,
                             Indices(from.size(), 0),
                             {{buffer, target.indices, value, target.guard, StoreMode::scatter}},
                             node->rank() - 1},
                            {node->shape, Indices(own.size(), 0), {filler}, node->rank() - 1}};
  std::erase_if(pieces, [](const Piece& piece) { return std::ranges::count(piece.extents, Dim(0)) > 0; });
  return pieces;
}

Piece Puller::whole_piece(const Node* node, int buffer, bool compute) const {
  Pull pull(pool_, materialised_, rough_);
  pull.computed = compute ? node : nullptr;
  const Indices indices = axis_symbols(node->shape);
  return {node->shape,
          Indices(node->rank(), 0),
          {{buffer, indices, pull.at({node, indices, {}})}},
          std::max(node->rank() - 1, 0)};
}

Piece Puller::scatter_piece(const Node* node, int buffer) const {
  const Shape& shape = node->operands[1]->shape;
  Place target{node->operands[0], axis_symbols(shape), {}};
  Pull pull(pool_, materialised_, rough_);
  const Expr* value = pull.at({node->operands[2], target.indices, {}});
  pull.index_by(pull.at({node->operands[1], target.indices, {}}), node->axis, target.node->shape[node->axis],
                target);
  StoreMode mode = StoreMode::scatter;
  if (node->combine != Combine::assign && node->unique) {
    const DType type = compute_type(node->dtype);
    value = pool_.apply(function_of(node->combine), type,
                        {pool_.convert(pull.at(target), type), pool_.convert(value, type)});
  } else if (node->combine != Combine::assign) {
    mode = node->combine == Combine::add   ? StoreMode::add
           : node->combine == Combine::max ? StoreMode::max
                                           : StoreMode::min;
  }
  for (; is_in_place(*node) && target.node->op == Op::view; target.node = target.node->operands[0])
    target.indices = substitute_all(target.node->dims, replace_axes(target.indices));
  return {shape,
          Indices(shape.size(), 0),
          {{buffer, target.indices, value, target.guard, mode}},
          static_cast<int>(shape.size()) - 1};
}

}  // namespace kerf::codegen
