// The harness itself must notice the faults that the other tests count on it to notice.
#include <cstring>

#include "harness/errors.hpp"
#include "harness/guarded.hpp"

namespace kerf::test {
namespace {

bool agree(double actual, double expected, Tolerance tolerance = {}) {
  return difference(filled(f32, {1}, actual), filled(f32, {1}, expected), tolerance).empty();
}

TEST_CASE("a comparison fails NaN or infinity against a number, however loose it is") {
  constexpr Tolerance loose{.epsilons = 1e30};
  CHECK(agree(not_a_number, -not_a_number));
  CHECK_FALSE(agree(not_a_number, 1, loose));
  CHECK_FALSE(agree(1, not_a_number, loose));
  CHECK_FALSE(agree(1, inf, loose));
  CHECK_FALSE(agree(-inf, inf, loose));
}

TEST_CASE("a comparison sees the last bit, the dtype and the shape") {
  CHECK_FALSE(agree(1 + 0x1p-23, 1));
  CHECK(agree(1 + 0x1p-23, 1, {.epsilons = 1}));
  CHECK_FALSE(agree(1 + 0x1p-22, 1, {.epsilons = 1}));
  CHECK(difference(counting(f32, {2}), counting(f64, {2})) != "");
  CHECK(difference(counting(f32, {2}), counting(f32, {2, 1})) != "");
  CHECK(bit_difference(filled(f32, {1}, 0.0), filled(f32, {1}, -0.0)) != "");
}

TEST_CASE("guarded memory keeps its elements, and shows a write beside them") {
  const HostTensor data = counting(i16, {3, 5});
  for (const Layout layout : all_layouts) {
    const Guarded memory(data, layout, Device::cpu());
    CHECK(difference(memory.read(), data) == "");
    CHECK(difference(Guarded(i16, data.shape, layout, Device::cpu()).read(), HostTensor(i16, data.shape)) !=
          "");
    std::memset(static_cast<std::int16_t*>(memory.data()) + (layout == Layout::reversed ? 1 : -1), 0, 1);
    CHECK_REFUSED(memory.read(), std::runtime_error, "wrote outside a tensor");
  }
}

}  // namespace
}  // namespace kerf::test
