// Many small cases with known answers in one graph, which so is compiled once.
#pragma once
#include "harness/run.hpp"

namespace kerf::test {

Shape as_shape(const Sizes&);
/// The value's shape, which must be constant.
Sizes sizes_of(const Value&);

struct Examples {
  /// A new input that will hold this data.
  Value given(const HostTensor&);
  /// A 1-D one.
  Value given(DType, const Reals&);

  /// A new output, which a failure names by the caller's line and the label.
  void expect(const Value&, const HostTensor&, const std::string& label = "", Where = Where::here());
  /// The same with the value's own dtype and shape.
  void expect_values(const Value&, const Reals&, const std::string& label = "", Where = Where::here());

  /// On every device.
  void check(Tolerance = {}, const Options& = {}, Where = Where::here()) const;
  /// Without compiling a kernel, for what the DSL alone decides.
  void check_reference(Tolerance = {}, Where = Where::here()) const;

  Graph graph;
  Inputs inputs;
  Results expected;
};

/// Small inputs then take many tiles, as large ones do.
inline Options small_tiles() { return {.schedule = {.tiles_only = true, .small_tiles = true}}; }
/// The same for the steps or blocks of another family.
inline Options small_family(const std::string& name) {
  return {.schedule = {.small_tiles = true, .family = name}};
}

}  // namespace kerf::test
