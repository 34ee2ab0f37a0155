// Each op along an axis, beside a plain loop that says what it does to one row or segment.
//
// All devices share the DSL's compositions, so only an independent loop can check those.
#pragma once
#include <functional>

#include "harness/host_tensor.hpp"
#include "kerf/segments.hpp"

namespace kerf::test {

/// Where an operand's random values lie.
struct Range {
  DType dtype;
  double low;
  double high;
};

/// One row or segment of each operand or result.
using Lines = std::vector<Reals>;

struct AxisOp {
  enum class Result : std::uint8_t { per_element, per_line, kept };

  std::string name;
  std::vector<Range> operands;
  std::vector<DType> result_types;
  std::function<Values(const Values& operands, const Axis&, const Values& init)> build;
  std::function<Lines(const Lines& operands, const Reals& init)> loop;
  Result result = Result::per_element;
  bool has_init = false;

  bool needs_count() const { return has_init || result == Result::per_line; }
};
using AxisOps = std::vector<AxisOp>;

/// Each built-in scan and two user monoids, in all eight modes: exclusive, reverse and with init, or not.
AxisOps every_scan(DType = f32);
/// Each of them in one mode. Eight turns in a row cover all.
AxisOps some_scans(int turn, bool with_init = true, DType = f32);
/// With and without `keep`.
AxisOps every_reduction(DType = f32);
AxisOps every_normalisation(DType = f32);
AxisOps every_shift(DType = f32);

/// Those whose names are given.
AxisOps only(const AxisOps&, const std::vector<std::string>& names);
AxisOps operator+(AxisOps, const AxisOps&);

}  // namespace kerf::test
