// Profiles in terms of the inputs' shapes, turned into ranges of named sizes.
#pragma once
#include "kerf/graph.hpp"
#include "kerf/options.hpp"
#include "kerf/tensor.hpp"

namespace KERF_API kerf {

struct ShapeRange {
  /// An input, or a list, which stands for each of its items.
  std::string input;
  Sizes min;
  Sizes opt;
  Sizes max;
};
/// Ranges that disagree with the graph or on a named size are an ArgumentError that names both.
Profile shape_profile(const Graph&, const std::vector<ShapeRange>&);

struct BatchRange {
  std::int64_t min = 0;
  std::int64_t opt = 0;
  std::int64_t max = 0;
};
/// One range for axis 0 of every input on which that axis is no constant.
Profile batch_profile(const Graph&, BatchRange);

}  // namespace KERF_API kerf
