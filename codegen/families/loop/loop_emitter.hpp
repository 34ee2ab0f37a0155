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
  void emit_pass(const Pass&);

  Placement place(const Extents&) override;
  Expr provide(Expr, const Placement&) override;
  std::vector<std::string> headers() const override {
    return layout_.cluster > 1 ? std::vector<std::string>{"cluster", "loop"}
                               : std::vector<std::string>{"loop"};
  }
  bool is_in_registers(const dsl::Node* part) const override;
  std::string describe_layout() const override;

  Stretch stretch_;
  std::vector<Pass> passes_;

 private:
  Guard padding_bounds(const Batch&, const Extents&) override;
  void combine(const Batch&, int number, const std::vector<Need>& operands) override;
  void store_totals() override;

  /// As `running_maximum_of`, but null unless this pass finds that maximum.
  const Expr* running_maximum(const Pass&, const Stage& sum) const;
  bool has_running_maximum(const Pass&, int batch) const;
  /// Brings a batch's sums up to their running maxima. `earlier` is the code for the state that they were
  /// taken against, with "{}" for the number of its batch.
  void rescale_sums(const Pass&, const Batch&, const char* earlier);

  /// Where a thread stands for work on each total of these channels.
  Placement place_of_totals(const Dim& channels, const Dim& row, const Guard&) const;
  /// Computes what this pass needs of its segment, ahead of its steps. Its own totals are not known yet.
  void prepare_segment_values(const Pass&);

  int scratch_of(const dsl::Node* part) const;
  std::vector<BoundStore> bind_stores(const Pass&);
  /// The slots at which a scan starts, behind padding that it must not take in. Empty if there is none.
  std::string heads_of(const Batch&);

  const ScheduledGroup& scheduled_;
  const Pass* pass_ = nullptr;
  Dim column_ = 0;
  std::vector<SegmentValue> segment_values_;
};

}  // namespace kerf::codegen
