// Emits the loads and stores of one thread, as wide as their addresses allow.
//
// Each read becomes a fragment: a register array over the loops that it depends on. So does a value that
// would otherwise be computed several times. All fragments of a step are loaded before any is used, and
// everything else is computed where it is needed.
#pragma once
#include "codegen/emit/binder.hpp"
#include "codegen/emit/printer.hpp"
#include "codegen/emit/transfer.hpp"
#include "codegen/ir/kept_values.hpp"

namespace kerf::codegen {

/// Expressions that will be evaluated within some loops.
struct Need {
  Exprs roots;
  Loops loops;
};

class Body {
 public:
  Body(Arguments& arguments, Code& code) : arguments_(arguments), code_(code) {}

  /// In a tile: the condition for an element to exist, which is tested only where `whole` is false.
  std::optional<Dim> edge;
  /// The buffers that a pointer from a piece table may point to.
  std::unordered_map<std::string, std::vector<int>> table_pointers;

  /// Whether addresses are usually aligned to vectors, even where that cannot be proved.
  bool expects_alignment = false;
  /// Whether the fast variant puts narrow accesses under predicates, which pays where many share an address
  /// and few are left out.
  bool predicates = false;

  /// Where whole warps run the body: the slot of a variable that counts up along their lanes. Lanes may then
  /// trade vectors before they store them, through a `staging` that has `staged_vectors` for each thread.
  std::optional<int> lane_slot;
  std::int64_t staged_vectors = 0;

  /// The values that become fragments when they are first needed.
  ExprSet kept;

  struct Fragment {
    const Expr* value;
    Loops loops;
    std::string name;
  };
  using Wanted = std::function<bool(const Expr*)>;

  /// Loads the reads behind these needs that are not loaded yet, and for which `wanted` holds. Where the code
  /// `condition` is false, they are 0.
  void fetch(const std::vector<Need>&, const Wanted& wanted = {}, const std::string& condition = "");
  /// The same for the current run alone, inside a loop over the runs.
  void fetch_run(std::vector<Need>);
  // A loop that loads a step ahead declares second registers before it starts. In each step it takes over
  // what they hold, and loads them again.
  std::vector<Fragment> declare_ahead(const std::vector<Need>&, const Wanted&);
  void take_ahead(const std::vector<Fragment>&);
  void load_ahead(std::vector<Fragment>);
  /// Has the loaded 16-bit elements share their registers from here on.
  void keep_packed();
  /// For the end of the scope in which all was loaded.
  void forget();
  bool has_loaded(const Expr* read) const { return fragments_.contains(read); }
  void store(std::vector<BoundStore>);
  Need need_of(const BoundStore&) const;

  /// A printer for a scope inside the loops.
  Printer printer() { return {arguments_, code_, &fragments_}; }

 private:
  /// Few runs take a spare kernel on odd tensors, so there short code counts for more than speed.
  bool is_rare() const { return arguments_.is_spare && !arguments_.addressing.is_fast(); }
  bool uses_predicates() const { return predicates && arguments_.addressing.is_fast(); }
  std::vector<Fragment> declare(const std::vector<Need>&, const Wanted&, std::string_view suffix);
  void load(std::vector<Fragment>, const std::string& condition = "");
  Transfer plan(const std::vector<Source>&, Guard, unsigned varies, const Loops&, bool at_edge);
  std::vector<int> buffers_of(const Source&) const;
  bool is_any_written(const std::vector<Source>&) const;
  std::string address(Printer&, const Transfer&, const std::vector<Source>&);
  void move(const Transfer&, const std::vector<Source>&, const std::string& registers, std::string_view how);
  void try_vectors(const Transfer&, const std::vector<Source>&, const std::string& registers,
                   std::string_view how);
  void load_strands(const Transfer&, const std::vector<Source>&, const std::string& registers);
  void write(const std::vector<BoundStore>&);
  /// Gives the name of its `Finding`.
  std::string check(const BoundStore&);
  bool try_store_by_warp(const Transfer&, const Source&, const std::string& registers);
  void store_run(const BoundStore&, const std::string& registers, bool at_edge);
  void for_whole_and_edge(const std::function<void(bool at_edge)>& emit, const std::string& condition = "");

  Arguments& arguments_;
  Code& code_;
  Fragments fragments_;
  std::vector<Fragment> declared_;
};

}  // namespace kerf::codegen
