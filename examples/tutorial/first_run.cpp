// Compiles the graph, runs it once, and prints the results, the graph and the plan.
#include <iostream>

#include "pooling.hpp"

using namespace kerf;

int main() {
  const Device device = Device::best();  // a GPU if there is one, else plain loops
  const Options options{.profiles = {{{"n", 0, 100'000, 1'000'000}, {"users", 0, 1024, 4096}}}};
  const Program program = compile(pooling(), device, options);

  const Outputs outputs = program({{"items", Tensor::from<float>({1, 2, 3, 4, 5, 6}, {3, 2}, device)},
                                   {"scores", Tensor::from<float>({0, 0, 7}, {3}, device)},
                                   {"offsets", Tensor::from({0, 2, 2, 3}, {4}, device)},
                                   {"sharpness", 1.0}});
  std::cout << outputs["pooled"] << '\n' << outputs["d_scores"] << '\n';

  std::cout << '\n' << pooling() << '\n' << program.explain();
}
