// A server runs and reloads for months, so neither may cost memory for good.
#include <doctest/doctest.h>
#include <malloc.h>

#include "guest/host.hpp"

namespace kerf::test {
namespace {

void check_steady(int count, const std::function<void()>& work) {
  // The first turns fill caches and the allocator's lists.
  for (int i = 0; i < 20; ++i) work();
  const std::size_t heap = mallinfo2().uordblks;
  const int allocations = mock_cuda::live_allocations();
  const int modules = mock_cuda::live_modules();
  for (int i = 0; i < count; ++i) work();
  // Less than the smallest block for each turn.
  CHECK(mallinfo2().uordblks < heap + 16 * static_cast<std::size_t>(count));
  CHECK(mock_cuda::live_allocations() == allocations);
  CHECK(mock_cuda::live_modules() == modules);
}

TEST_CASE("a hundred thousand runs leak neither host nor device memory") {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f32, {graph.dim("n")}), 0));
  const Program program = compile(graph);
  const Tensor x = Tensor::empty(f32, {100}, program.device());
  check_steady(100000, [&] { program({{"x", x}}); });
}

TEST_CASE("a thousand compiles leak neither host nor device memory") {
  check_steady(1000, [] { compile(weighted_sum()); });
}

}  // namespace
}  // namespace kerf::test
