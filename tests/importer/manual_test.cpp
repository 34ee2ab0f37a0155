// Runs the manual's ONNX code, on one of ONNX's own cases.
#include <doctest/doctest.h>

#include <kerf/kerf.hpp>
#include <kerf/onnx.hpp>

#include "harness/process.hpp"

namespace kerf::test {
namespace {

TEST_CASE("the manual's ONNX model is imported and run") {
  const WorkingFolder folder;
  std::filesystem::copy(KERF_ONNX_NODE_CASES "/test_top_k/model.onnx", ".");
  std::filesystem::copy(KERF_ONNX_NODE_CASES "/test_top_k/test_data_set_0/input_0.pb", ".");
#include "manual/onnx_1.inc"
  CHECK(out["values"].to_vector<float>() == std::vector<float>{3, 2, 7, 6, 11, 10});
}

}  // namespace
}  // namespace kerf::test
