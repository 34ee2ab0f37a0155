// One-line tests of your own graphs, for any test framework. With doctest, CHECK(testing::check(g)) shows the
// message of a failure.
//
// `given` may hold inputs, scalars and named sizes, and the rest are drawn. A Tensor may lie on any device. A
// View is of host memory, and one with a null address gives only a shape. The checks change no argument, and
// return every error, such as a name that the graph lacks, as their Status.
#pragma once
#include "kerf/kerf.hpp"

namespace KERF_API kerf {
namespace testing {

struct Check {
  Options options = {};
  /// A float may be off by atol + rtol * |expected|. Empty: by each output's dtype.
  std::optional<double> rtol = {};
  std::optional<double> atol = {};
  std::uint64_t seed = 0;
};

/// All that a run on this device needs, with valid segments and indices. The same seed gives the same values.
Args random_inputs(const Graph&, const Args& given, Device, std::uint64_t seed = 0);
/// A copy, on the cpu device, of the argument of this name.
Tensor tensor_in(const Args&, std::string_view name);

/// Compares the generated kernels, on a GPU or else the emulator, with the reference device. Sizes that
/// `given` leaves open are tried small, odd, large enough for several tiles, and at a profile's ends where
/// those are affordable. A failure names the sizes, the output and the first element that differs.
Status check(const Graph&, const Args& given = {}, const Check& = {});
/// The gradient of each float output by each float input, against central differences of the same graph in
/// f64.
Status check_gradients(const Graph&, const Args& given = {}, const Check& = {});
/// Fails with the op, file and line that first made a NaN from operands that had none.
Status find_nan(const Graph&, const Args& inputs);
/// Compares a result with values of your own, as `check` does. Their dtypes may differ, but not their shapes.
Status compare(const Tensor& actual, const Tensor& expected, const Check& = {});

}  // namespace testing
}  // namespace KERF_API kerf
