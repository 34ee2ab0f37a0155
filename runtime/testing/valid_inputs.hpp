// Keeps drawn inputs from being bad data, whatever the graph computes from them.
#pragma once
#include "kerf/args.hpp"
#include "runtime/arguments/input_generator.hpp"

namespace kerf::runtime {

/// Runs the graph's data checks on the reference device. While one fails, the drawn inputs that it depends on
/// are drawn again from narrower ranges. Throws its DataError if that cannot help. `inputs` are on the cpu
/// device, and `numbers` are the scalars and named sizes.
void redraw_until_valid(const dsl::GraphData&, InputGenerator&, const Args& numbers,
                        const std::vector<bool>& is_drawn, std::vector<Tensor>& inputs);

}  // namespace kerf::runtime
