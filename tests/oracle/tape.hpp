// Every element that the oracle has computed, with its derivatives by those that it came from.
#pragma once
#include <vector>

#include "oracle/range.hpp"

namespace kerf::oracle {

/// An element's place on the tape.
enum class Cell : int {};
using Cells = std::vector<Cell>;

struct Slope {
  Cell by;
  Range value;
};

class Tape {
 public:
  Cell add(DType, const Range&, std::vector<Slope> = {});
  /// An equal element that is a variable of its own.
  Cell copy(Cell x) { return add(type_of(x), (*this)[x], {{x, 1}}); }
  /// The same with no gradient.
  Cell detached(Cell x) { return add(type_of(x), (*this)[x]); }
  /// Notes that this step's op finds `x` in a gap between segments.
  void ignore(Cell x);

  Range operator[](Cell x) const { return entry(x).value; }
  DType type_of(Cell x) const { return entry(x).type; }

  /// Makes one step of the cells since the last, and gives its number.
  int end_step(std::vector<int> operands, bool is_pointwise_or_view);
  /// For each step up to this one, whether this one depends on it.
  std::vector<bool> sources_of(int step) const;
  /// The gradient by each of `variables` of the outputs of a step, weighted by their cotangents.
  std::vector<Range> gradient(int step, const Cells& outputs, const Cells& cotangents,
                              const Cells& variables) const;

 private:
  struct Entry {
    DType type;
    Range value;
    std::vector<Slope> slopes;
    int step;
    bool is_gap = false;
  };
  struct Step {
    std::vector<int> operands;
    bool is_pointwise_or_view;
  };
  const Entry& entry(Cell x) const { return entries_[static_cast<int>(x)]; }

  std::vector<Entry> entries_;
  std::vector<Step> steps_;
};

}  // namespace kerf::oracle
