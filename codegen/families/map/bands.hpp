// Arranges the pieces of maps for their threads.
//
// Pieces with equally many rows lie side by side in a band, so that each output is walked in its
// own order and the outputs that share an input read the same rows of it at the same time. A thread
// keeps to one column of the band, and so chooses its piece once.
#pragma once
#include "codegen/ir/context.hpp"
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

/// The size of a block, unless the map shares its launch with a group.
inline constexpr int map_threads = 256;

/// A piece in terms of the row symbol, and the position symbol for its own columns.
struct Stripe {
  Dim width;
  std::vector<Store> stores;
};

struct Band {
  Dim rows;
  std::vector<Stripe> stripes;
  /// One row of one stripe, which may be folded into rows of any width.
  bool is_flat = false;
  Dim needed = 1;
  std::string purpose = {};
  /// Whether all of its large accesses are whole, aligned vectors.
  bool has_full_vectors = true;
  /// For a transposition, which has one stripe: the extent of the channel symbol, along which it stores. It
  /// loads along the position symbol.
  Dim channels = 1;
  /// Whether its one stripe starts each row early, at the aligned place before its first store.
  bool peels = false;
  /// Whether each column takes divisions of its own, which a thread had best share among many rows.
  bool shares_divisions = false;
};

/// The elements of the widest vectors in which a stripe can make all of its large accesses, or only its
/// stores. `multiple` divides its width, and is 0 if any vector may be cut short.
std::int64_t stripe_vector(const Context&, const Dim& rows, const Stripe&, std::int64_t multiple,
                           bool stores_only);

/// The elements that a thread of a flat band should take: a vector, or as many as the places of its loads
/// need to repeat.
std::int64_t period_of(const Context&, const Stripe&, std::int64_t vector);

std::vector<Band> make_bands(const Context&, std::vector<Piece>);

/// The stores with other expressions for their symbols.
std::vector<Store> rewrite_stores(ExprPool&, const std::vector<Store>&, const dsl::Replacement&);

}  // namespace kerf::codegen
