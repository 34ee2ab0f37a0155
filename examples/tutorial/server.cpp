// Runs the bundle that is embedded in this program, on memory of its own. Tensors stand in for an allocator.
#include <iostream>
#include <kerf/kerf.hpp>

#include "pooling_bundle.h"

using namespace kerf;

int main() {
  const Device device = Device::best();
  const Program program = Bundle::from_bytes(pooling_bundle()).program(device);
  const std::size_t bytes = program.max_workspace_bytes();
  const Tensor workspace = Tensor::empty(u8, {static_cast<std::int64_t>(bytes)}, device);

  const Tensor items = Tensor::from<float>({1, 2, 3, 4}, {2, 2}, device);
  const Tensor scores = Tensor::from<float>({0, 0}, {2}, device);
  const Tensor offsets = Tensor::from({0, 2}, {2}, device);
  const Tensor pooled = Tensor::empty(f32, {1, 2}, device);
  const Tensor d_scores = Tensor::empty(f32, {2}, device);

  program.run({{"items", View(items.data(), f32, {2, 2})},
               {"scores", scores},
               {"offsets", offsets},
               {"sharpness", 1.0},
               {"pooled", pooled},
               {"d_scores", d_scores}},
              {.stream = nullptr, .workspace = workspace.data(), .workspace_bytes = bytes});

  std::cout << "pooled: " << pooled << '\n';
}
