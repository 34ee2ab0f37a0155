#include "codegen/families/map/bands.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/families/histogram/histogram.hpp"
#include "codegen/ir/addressing.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::size_t max_stores_per_piece = 16;
constexpr std::size_t max_ops_per_piece = 600;
/// Up to this many bands get code of their own. More share code through tables.
constexpr std::size_t few_bands = 8;

Dim rows_of(const Piece& piece) { return product(std::span(piece.extents).first(piece.whole_axes)); }

/// Joins pieces of equal extents that compute the same thing, or are whole tensors that load the same thing.
std::vector<Piece> share_work(const Context& context, std::vector<Piece> pieces) {
  std::vector<Piece> shared;
  std::unordered_map<const Expr*, std::size_t> user;
  for (Piece& piece : pieces) {
    Exprs work = post_order(roots_of(context.pool, piece.stores));
    const std::size_t ops = work.size();
    const bool is_whole = piece.stores[0].mode == StoreMode::report ||
                          piece.extents == context.memory[piece.stores[0].buffer].shape;
    std::erase_if(work,
                  [&](const Expr* x) { return x->kind != (is_whole ? ExprKind::read : ExprKind::function); });
    const auto common = std::ranges::find_if(work, [&](const Expr* x) {
      if (!user.contains(x)) return false;
      const Piece& other = shared[user[x]];
      return other.extents == piece.extents && other.needed == piece.needed &&
             other.stores.size() < max_stores_per_piece &&
             post_order(roots_of(context.pool, other.stores)).size() + ops <= max_ops_per_piece;
    });
    const std::size_t home = common == work.end() ? shared.size() : user[*common];
    if (home == shared.size()) {
      shared.push_back(std::move(piece));
    } else {
      std::ranges::copy(piece.stores, std::back_inserter(shared[home].stores));
      shared[home].whole_axes = std::min(shared[home].whole_axes, piece.whole_axes);
    }
    for (const Expr* x : work) user[x] = home;
  }
  return shared;
}

/// Numbers the pieces so that those linked by any buffer have the same number.
std::vector<std::size_t> linked_by_buffers(const Context& context, const std::vector<Piece>& pieces) {
  std::vector<std::size_t> parent(pieces.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  std::unordered_map<int, std::size_t> first_user;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto link = [&](int buffer) {
      parent[root(i)] = root(first_user.emplace(buffer, i).first->second);
    };
    for (const Node* node : nodes_read(roots_of(context.pool, pieces[i].stores)))
      link(context.memory.buffer_of(node));
    for (const Store& store : pieces[i].stores) {
      if (store.mode != StoreMode::report) link(store.buffer);
    }
  }
  for (std::size_t i = 0; i < pieces.size(); ++i) parent[i] = root(i);
  return parent;
}

using Cluster = std::vector<const Piece*>;

std::vector<Cluster> cluster_by_rows(const std::vector<Piece>& pieces,
                                     const std::vector<std::size_t>& links) {
  std::vector<Cluster> clusters;
  using Key = std::tuple<std::size_t, Dim, Dim, std::string>;
  const auto hash_of = [](const Key& key) { return std::get<0>(key) ^ hash(std::get<1>(key)); };
  std::unordered_map<Key, std::size_t, decltype(hash_of)> numbers;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    const auto [entry, added] =
        numbers.try_emplace({links[i], rows_of(piece), piece.needed, piece.purpose}, clusters.size());
    if (added) clusters.emplace_back();
    clusters[entry->second].push_back(&piece);
  }
  return clusters;
}

Stripe stripe_of(ExprPool& pool, const Piece& piece, int row_axes) {
  const std::span<const Dim> extents(piece.extents);
  const Dim width = product(extents.subspan(row_axes));
  Indices axes = unflatten(row_symbol(product(extents.first(row_axes))), extents.first(row_axes));
  for (const Dim& index : unflatten(position_symbol(width), extents.subspan(row_axes))) axes.push_back(index);
  return {width, rewrite_stores(pool, piece.stores, replace_axes(axes))};
}

Band band_of(ExprPool& pool, const Cluster& pieces) {
  Band band{rows_of(*pieces[0]), {}, false, pieces[0]->needed, pieces[0]->purpose};
  for (const Piece* piece : pieces) band.stripes.push_back(stripe_of(pool, *piece, piece->whole_axes));
  return band;
}

/// A piece alone is best walked as one line, unless that would cost it its vectors.
Band band_of_one(const Context& context, Piece piece) {
  const Stripe line = stripe_of(context.pool, piece, 0);
  const Addressing fast(context, true);
  const auto streams = fast.streams(roots_of(context.pool, line.stores), line.stores, line.width);
  const bool keeps_vectors =
      fast.vector_width(streams, slot::position, line.width, 0) == fast.full_width(streams);
  if (keeps_vectors || piece.extents.size() < 2 || context.request.typical(piece.extents.back()) < 16) {
    return {1, {line}, true, piece.needed, piece.purpose};
  }
  piece.whole_axes = static_cast<int>(piece.extents.size()) - 1;
  return band_of(context.pool, {&piece});
}

}  // namespace

std::vector<Band> make_bands(const Context& context, std::vector<Piece> pieces) {
  std::vector<Band> bands;
  for (const Piece& piece : pieces) {
    if (is_histogram(piece)) bands.push_back(band_of(context.pool, {&piece}));
  }
  std::erase_if(pieces, [](const Piece& piece) { return is_histogram(piece); });
  pieces = share_work(context, std::move(pieces));
  std::vector<Cluster> clusters = cluster_by_rows(pieces, linked_by_buffers(context, pieces));
  const std::vector<std::size_t> all_linked(pieces.size());
  if (clusters.size() > few_bands) clusters = cluster_by_rows(pieces, all_linked);
  if (clusters.size() > few_bands) {
    for (Piece& piece : pieces) piece.whole_axes = 0;
    clusters = cluster_by_rows(pieces, all_linked);
  }
  for (const Cluster& cluster : clusters) {
    if (cluster.size() == 1 || (rows_of(*cluster[0]) == 1 && pieces.size() <= few_bands)) {
      for (const Piece* piece : cluster) bands.push_back(band_of_one(context, *piece));
    } else {
      bands.push_back(band_of(context.pool, cluster));
    }
  }
  return bands;
}

std::vector<Store> rewrite_stores(ExprPool& pool, const std::vector<Store>& stores,
                                  const Replacement& replace) {
  ExprRewriter rewrite(pool, replace, [&](const Expr&, Expr copy) { return pool.intern(std::move(copy)); });
  std::vector<Store> result;
  result.reserve(stores.size());
  for (const Store& store : stores) result.push_back(rewritten(rewrite, store));
  return result;
}

}  // namespace kerf::codegen
