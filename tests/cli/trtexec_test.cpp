// The flags that trtexec 11 added, and the rarer ones that kerf obeys.
#include <cmath>

#include "cli/report/accuracy.hpp"
#include "shell.hpp"

namespace kerf::test {

TEST_CASE("of a switch and its opposite, the last counts") {
  const Shell shell;
  const auto copy_time = [&](const std::string& flags) {
    shell.ok("kerf run scale.json $ONCE --shapes=x:100000x3 --exportTimes=t.json " + flags);
    return shell.json("t.json").array().at(0)["h2dMs"].real();
  };
  CHECK(copy_time("--noDataTransfers --includeDataTransfers --noSpinWait") > 0);
  CHECK(copy_time("--includeDataTransfers --noDataTransfers") == 0);
  const std::string run = "kerf run chain.json $ONCE ";
  CHECK(occurrences(shell.ok(run + "--noCudaGraph --useCudaGraph").err, "--useCudaGraph") == 1);
  CHECK(occurrences(shell.ok(run + "--useCudaGraph --noCudaGraph").err, "--useCudaGraph") == 0);
}

TEST_CASE("--loadRefOutputs compares the outputs with files") {
  const Shell shell;
  shell.write_raw("x", {1, 2, 3}, f32);
  shell.write_raw("right", {1, 2, 3}, f32);
  shell.write_npy("off.npy", {1, 2, 3.5}, f64, {1, 3});
  const std::string run = "kerf run scale.json $ONCE --loadInputs=x:x --loadRefOutputs=y:";
  check_contains(shell.ok(run + "right").out, "Check passed: 1 of 1 output as in --loadRefOutputs");
  shell.fails(run + "off.npy", 1, "the first, at [0, 2], is 3 and should be 3.5");
  shell.ok(run + "off.npy --atol=0.5");
  check_contains(shell.ok(run + "off.npy --accuracyThreshold=0.4").out, "0.333333 (l0)");
  shell.fails(run + "off.npy --accuracyThreshold=0.4 --accuracyAlgorithm=lInf", 1, "the loss 0.5 is above");
  shell.fails("head -c 8 right >short; " + run + "short", 1,
              "output \"y\" from \"short\": it has 8 raw bytes");
  shell.fails(run + "right --exportOutput=right", 2, "which is the reference for \"y\"");
  shell.fails("kerf run scale.json --loadRefOutputs=z:right", 2, "the model has no output \"z\"");
  shell.fails("kerf run scale.json --accuracyThreshold=1", 2, "needs --loadRefOutputs");
}

TEST_CASE("the accuracy measures are trtexec's, and NaN passes none") {
  using cli::Measure;
  const auto loss = [](Measure measure, const std::vector<double>& actual) {
    return cli::accuracy_loss(measure, Tensor::from(actual, f32, {3}, Device::cpu()),
                              Tensor::from<double>({3, 4, INFINITY}, f32, {3}, Device::cpu()), {});
  };
  CHECK(loss(Measure::l1, {0, 4, INFINITY}) == 1);
  CHECK(loss(Measure::l2, {0, 4, INFINITY}) == 3);
  CHECK(loss(Measure::cosine, {0, 4, INFINITY}) == doctest::Approx(0.2));
  for (const Measure measure : {Measure::l1, Measure::l2, Measure::l_inf, Measure::cosine}) {
    CHECK(loss(measure, {3, 4, INFINITY}) == 0);
    CHECK(loss(measure, {3, NAN, INFINITY}) == INFINITY);
  }
}

TEST_CASE("I/O formats are accepted if they are the model's own") {
  const Shell shell;
  const std::string run = "kerf run ragged.json $ONCE ";
  shell.ok(run + "--inputIOFormats=fp32:chw --outputIOFormats=fp32:chw");
  shell.ok(run + "--inputIOFormats=fp32:chw+hwc,int32:chw");
  shell.fails(run + "--inputIOFormats=fp32:chw,int64:chw", 2, "but \"offsets\" is int32:chw");
  shell.fails(run + "--outputIOFormats=fp32:hwc8", 2, "but \"y\" is fp32:chw");
  shell.fails(run + "--outputIOFormats=fp32:chw,fp32:chw", 2, "one for each of \"y\"");
}

TEST_CASE("older names, default values and rarer flags work") {
  const Shell shell;
  const Ended built = shell.ok(
      "kerf run scale.json --buildOnly --vc --nvtxMode=verbose --useRuntime=full --dumpOptimizationProfile "
      "--minShapes=x:1x3 "
      "--maxShapes=x:4x3 --arch=sm_90 --hardwareCompatibilityLevel=ampere+ --saveEngine=s.kerf");
  check_contains(built.out, "Profile 0: \"n\" has min 1, opt 4 and max 4");
  check_contains(built.out, "for sm_80, sm_90");
  CHECK(occurrences(built.out, "Latency") == 0);
  check_contains(built.err, "--useRuntime changes nothing");

  shell.ok("kerf run chain.json $ONCE --iterations=2 --idleTime=30 --exportTimes=t.json");
  const Json::Array queries = shell.json("t.json").array();
  CHECK(queries.at(1)["startEnqMs"].real() - queries.at(0)["endEnqMs"].real() >= 30);
}

}  // namespace kerf::test
