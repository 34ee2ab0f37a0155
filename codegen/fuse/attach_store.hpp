// Finds the thread of a group that can make a store, by inverting one of its reads of the group's results.
#pragma once
#include "codegen/ir/context.hpp"
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

/// Adds the piece's store, if one thread holds all that it reads of the group for each of its elements.
bool try_add_store(ExprPool&, Group&, const Piece&);

/// Adds the store of a piece that needs no result of the group, if it then shares a load with it.
bool try_add_store_beside(const Context&, Group&, const Piece&);

/// Whether these expressions, in the group's terms, load anything large that the group loads too.
bool shares_a_stream(const Context&, const Group&, const Exprs& roots);

/// For a store that `try_add_store` made for each total of a tile group: the piece that makes it for
/// the empty rows or segments, which no tile sees. `identity` gives a part's identity.
std::optional<Piece> empty_totals_piece(ExprPool&, const Group&, const Piece&,
                                        const std::function<const Expr*(const dsl::Node* part)>& identity);

/// Whether neighbouring lanes would store so far apart that a transposition after the group costs less.
bool scatters_elements(const Context&, const Group&, const GroupStore&);

}  // namespace kerf::codegen
