// Scalar expressions: what one element of a value is, once views and cats have become indices.
#pragma once
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "codegen/ir/symbols.hpp"
#include "dsl/ir/node.hpp"

namespace kerf::codegen {

enum class ExprKind : std::uint8_t {
  literal,   // number: a Scalar's bits
  scalar,    // number: which run-time scalar
  index,     // dims[0] as an i64
  test,      // dims[0] >= 0
  function,  // of the operands. number: 1 for its quick form, which for an add is a * b + c
  read,      // one of the sources where the guard holds, else 0
  search,   // the first place in `node`, from operand 1 up to operand 2, whose element is not below operand 0
  finding,  // what a `check` node reports, from the same operands. number: its first message
  held,     // a result of `node` that this thread holds, for the channel dims[0]
  buffered,  // one that its row holds in shared memory, at the position dims[1], where the guard holds
  code,      // `text` with dims[0] in place of "{}". number: the Loop bits on which the text depends
};

struct Source {
  const dsl::Node* node = nullptr;
  /// Once bound to a kernel, the one offset in elements.
  Indices indices = {};
  /// The first source for which this is nonnegative is read.
  Dim chosen = 0;
  /// Set by binding: the buffer, or the code for a pointer that stands in for it.
  int buffer = -1;
  std::string pointer = {};
  bool operator==(const Source&) const = default;
};

/// The loops of a thread that an expression depends on.
enum Loop : std::uint8_t { run_loop = 1, element_loop = 2, channel_loop = 4 };

struct Expr;
using Exprs = std::vector<const Expr*>;

/// A read of a 16-bit float keeps that dtype, and so its bits. Arithmetic is in the compute type.
struct Expr {
  ExprKind kind = ExprKind::literal;
  DType dtype = f32;
  Exprs operands = {};
  dsl::Function function = dsl::Function::add;
  std::int64_t number = 0;
  std::vector<Dim> dims = {};
  const dsl::Node* node = nullptr;
  std::vector<Source> sources = {};
  Guard guard = {};
  std::string text = {};

  // Derived by the pool.
  int id = 0;
  unsigned loops = 0;
  /// Whether it needs a result of its own kernel.
  bool is_late = false;
  /// The operands, and the expressions behind its data-dependent indices.
  Exprs inputs = {};

  bool is(dsl::Function which) const { return kind == ExprKind::function && function == which; }
  auto attributes() const {
    return std::tie(kind, dtype, operands, function, number, dims, node, sources, guard, text);
  }
};

/// Its own indices and conditions.
std::vector<Dim> all_dims(const Expr&);

/// Adds a condition, unless it always holds.
void add_condition(Guard&, const Dim& nonnegative);

class ExprPool {
 public:
  const Expr* intern(Expr);
  const Expr* find(const Expr&) const;

  const Expr* literal(dsl::Scalar, DType);
  const Expr* index(const Dim&);
  const Expr* apply(dsl::Function, DType result, Exprs operands);
  /// The same function in a cheaper form, if it has one. See quick.cuh.
  const Expr* quick(const Expr*);
  const Expr* convert(const Expr*, DType);
  /// The same number as an i32, if it is one, or a widened one, or a small literal. Else null.
  const Expr* as_i32(const Expr*);
  const Expr* choose(const Expr* condition, const Expr* if_true, const Expr* if_false);

  /// A symbol for the value of `x`, which lies in [0, extent) wherever the symbol is used.
  static Dim symbol_for(const Expr* x, const Dim& extent);
  /// Nonnegative where the boolean `x` is true.
  static Dim condition_for(const Expr* x) { return symbol_for(x, 2) - 1; }
  /// The expression behind such a symbol, or null for any other.
  const Expr* behind(const dsl::Atom&) const;
  Exprs behind(const std::vector<Dim>&) const;
  unsigned loops_of(const Dim&) const;

 private:
  struct Hash {
    std::size_t operator()(const Expr*) const;
  };
  struct Equal {
    bool operator()(const Expr* a, const Expr* b) const { return a->attributes() == b->attributes(); }
  };
  std::deque<Expr> exprs_;
  std::unordered_set<const Expr*, Hash, Equal> interned_;
};

/// The roots and all that they need, inputs first, in an order that depends on their structure alone.
Exprs post_order(const Exprs& roots);

/// Rebuilds expressions with some symbols replaced.
class ExprRewriter {
 public:
  /// Gives the new expression for `old`. `copy` already has the new operands and symbols.
  using Rule = std::function<const Expr*(const Expr& old, Expr copy)>;
  ExprRewriter(ExprPool& pool, dsl::Replacement replace, Rule rule)
      : pool_(pool), replace_(std::move(replace)), rule_(std::move(rule)) {}

  const Expr* operator()(const Expr*);
  Dim operator()(const Dim&);
  Indices indices(Indices);
  Guard guard(const Guard&);

 private:
  ExprPool& pool_;
  dsl::Replacement replace_;
  Rule rule_;
  std::unordered_map<const Expr*, const Expr*> done_;
};

}  // namespace kerf::codegen
