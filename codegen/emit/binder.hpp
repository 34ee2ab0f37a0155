// Puts a group's expressions in terms of one thread: its coordinates become the thread's variables
// and loop counters, and its reads become offsets into buffers.
#pragma once
#include "codegen/emit/arguments.hpp"
#include "codegen/ir/masks.hpp"

namespace kerf::codegen {

/// The unrolled loops of one thread.
struct Loops {
  int runs = 1;
  int elements = 1;
  int channels = 1;

  Dim run() const { return dsl::index_symbol(slot::run, "r", runs); }
  Dim element() const { return dsl::index_symbol(slot::element, "e", elements); }
  Dim channel() const { return dsl::index_symbol(slot::lane_channel, "c", channels); }
  /// The place in a run's registers of the current element and channel.
  Dim register_index() const { return element() * channels + channel(); }
  /// The code that picks this slot of an array [runs][elements].
  std::string subscript() const { return fmt::format("[{}][{}]", to_string(run()), to_string(element())); }
  bool operator==(const Loops&) const = default;
};

/// What stands for some expressions.
using KnownValues = std::unordered_map<const Expr*, const Expr*>;

/// Where one thread stands.
struct Placement {
  Loops loops;
  Dim row = 0;
  Dim position = 0;
  Dim channel = 0;
  /// Holds for the elements that exist. Only the start of a peeled row turns true as a loop counter grows.
  Guard bounds = {};
  KnownValues known = {};
  /// Pieces that share their code must keep the same form, so a map leaves their comparisons as they are.
  bool folds = true;
  /// Wider bounds, for the reads whose places do not come from data.
  std::optional<Guard> plain_bounds = {};
  /// A run is not loaded if one of these masks all of its elements.
  const MasksOfExprs* limits = nullptr;
};

/// Puts the placement's row, position and channel for a group's symbols.
dsl::Replacement replace_coordinates(const Placement&);

struct BoundStore {
  Source target;
  const Expr* value;
  Guard guard;
  StoreMode mode;
  Loops loops;
};

class Binder {
 public:
  /// Gives the `code` or `buffered` expression for a result that the group holds.
  using Held = std::function<Expr(Expr)>;
  Binder(Arguments&, Placement, Held = {});

  const Expr* operator()(const Expr* x) { return rewrite_(x); }
  BoundStore operator()(const Store&);
  /// The bounds as a boolean, or null if they always hold.
  const Expr* exists() const;

 private:
  const Expr* bind(const Expr& old, Expr copy);
  Source bind(int buffer, const Source& old);
  Dim passes_anywhere(const Mask&, unsigned read_loops);

  Arguments& arguments_;
  Placement placement_;
  Held held_;
  ExprRewriter rewrite_;
};

/// `condition` at the first step of each loop that is not in `loops`.
Dim at_first_steps(const Dim& condition, unsigned loops);
/// The same condition in its coarsest form, so that it is seen not to vary within a vector or a run.
Dim coarsen(const Dim& condition);

}  // namespace kerf::codegen
