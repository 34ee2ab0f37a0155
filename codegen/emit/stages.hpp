// What the families of groups share: states, monoids, and the order of loads, stages and stores.
// A family supplies only where each thread stands and the calls to its collectives.
#pragma once
#include "codegen/emit/body.hpp"
#include "codegen/emit/routine.hpp"

namespace kerf::codegen {

class StageEmitter {
 public:
  StageEmitter(Arguments&, const ScheduledGroup&);
  virtual ~StageEmitter() = default;
  StageEmitter(const StageEmitter&) = delete;
  StageEmitter& operator=(const StageEmitter&) = delete;

  Routine emit();

 protected:
  // ---- for a family to supply ----

  /// Declares the thread's variables, and gives the number of blocks.
  virtual Dim begin() = 0;
  /// Where a thread stands for work on each element of these extents.
  virtual Placement place(const Extents&) = 0;
  /// All that follows `begin`. As it stands, it runs each batch once, and then the stores.
  virtual void emit_work();
  /// More for the first loads, and what to do while those are in flight.
  virtual std::vector<Need> early_needs() { return {}; }
  virtual void after_first_loads(const std::vector<Need>& /*all*/) {}
  /// The code for whether the stages have any element to work on. Empty if they always have.
  virtual std::string has_elements() const { return ""; }
  /// Where the elements past the end must count as the identity, the condition for the others.
  virtual Guard padding_bounds(const Batch&, const Extents&) = 0;
  /// Runs batch `number` on these operands.
  virtual void combine(const Batch&, int number, const std::vector<Need>& operands) = 0;
  virtual void store_totals() = 0;
  virtual bool is_in_registers(const dsl::Node* /*part*/) const { return true; }
  /// What stands for a segment fact, or for a result that is not in the thread's registers.
  virtual Expr provide(Expr, const Placement&) = 0;
  virtual std::vector<std::string> headers() const = 0;
  virtual std::string describe_layout() const = 0;

  // ---- for a family to use ----

  /// Batches and the stores that follow them, in terms of one thread.
  struct Work {
    std::vector<int> batches;
    /// For each of those.
    std::vector<std::vector<Need>> operands;
    std::vector<BoundStore> stores;
    std::vector<Need> of_stages;
    std::vector<Need> all;
  };
  Work bind_work(const std::vector<int>& batches, std::vector<BoundStore>);
  /// All batches, and all stores that are made for each element.
  Work bind_all_work();
  /// Loads what comes from far, runs the batches, and stores. The monoids must be declared.
  void run(const Work&);
  /// Runs the work `turns` times. `stand` declares the thread's place in the turn whose code it is given.
  void emit_walk(
      const std::string& turns, const Work&, const std::function<void(const std::string&)>& stand,
      const std::function<void()>& finish_turn = [] {});
  /// Turns a block's total into that of its cluster.
  void total_over_cluster(int number);
  /// The code for the carry of a scan that the blocks of a cluster share.
  std::string carry_over_cluster(int number);
  /// Declares by how many elements a row starts past an aligned vector.
  Dim declare_skew(int variable, const Dim& row);
  void emit_monoid(const Batch&, int number);
  /// The code for the team's total of these items. `turn` chooses among several exchanges.
  std::string reduction_call(const Batch&, int number, const std::string& items, const std::string& carry,
                             const std::string& turn = "turn") const;
  Loops loops_for(const Extents&) const;
  Binder binder(Placement);
  /// Declares and fills a batch's array of items, or one item at the current slot.
  void emit_items(const Batch&, int number, const std::vector<Need>& operands);
  void assign_item(Body&, const Batch&, const std::string& item, const std::vector<Need>& operands);
  /// The call that scans or reduces the items. With `regroups`, the heads are those of long runs.
  void call_collective(const Batch&, int number, const std::string& heads, const std::string& carry,
                       bool regroups = false);
  /// The same, but it scans the items of a total too.
  void call_scan(const Batch&, int number, const std::string& heads, const std::string& carry,
                 bool regroups = false);
  /// The code for a part at the current slot, with "{}" for its channel if it has several.
  std::string held_text(const dsl::Node* part) const;
  /// The code for the member of a state that holds the first part of a stage, at the channel `c`.
  std::string member_text(const Stage&) const;

  Arguments& arguments_;
  const Context& context_;
  const Group& group_;
  const Layout& layout_;
  const std::vector<Batch> batches_;
  /// Namespace scope, the members of `Shared`, and the function.
  Code types_;
  std::vector<std::string> shared_members_;
  Code code_;
  Body body_;
  /// With two for each batch, the turns of a walk alternate between them, and need no barrier in between.
  int exchanges_ = 1;

 private:
  struct Member {
    const Stage* stage;
    int part;
    std::string name;
    int channels;
  };
  std::vector<Member> members_of(const Batch&) const;
  std::vector<Need> bind_operands(const Batch&);
  std::string exchange(int number, const std::string& turn) const;
  bool comes_from_far(const Expr* read) const;
  ExprSet needed_in_gaps();
  void make_first_loads(const Work&);
  void load_for_stores(const Work&);
  void meet_cluster();
  GroupSummary summary() const;
  MasksOfExprs limits_;
  bool has_met_cluster_ = false;
};

}  // namespace kerf::codegen
