// Every mode of every op along an axis, as the DSL composes it. The kernels get a share in tests/codegen.
#include <doctest/doctest.h>

#include "harness/along.hpp"

namespace kerf::test {
namespace {

AxisOps every_op(DType type) {
  return every_scan(type) + every_reduction(type) + every_normalisation(type) + every_shift(type);
}

TEST_CASE("ops along each dense axis do what their loops do") {
  for (const int axis : {0, 1, 2})
    check_dense(every_op(f64), {{2, 5, 3}, {1, 1, 1}, {0, 2, 4}, {3, 0, 2}, {7, 2, 0}}, axis, reference_only);
}

TEST_CASE("ops within segments of each form do what their loops do") {
  for (const Form form : all_forms) {
    check_ragged(every_op(f64), {.form = form, .longest = 40}, reference_only);
    check_ragged(every_op(f32), {.form = form, .channels = {2, 1}, .descriptor_type = i64, .longest = 9},
                 reference_only);
  }
}

TEST_CASE("scans and reductions take every dtype") {
  for (const DType type : {boolean, u8, i8, i16, i32, i64, f16, bf16}) {
    check_dense(every_scan(type) + every_reduction(type), {{3, 20}, {2, 0}}, 1, reference_only);
    check_ragged(every_scan(type) + every_reduction(type), {.form = Form::packed_info, .longest = 9},
                 reference_only);
  }
}

}  // namespace
}  // namespace kerf::test
