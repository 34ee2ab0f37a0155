#include "codegen/families/map/bands.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/families/histogram/histogram.hpp"
#include "codegen/families/map/transposition.hpp"
#include "codegen/ir/addressing.hpp"
#include "codegen/schedule/schedule.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::size_t max_stores_per_piece = 16;
constexpr std::size_t max_ops_per_piece = 600;
/// Up to this many bands get code of their own. More share code through tables.
constexpr std::size_t few_bands = 8;
constexpr std::int64_t max_period = 48;

Dim rows_of(const Piece& piece) { return product(std::span(piece.extents).first(piece.whole_axes)); }

/// Stands for each tensor that the piece had best read together with others: one of which it reads only a
/// part of each sector, or with `are_few`, a part of each row that is too short for a warp.
Exprs thinly_read(const Context& context, const Piece& piece, const Exprs& work, bool are_few) {
  Exprs marks;
  for (const Expr* x : work) {
    if (x->kind != ExprKind::read || piece.extents.empty()) continue;
    const Node* node = x->sources[0].node;
    const std::int64_t step = step_along(context, *x, static_cast<int>(piece.extents.size()) - 1);
    const bool is_short = are_few && step == 1 && product(node->shape) != product(piece.extents) &&
                          context.request.typical(piece.extents.back()) < warp_size * per_vector(x->dtype);
    if (is_short || (step > 1 && step * bytes_of(x->dtype) <= sector_bytes))
      marks.push_back(context.pool.intern({.kind = ExprKind::held, .node = node}));
  }
  return marks;
}

/// Joins pieces of equal extents that compute the same thing, or are whole tensors that load the same thing.
std::vector<Piece> share_work(const Context& context, std::vector<Piece> pieces) {
  std::vector<Piece> shared;
  std::unordered_map<const Expr*, std::size_t> user;
  for (Piece& piece : pieces) {
    Exprs work = post_order(roots_of(context.pool, piece.stores));
    const std::size_t ops = work.size();
    const bool is_whole = piece.stores[0].mode == StoreMode::report ||
                          piece.extents == context.memory[piece.stores[0].buffer].shape;
    const Exprs thin = piece.stores[0].mode == StoreMode::assign
                           ? thinly_read(context, piece, work, is_whole && pieces.size() <= few_bands)
                           : Exprs{};
    std::erase_if(work,
                  [&](const Expr* x) { return x->kind != (is_whole ? ExprKind::read : ExprKind::function); });
    work.insert(work.end(), thin.begin(), thin.end());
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

bool has_full_vectors(const Context& context, const Dim& rows, const Stripe& stripe, std::int64_t multiple,
                      bool stores_only = false) {
  const Addressing fast(context, true);
  const auto streams =
      fast.streams(roots_of(context.pool, stripe.stores), stripe.stores, rows * stripe.width);
  return stripe_vector(context, rows, stripe, multiple, stores_only) >= fast.full_width(streams);
}

Band band_of(const Context& context, const Cluster& pieces) {
  Band band{rows_of(*pieces[0]), {}, false, pieces[0]->needed, pieces[0]->purpose};
  for (const Piece* piece : pieces) {
    const Stripe& stripe = band.stripes.emplace_back(stripe_of(context.pool, *piece, piece->whole_axes));
    band.has_full_vectors =
        band.has_full_vectors && has_full_vectors(context, band.rows, stripe, known_divisor(stripe.width));
  }
  return band;
}

/// All the index arithmetic of a stripe.
std::vector<Dim> arithmetic_of(const Context& context, const Stripe& stripe) {
  const Addressing fast(context, true);
  const Exprs roots = roots_of(context.pool, stripe.stores);
  std::vector<Dim> all;
  for (const Access& access : fast.streams(roots, stripe.stores, 0)) all.push_back(access.offset);
  for (const Expr* x : post_order(roots)) {
    all.insert(all.end(), x->guard.begin(), x->guard.end());
    all.insert(all.end(), x->dims.begin(), x->dims.end());
  }
  return all;
}

/// Whether a thread that takes so many neighbours needs no division for each. With 0, whether it needs none
/// wherever it starts.
bool is_regular(const Context& context, const Stripe& stripe, std::int64_t neighbours) {
  const Dim element = index_symbol(slot::element, "e", neighbours == 0 ? stripe.width : neighbours);
  const Dim first =
      neighbours == 0
          ? 0
          : index_symbol(slot::first_variable, "j", ceil_div(stripe.width, neighbours)) * neighbours;
  return std::ranges::all_of(arithmetic_of(context, stripe), [&](const Dim& x) {
    bool divides = false;
    const Dim own = substitute(x, slot::position, first + element);
    for (const Term& term : terms_of(own)) {
      for (const AtomRef& atom : term.factors) {
        if (atom->is_symbol() || !uses_index(from_atom(atom), slot::element)) continue;
        for_each_symbol(from_atom(atom), [&](const Atom& symbol) {
          divides |= neighbours == 0 || symbol.slot != slot::element || symbol.kind != AtomKind::index;
        });
      }
    }
    return !divides;
  });
}

/// A piece alone is best walked as one line, unless each element would then need its own divisions, or lose
/// its vector. Then it is walked by the longest rows that do better, or else down its columns.
Band band_of_one(const Context& context, Piece piece) {
  const Stripe line = stripe_of(context.pool, piece, 0);
  const std::int64_t vector = stripe_vector(context, 1, line, 0, true);
  const bool is_line_regular = is_regular(context, line, period_of(context, line, vector));
  Band flat{
      1, {line}, true, piece.needed, piece.purpose, is_line_regular && has_full_vectors(context, 1, line, 0)};
  if (flat.has_full_vectors || (is_line_regular && has_full_vectors(context, 1, line, 0, true))) return flat;

  const Store& first = piece.stores[0];
  const std::int64_t full = per_vector(context.memory[first.buffer].dtype);
  const bool may_peel = first.mode == StoreMode::assign;
  const Policy::Map& policy = context.request.policy().map;
  std::optional<Band> by_columns;
  for (int axes = 1; !is_line_regular && !by_columns && axes < std::ssize(piece.extents); ++axes) {
    piece.whole_axes = axes;
    if (context.request.typical(rows_of(piece)) < policy.fewest_sharing_rows) continue;
    by_columns = band_of(context, {&piece});
    by_columns->shares_divisions = true;
  }
  const std::int64_t shortest =
      (by_columns ? policy.long_row_bytes / vector_bytes : policy.shortest_peeled) * full;
  for (int axes = 0; axes < std::ssize(piece.extents); ++axes) {
    piece.whole_axes = axes;
    Band by_rows = band_of(context, {&piece});
    const Stripe& row = by_rows.stripes[0];
    if (has_full_vectors(context, by_rows.rows, row, known_divisor(row.width), true) &&
        is_regular(context, row, vector) && axes > 0)
      return by_rows;
    by_rows.peels = may_peel && context.request.typical(row.width) >= shortest &&
                    is_regular(context, row, 0) &&
                    step_along(context.request, row.stores[0].indices, context.memory[first.buffer].shape,
                               slot::position) == 1;
    if (by_rows.peels) return by_rows;
  }
  if (by_columns) return *by_columns;
  const bool has_long_rows = piece.extents.size() > 1 && context.request.typical(piece.extents.back()) >= 16;
  return has_long_rows && !has_full_vectors(context, 1, line, 0, true) ? band_of(context, {&piece}) : flat;
}

/// Whether the pieces are whole tensors of narrow elements, which as lines could store vectors, and side by
/// side cannot. Each must be wide enough to use most of the sectors that it reads. Pieces with long rows gain
/// too, since alone they can be peeled.
bool is_better_apart(const Context& context, const Cluster& pieces, const Band& together) {
  const auto gains = [&](const Piece* piece) {
    const Buffer& target = context.memory[piece->stores[0].buffer];
    return piece->extents == target.shape && size_of(target.dtype) < 4 && !target.shape.empty() &&
           context.request.typical(target.shape.back()) * bytes_of(target.dtype) >= cache_line_bytes;
  };
  const auto is_long = [&](const Stripe& stripe) {
    return context.request.typical(stripe.width) * bytes_of(context.memory[stripe.stores[0].buffer].dtype) >=
           context.request.policy().map.long_row_bytes;
  };
  return !together.has_full_vectors &&
         (std::ranges::all_of(pieces, gains) || std::ranges::any_of(together.stripes, is_long));
}

}  // namespace

std::int64_t stripe_vector(const Context& context, const Dim& rows, const Stripe& stripe,
                           std::int64_t multiple, bool stores_only) {
  const Addressing fast(context, true);
  const Dim elements = rows * stripe.width;
  const auto all = fast.streams(roots_of(context.pool, stripe.stores), stripe.stores, elements);
  const auto stores = fast.streams({}, stripe.stores, elements);
  if (!stores_only || stores.empty()) return fast.vector_width(all, slot::position, stripe.width, multiple);
  return fast.vector_width(stores, slot::position, stripe.width, std::gcd(multiple, fast.full_width(all)));
}

std::int64_t period_of(const Context& context, const Stripe& stripe, std::int64_t vector) {
  if (vector == 1 || is_regular(context, stripe, vector)) return vector;
  for (const std::int64_t vectors : {3, 2, 5}) {
    if (vectors * vector <= max_period && is_regular(context, stripe, vectors * vector))
      return vectors * vector;
  }
  return vector;
}

std::vector<Band> make_bands(const Context& context, std::vector<Piece> pieces) {
  std::vector<Band> bands;
  for (const Piece& piece : pieces) {
    if (is_histogram(piece)) bands.push_back(band_of(context, {&piece}));
  }
  std::erase_if(pieces, [](const Piece& piece) { return is_histogram(piece); });
  pieces = share_work(context, std::move(pieces));
  std::erase_if(pieces, [&](const Piece& piece) {
    std::optional<Band> band = bands.size() < few_bands ? as_transposition(context, piece) : std::nullopt;
    if (!band) return false;
    const Dim fills = fills_tiles(context, *band);
    band->needed = band->needed * fills;
    bands.push_back(*band);
    if (fills != 1) {
      Piece untiled = piece;
      untiled.needed = piece.needed * (1 - fills);
      untiled.purpose = "for small matrices";
      bands.push_back(band_of_one(context, untiled));
    }
    return true;
  });
  std::vector<Cluster> clusters = cluster_by_rows(pieces, linked_by_buffers(context, pieces));
  const std::vector<std::size_t> all_linked(pieces.size());
  if (clusters.size() > few_bands) clusters = cluster_by_rows(pieces, all_linked);
  if (clusters.size() > few_bands) {
    for (Piece& piece : pieces) piece.whole_axes = 0;
    clusters = cluster_by_rows(pieces, all_linked);
  }
  for (const Cluster& cluster : clusters) {
    const bool are_few = pieces.size() <= few_bands;
    std::optional<Band> together;
    if (cluster.size() > 1 && (rows_of(*cluster[0]) != 1 || !are_few)) together = band_of(context, cluster);
    if (together && !(are_few && is_better_apart(context, cluster, *together))) {
      bands.push_back(*std::move(together));
    } else {
      for (const Piece* piece : cluster) bands.push_back(band_of_one(context, *piece));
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
