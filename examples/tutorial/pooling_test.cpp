#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "pooling.hpp"

#include <doctest/doctest.h>

#include <kerf/testing.hpp>

using namespace kerf;

TEST_CASE("the kernels compute what the graph says") { CHECK(testing::check(pooling())); }

TEST_CASE("the gradients are right") { CHECK(testing::check_gradients(pooling())); }

TEST_CASE("a sharp softmax takes each user's best item") {
  const Device device = Device::cpu();
  const Args inputs{{"items", Tensor::from<float>({1, 2, 3, 4, 5, 6}, {3, 2}, device)},
                    {"scores", Tensor::from<float>({1, 2, 0}, {3}, device)},
                    {"offsets", Tensor::from({0, 2, 3}, {3}, device)},
                    {"sharpness", 1000.0}};
  CHECK(testing::find_nan(pooling(), inputs));
  const Tensor pooled = compile(pooling(), device)(inputs)["pooled"];
  CHECK(testing::compare(pooled, Tensor::from({3, 4, 5, 6}, {2, 2}, device)));
}
