// The guard against ptxas losing half of a register.
#include "runtime/backends/cuda/ptx_hazard.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "fuzz/trial.hpp"
#include "harness/process.hpp"
#include "kerf/kerf.hpp"
#include "runtime/backends/cuda/nvrtc.hpp"

namespace kerf::test {
namespace {

using runtime::risks_losing_half;

bool is_unoptimised(std::string_view binary) {
  return !runtime::why_unoptimised(runtime::GpuCode(binary).cubin).empty();
}

TEST_CASE("a half is at risk where its block replaces the other, and uses neither") {
  const std::string unpack = "$L1:\n\tmov.b64 \t{%r1, %r2}, %rd1;\n";
  const std::string fresh = "\tcvt.rzi.s32.f32 \t%r3, %f1;\n";
  const std::string derived = "\tadd.s32 \t%r3, %r2, 1;\n";
  const std::string keep_low = "\tmov.b64 \t%rd1, {%r1, %r3};\n";
  const std::string elsewhere = "\tmov.b64 \t%rd2, {%r1, %r3};\n";
  CHECK(risks_losing_half(unpack + fresh + keep_low));
  CHECK(risks_losing_half("mov.b64 {%r1, %r2}, %rd1; mov.u32 %r3, 0; mov.b64 %rd1, {%r1, %r3};"));
  CHECK(risks_losing_half(unpack + fresh + "\tmov.b64 \t%rd1, {%r3, %r2};\n"));
  CHECK(risks_losing_half("\tcvt.u32.u64 \t%r1, %rd1;\n" + fresh + keep_low));
  CHECK(risks_losing_half(unpack + fresh + elsewhere + "\tmov.u64 \t%rd1, %rd2;\n"));
  CHECK(risks_losing_half(unpack + derived + "\t@%p1 bra \t$L2;\n" + keep_low));

  CHECK_FALSE(risks_losing_half(unpack + derived + keep_low));
  CHECK_FALSE(risks_losing_half(unpack + fresh + elsewhere));
  CHECK_FALSE(risks_losing_half(unpack + fresh + "\tmov.b64 \t%rd1, {%r3, %r1};\n"));
  CHECK_FALSE(risks_losing_half(unpack + "\tmov.u32 \t%r1, 0;\n$L2:\n" + keep_low));
  CHECK_FALSE(risks_losing_half(""));
}

TEST_CASE("only a kernel with a half at risk is left unoptimised") {
  const auto compiled = [](std::string_view high) {
    return runtime::nvrtc_toolchain(90)->compile(fmt::format(R"(
      extern "C" __global__ void kernel(long long* words, int other) {{
        long long word = words[0];
        asm volatile("{{\n.reg .b32 low, high;\nbra next;\nnext:\nmov.b64 {{low, high}}, %0;\n"
                     "add.s32 high, {}, 1;\nmov.b64 %0, {{low, high}};\n}}" : "+l"(word) : "r"(other));
        words[0] = word;
      }})",
                                                             high));
  };
  const bool is_faulty = runtime::CudaVersion::parse(nvrtc_info().version) < runtime::CudaVersion{13, 2};
  CHECK(is_unoptimised(compiled("%1")) == is_faulty);
  CHECK_FALSE(is_unoptimised(compiled("high")));
}

TEST_CASE("the ranks of a selection need no such guard") {
  const Trial trial = Trial::load(in_repository("tests/fuzz/cases/ranks-that-share-a-register"));
  CHECK(precompile(trial.graph, {"sm_90"}, trial.options).explain().find("no optimisation") ==
        std::string::npos);
}

}  // namespace
}  // namespace kerf::test
