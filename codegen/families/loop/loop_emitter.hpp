// The passes of one team along what it owns. A subclass says what that is: a row, a segment or a gap.
#pragma once
#include "codegen/emit/stages.hpp"
#include "codegen/families/loop/passes.hpp"
#include "codegen/families/loop/segment_values.hpp"

namespace kerf::codegen {

class LoopEmitter : public StageEmitter {
 public:
  LoopEmitter(Arguments&, const ScheduledGroup&);

 protected:
  struct Stretch {
    Dim row = 0;
    /// Its positions, and that of the first slot, which is earlier if the layout peels.
    Dim start = 0;
    Dim end = 0;
    Dim origin = 0;
    /// The row or segment whose totals these are.
    Dim owner = 0;
    /// Holds if there is a row, and if there is an owner.
    Guard exists = {};
    Guard owns = {};
    KnownValues known = {};
    /// The positions to walk from the origin on, if not all up to the end.
    std::optional<Dim> count = {};
  };

  /// Declares `owner` and the thread's place across the channels, for teams that take one owner each.
  /// Gives the number of blocks.
  Dim declare_team(const Dim& owners);
  /// Declares the thread's place across the channels, in the slice that this code gives.
  void declare_column(const std::string& slice);
  /// Walks along `stretch_`, and then stores its totals.
  void emit_passes();
  /// Computes what this pass needs of its segment, ahead of its steps. Its own totals are not known yet.
  void prepare_segment_values(const Pass&);
  void emit_pass(const Pass&);
  /// Whether the pass finds this batch's total over the stretch.
  bool finds_total(const Pass&, int number) const;
  /// Combines what the threads have each accumulated in a pass.
  void finish_totals(const Pass&);
  /// Brings a batch's sums up to their running maxima. Given the number of a maximum's batch, `earlier` is
  /// the code for the state that they were taken against.
  void rescale_sums(const Pass&, const Batch&, const std::function<std::string(int)>& earlier);
  void store_totals() override;
  /// The code for whether a scan has a total of earlier steps.
  virtual std::string has_started(const Batch& /*scan*/) const { return "turn > 0"; }

  Placement place(const Extents&) override;
  Expr provide(Expr, const Placement&) override;
  std::vector<std::string> headers() const override {
    return layout_.cluster > 1 ? std::vector<std::string>{"cluster", "loop"}
                               : std::vector<std::string>{"loop"};
  }
  bool is_in_registers(const dsl::Node* part) const override;
  std::string describe_layout() const override;

  const ScheduledGroup& scheduled_;
  Stretch stretch_;
  std::vector<Pass> passes_;
  /// The code for the number of the team's slice of the channels.
  std::string slice_ = "0";

 private:
  Guard padding_bounds(const Batch&, const Extents&) override;
  void preview_in_order(const Batch& scan, int number);
  void combine(const Batch&, int number, const std::vector<Need>& operands) override;

  /// As `running_maximum_of`, but null unless this pass finds that maximum.
  const Expr* running_maximum(const Pass&, const Stage& sum) const;
  bool has_running_maximum(const Pass&, int batch) const;

  /// Where a thread stands for work on each total of these channels.
  Placement place_of_totals(const Dim& channels, const Dim& row, const Guard&) const;

  const ScheduledGroup::Scratch& scratch_of(const dsl::Node* part) const;
  std::vector<BoundStore> bind_stores(const Pass&);
  /// The slots at which a scan starts, behind padding that it must not take in. Empty if there is none.
  std::string heads_of(const Batch&);

  const Pass* pass_ = nullptr;
  Dim column_ = 0;
  std::vector<SegmentValue> segment_values_;
};

}  // namespace kerf::codegen
