// What the routines that walk along segments share.
#pragma once
#include "codegen/families/loop/loop_emitter.hpp"

namespace kerf::codegen {

class SegmentEmitter : public LoopEmitter {
 public:
  SegmentEmitter(Arguments&, const ScheduledGroup&);

 protected:
  /// They follow the variables of every walk.
  enum Variable : std::uint8_t {
    segment_variable = 5,
    start_variable,
    end_variable,
    origin_variable,
    first_free_variable
  };

  /// Takes the stretch from a variable `bounds`. `skipped` is the code for the steps that the walk leaves
  /// out.
  void declare_stretch(const std::string& skipped = "");
  /// The same for the segment whose number this code gives.
  void declare_segment(const std::string& segment, const std::string& skipped = "");

  Expr provide(Expr, const Placement&) override;

  /// The code for the offsets, the number of positions, and their type.
  std::string offsets_;
  std::string positions_;
  std::string_view index_;
};

/// The group's comparisons of a position with the first and the last offset, which hold in any segment.
KnownValues known_in_segments(ExprPool&, const Group&);

}  // namespace kerf::codegen
