#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "pooling.hpp"

#include <doctest/doctest.h>

using namespace kerf;

TEST_CASE("a sharp softmax takes each user's best item") {
  for (const Device device : {Device::cpu(), Device::emulator()}) {
    const Args inputs{{"items", Tensor::from<float>({1, 2, 3, 4, 5, 6}, {3, 2}, device)},
                      {"scores", Tensor::from<float>({1, 2, 0}, {3}, device)},
                      {"offsets", Tensor::from({0, 2, 3}, {3}, device)},
                      {"sharpness", 1000.0}};
    CHECK(compile(pooling(), device)(inputs)["pooled"].to_vector<float>() == std::vector<float>{3, 4, 5, 6});
  }
}
