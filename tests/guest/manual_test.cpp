// Runs the manual's code that names a GPU, on the mock driver.
#include <doctest/doctest.h>

#include "guest/host.hpp"
#include "harness/process.hpp"

namespace kerf::test {
namespace {

Graph doubling() {
  Graph g;
  g.output("y", g.input("x", f32, {g.dim("rows"), 64}) * 2);
  return g;
}

struct Allocator {
  void* allocate(std::size_t bytes, std::size_t /*alignment*/) {
    return blocks.emplace_back(Tensor::empty(u8, {static_cast<std::int64_t>(bytes)}, Device::cuda())).data();
  }
  std::vector<Tensor> blocks;
};

TEST_CASE("the manual's bundle is built, loaded and served") {
  const WorkingFolder folder;
  const Graph g = doubling();
  {
#include "manual/deployment_1.inc"
    CHECK(program.device() == Device::cuda());
  }
  Allocator my_allocator;
  const std::int64_t rows = 4;
  const std::int64_t row_pitch = 80;
  void* const x_data = my_allocator.allocate(rows * row_pitch * sizeof(float), 256);
  void* const y_data = my_allocator.allocate(rows * 64 * sizeof(float), 256);
  void* const stream = nullptr;
  const auto log = [](std::string_view message) { FAIL(message); };
#include "manual/embedding_1.inc"
  CHECK(status.ok());
}

TEST_CASE("the manual's tuning keeps its winner") {
  const WorkingFolder folder;
  const Graph g = doubling();
  const std::vector<Profile> profiles{{{"rows", 1, 65536, 65536}}};
#include "manual/deployment_3.inc"
  CHECK(std::filesystem::exists("timings.json"));
}

}  // namespace
}  // namespace kerf::test
