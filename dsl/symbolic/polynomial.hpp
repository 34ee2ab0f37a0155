// The inside of a Dim: a polynomial over atoms, in a canonical order.
//
// Sizes and kernel indices share this one algebra. Each symbol carries its own range, so an
// expression simplifies as it is built and no pass has to thread a context of facts through.
#pragma once
#include <llvm/ADT/SmallVector.h>

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "kerf/dim.hpp"

namespace kerf::dsl {

/// Closed bounds. `unbounded` and its negation stand for infinity.
struct Interval {
  static constexpr std::int64_t unbounded = INT64_MAX;
  std::int64_t low = 0;
  std::int64_t high = unbounded;
  bool operator==(const Interval&) const = default;
};

enum class AtomKind : std::uint8_t {
  size,   // a number that the host knows at each run, found at `slot`
  index,  // a number in [0, right) that varies within a run
  quotient,
  remainder,
  minimum,
  maximum,
};

struct Atom {
  AtomKind kind = AtomKind::size;
  int slot = 0;
  std::string name = {};
  Dim left = 0;
  Dim right = 0;
  Interval range = {};
  // Derived from the above by `from_atom`.
  std::uint64_t hash = 0;
  /// The number of atoms in it, written out as a tree, and the height of that tree.
  std::int64_t tree_size = 1;
  int height = 1;
  /// What it costs a kernel. The host computes an atom of sizes alone, so that counts as 1.
  std::int64_t weight = 1;
  bool has_index = false;

  bool is_symbol() const { return kind == AtomKind::size || kind == AtomKind::index; }
  /// A size that is sliced again and again uses each earlier size several times, so its tree is exponentially
  /// larger than the atoms that it holds. Walks therefore visit a large atom once, and know it by its hash.
  bool is_large() const { return tree_size > 32; }
};
using AtomRef = std::shared_ptr<const Atom>;

struct Term {
  std::int64_t coefficient;
  llvm::SmallVector<AtomRef, 2> factors;
};

struct DimAccess {
  static std::int64_t offset(const Dim& x) { return x.offset_; }
  static std::span<const Term> terms(const Dim& x) {
    return x.terms_ ? std::span(*x.terms_) : std::span<const Term>();
  }
  static Dim with_offset(Dim x, std::int64_t offset) {
    x.offset_ = offset;
    return x;
  }
  /// Sorts and merges the terms.
  static Dim make(std::int64_t offset, std::vector<Term> terms);
};
inline std::int64_t offset_of(const Dim& x) { return DimAccess::offset(x); }
inline std::span<const Term> terms_of(const Dim& x) { return DimAccess::terms(x); }

Dim size_symbol(int slot, std::string name, Interval range = {});
/// A symbol in [0, extent). With an extent of 1 it is the constant 0.
Dim index_symbol(int slot, std::string name, const Dim& extent);

/// Wraps an atom as it stands, without simplifying.
Dim from_atom(Atom);
Dim from_atom(const AtomRef&);
Dim from_term(const Term&);
/// The atom, if `x` is nothing but one.
const Atom* as_atom(const Dim& x);

int compare(const Atom&, const Atom&);
std::uint64_t hash(const Dim&);
/// The sum of its atoms' weights.
std::int64_t weight(const Dim& x);
bool has_index(const Dim&);
Dim product(std::span<const Dim>);
/// In one step, where adding one by one would take quadratic time.
Dim sum_of(std::span<const Dim>);

/// Products of sums grow exponentially when multiplied out, so readers of files stop at this many symbols.
inline constexpr std::int64_t max_size_weight = 1 << 16;
/// Both throw an Error instead of passing that.
void check_weight(std::int64_t symbols);
Dim bounded_product(std::span<const Dim>);

/// Both call `visit` at least once for each symbol in `x`: all of them, or only the indices.
void for_each_symbol(const Dim& x, const std::function<void(const Atom&)>& visit);
void for_each_index(const Dim& x, const std::function<void(const Atom&)>& visit);
/// Whether an index symbol of this slot occurs in `x`.
bool uses_index(const Dim& x, int slot);

using Replacement = std::function<std::optional<Dim>(const Atom&)>;

/// Replaces each symbol for which `replace` answers, and simplifies again. It remembers the large atoms that
/// it has met, so one object should serve all the sizes of a graph.
class Substitution {
 public:
  enum Of : std::uint8_t { all_symbols, indices };
  explicit Substitution(Replacement replace, Of of = all_symbols) : replace_(std::move(replace)), of_(of) {}
  Dim operator()(const Dim&);

 private:
  std::optional<Dim> replaced(const Atom&);

  Replacement replace_;
  Of of_;
  std::unordered_map<std::uint64_t, std::optional<Dim>> large_;
};

Dim substitute(const Dim&, const Replacement& replace);
/// `replace` sees index symbols only.
Dim substitute_indices(const Dim&, const Replacement& replace);
/// Replaces the index symbol of one slot.
Dim substitute(const Dim&, int slot, const Dim& value);

/// x = slope * atom + rest, where neither has the atom as a factor.
struct Linear {
  Dim slope;
  Dim rest;
};
/// Fails if the atom occurs squared. It does not look inside other atoms.
std::optional<Linear> linear_in(const Dim& x, const Atom& atom);
/// Fails unless the index symbol of this slot occurs only as a plain factor.
std::optional<Linear> linear_in_index(const Dim& x, int slot);

/// The value of an expression of sizes. Division by zero gives 0; overflow is an ArgumentError.
std::int64_t evaluate(const Dim&, std::span<const std::int64_t> slots);

}  // namespace kerf::dsl
