#include "codegen/fuse/seams.hpp"

#include <algorithm>

#include "codegen/fuse/attach_store.hpp"
#include "codegen/schedule/schedule.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Whether the runs of neighbours that the piece stores start or end within vectors, and that matters.
bool cuts_vectors(const Request& request, const Node& node, const Piece& piece) {
  int axis = node.rank() - 1;
  while (axis > 0 && piece.extents[axis] == node.shape[axis]) --axis;
  const Dim inner = product(std::span(node.shape).subspan(axis + 1));
  const auto is_aligned = [&](const Dim& x) {
    return known_divisor(x * inner) % per_vector(node.dtype) == 0;
  };
  if (is_aligned(piece.starts[axis]) &&
      (axis == 0 || (is_aligned(piece.extents[axis]) && is_aligned(node.shape[axis]))))
    return false;
  // Lanes that store neighbouring words fill their cache lines anyway.
  return size_of(node.dtype) < 4 ||
         request.typical(piece.extents[axis] * inner) * bytes_of(node.dtype) < cache_line_bytes;
}

}  // namespace

bool has_bad_seams(const Context& context, const Node& node, const std::vector<Piece>& pieces) {
  const auto needs_results = [&](const Piece& piece) {
    return std::ranges::any_of(nodes_read(roots_of(context.pool, piece.stores)), [](const Node* read) {
      return read->op == Op::part || read->op == Op::membership;
    });
  };
  const Request& request = context.request;
  const auto has_long_rows = [&](const Piece& piece) {
    return request.typical(product(std::span(piece.extents).subspan(piece.whole_axes))) *
                   bytes_of(node.dtype) >=
               request.policy().map.long_row_bytes &&
           std::equal(piece.extents.begin() + piece.whole_axes + 1, piece.extents.end(),
                      node.shape.begin() + piece.whole_axes + 1);
  };
  return !has_long_rows(std::ranges::max(
             pieces, {}, [&](const Piece& piece) { return request.typical(product(piece.extents)); })) &&
         (request.small_tiles ||
          request.typical(product(node.shape)) >= request.policy().large_job_elements) &&
         std::ranges::any_of(pieces,
                             [&](const Piece& piece) { return cuts_vectors(request, node, piece); }) &&
         std::ranges::none_of(pieces, needs_results);
}

bool chooses_as_group(ExprPool& pool, Group group, const Piece& whole) {
  const Exprs own = post_order(roots_of(pool, group));
  const auto is_new_choice = [&](const Expr* x) {
    const bool chooses = x->kind == ExprKind::test || x->sources.size() > 1 ||
                         (x->kind == ExprKind::read && x->inputs.empty() && !x->guard.empty());
    return chooses && std::ranges::count(own, x) == 0;
  };
  return try_add_store(pool, group, whole) &&
         std::ranges::none_of(post_order(roots_of(pool, group.stores.back().store)), is_new_choice);
}

bool is_cheap_as_whole(const ExprPool& pool, const std::vector<Piece>& pieces, const Piece& whole) {
  const auto ops = [&](const Piece& piece) { return post_order(roots_of(pool, piece.stores)).size(); };
  return ops(whole) <= 2 * ops(std::ranges::max(pieces, {}, ops)) + 3 * pieces.size();
}

}  // namespace kerf::codegen
