// The timing flags, as the exports and the summary show them.
#include "shell.hpp"

namespace kerf::test {
namespace {

Json::Array times(const Shell& shell, const std::string& flags) {
  shell.ok("kerf run chain.json --shapes=x:100 $ONCE --exportTimes=t.json " + flags);
  return shell.json("t.json").array();
}

std::string keys(const Json& object) {
  std::string text;
  for (const auto& member : object.object()) text += member.first + ' ';
  return text;
}

}  // namespace

TEST_CASE("a run lasts for its warm-up, its iterations and its duration") {
  const Shell shell;
  CHECK(times(shell, "--iterations=7").size() == 7);
  CHECK(times(shell, "--iterations=7 --exposeDMA").size() == 7);
  CHECK(times(shell, "--iterations=7 --streams=3").size() == 21);
  CHECK(times(shell, "--iterations=7 --infStreams=2").size() == 14);
  const Json::Array warmed = times(shell, "--warmUp=80");
  CHECK(warmed.size() == 1);
  CHECK(warmed[0]["startComputeMs"].real() >= 80);
  const Json::Array lasting = times(shell, "--duration=0.1");
  CHECK(lasting.back()["endD2hMs"].real() - lasting.front()["startH2dMs"].real() >= 100);
}

TEST_CASE("an endless run ends with a summary when it is interrupted") {
  const Shell shell;
  // A background job ignores the signal until it has set its own handler.
  const Ended ended = shell.ok(
      "kerf run chain.json --duration=-1 & "
      "while sleep 0.3; kill -INT $! 2>/dev/null; do :; done; wait $!");
  check_contains(ended.out, "=== Performance summary ===");
}

TEST_CASE("--exportTimes has trtexec's keys, and --noDataTransfers zeroes the copies") {
  const Shell shell;
  const Json query = times(shell, "").at(0);
  CHECK(keys(query) ==
        "startEnqMs endEnqMs startH2dMs endH2dMs startComputeMs endComputeMs startD2hMs endD2hMs "
        "h2dMs computeMs d2hMs latencyMs ");
  CHECK(query["h2dMs"].real() > 0);
  CHECK(query["latencyMs"].real() ==
        query["h2dMs"].real() + query["computeMs"].real() + query["d2hMs"].real());
  CHECK(query["startD2hMs"].real() >= query["endComputeMs"].real());
  const Json bare = times(shell, "--noDataTransfers").at(0);
  CHECK(bare["latencyMs"].real() == bare["computeMs"].real());
  CHECK(shell.output_of("chain.json --noDataTransfers --shapes=x:4") ==
        shell.output_of("chain.json --shapes=x:4"));
}

TEST_CASE("--avgRuns and --percentile shape the report, whose first latency is the summary's") {
  const Shell shell;
  const std::string usual = shell.ok("kerf run chain.json $ONCE --iterations=130 --shapes=x:100").out;
  CHECK(occurrences(usual, "Average on 10 runs") == 10);
  check_contains(usual, "and 3 more");
  CHECK(occurrences(usual, "percentile(95%)") == 5);
  check_contains(usual, "GB/s (800 bytes");
  CHECK(usual.find("Latency:") == usual.find("\nLatency: min = ") + 1);
  const std::string asked =
      shell.ok("kerf run chain.json $ONCE --iterations=130 --avgRuns=5 --percentile=50,99.9").out;
  CHECK(occurrences(asked, "Average on 5 runs") == 26);
  CHECK(occurrences(asked, "percentile(") == 10);
  CHECK(occurrences(asked, "percentile(99.9%)") == 5);
}

TEST_CASE("--device chooses, and without it the command says what it chose") {
  const Shell shell;
  const std::string run = "kerf run chain.json $ONCE --shapes=x:64";
  check_contains(shell.ok(run).out, "Device: cpu (the reference interpreter, since no GPU was found)\n");
  check_contains(shell.ok("$GPU " + run).out, "Device: cuda:0");
  check_contains(shell.ok("$GPU " + run + " --device=1").out, "Device: cuda:1");
  check_contains(shell.ok("$GPU " + run + " --device=cpu").out, "Device: cpu\n");
  shell.fails("$GPU " + run + " --device=2", 1, "2");
}

TEST_CASE("--exportProfile and --exportLayerInfo have a row for each kernel") {
  const Shell shell;
  const std::string run =
      "$GPU kerf run chain.json $ONCE --iterations=4 --shapes=x:1000000 --exportLayerInfo=l.json";
  const std::string out = shell.ok(run + " --exportProfile=p.json --dumpProfile --dumpLayerInfo").out;
  const Json::Array names = shell.json("l.json")["Layers"].array();
  const Json::Array profile = shell.json("p.json").array();
  REQUIRE(names.size() > 1);
  REQUIRE(profile.size() == names.size() + 1);
  CHECK(profile[0].dump() == R"({"count": 4})");
  double percentage = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Json& layer = profile[i + 1];
    CHECK(keys(layer) == "name timeMs averageMs medianMs percentage ");
    CHECK(layer["name"].string() == names[i].string());
    CHECK(layer["timeMs"].real() == doctest::Approx(4 * layer["averageMs"].real()));
    check_contains(out, "   " + names[i].string() + '\n');
    percentage += layer["percentage"].real();
  }
  CHECK(percentage == doctest::Approx(100));
  check_contains(out, "separate because");

  shell.ok(run + " --profilingVerbosity=detailed");
  const Json info = shell.json("l.json");
  CHECK(info["Bindings"].dump() == R"(["x", "y"])");
  CHECK(
      info["Layers"].array().back()["Outputs"].dump() ==
      R"([{"Name": "y", "Location": "Device", "Dimensions": [1000000], "Format/Datatype": "Row major linear FP32"}])");
  shell.ok(run + " --profilingVerbosity=none");
  CHECK(shell.json("l.json")["Layers"].array().empty());
}

}  // namespace kerf::test
