// What the flags make the command ask of the driver. Here it runs within the test, on the mock driver and
// without ONNX import.
#include <algorithm>
#include <set>

#include "../mock_cuda/mock.hpp"
#include "cli/commands/commands.hpp"
#include "shell.hpp"

namespace kerf::test {
namespace {

using Calls = std::vector<mock_cuda::Call>;

/// Five iterations of one kernel with one input and one output.
Calls calls_with(std::vector<std::string> words) {
  const Shell shell;
  words.insert(words.end(),
               {shell / "scale.json", "--set=n:8,factor:2", "--warmUp=0", "--duration=0", "--iterations=5"});
  return mock_cuda::record([&] { cli::run_command({cli::Command::run, words}); });
}

std::size_t count(const Calls& calls, std::string_view name) {
  return std::ranges::count(calls, name, &mock_cuda::Call::name);
}

/// The most launches between which the host did not wait.
std::size_t most_in_flight(const Calls& calls) {
  std::size_t most = 0;
  for (std::size_t flying = 0; const mock_cuda::Call& call : calls) {
    if (call.name == "cuEventSynchronize") flying = 0;
    if (call.name == "cuLaunchKernel") most = std::max(most, ++flying);
  }
  return most;
}

}  // namespace

TEST_CASE("each query copies in, launches and copies out, unless --noDataTransfers") {
  const Calls usual = calls_with({});
  CHECK(count(usual, "cuLaunchKernel") == 5);
  CHECK(count(usual, "cuMemcpyHtoDAsync") == 6);
  CHECK(count(usual, "cuMemcpyDtoHAsync") == 5);
  CHECK(count(usual, "cuStreamWaitEvent") == 10);
  const Calls bare = calls_with({"--noDataTransfers"});
  CHECK(count(bare, "cuLaunchKernel") == 5);
  CHECK(count(bare, "cuMemcpyHtoDAsync") == 1);
  CHECK(count(bare, "cuMemcpyDtoHAsync") == 0);
}

TEST_CASE("--useCudaGraph captures once and replays") {
  const Calls calls = calls_with({"--use-cuda-graph"});
  CHECK(count(calls, "cuLaunchKernel") == 1);
  CHECK(count(calls, "cuGraphLaunch") == 5);
}

TEST_CASE("--exposeDMA keeps one query in flight, not two") {
  CHECK(most_in_flight(calls_with({})) == 2);
  CHECK(most_in_flight(calls_with({"--exposeDMA"})) == 1);
}

TEST_CASE("--streams launches on that many streams at once") {
  const Calls calls = calls_with({"--streams=3", "--exposeDMA"});
  std::set<CUstream> streams;
  for (const mock_cuda::Call& call : calls) {
    if (call.name == "cuLaunchKernel") streams.insert(call.stream);
  }
  CHECK(streams.size() == 3);
  CHECK(most_in_flight(calls) == 3);
}

TEST_CASE("--skipInference launches nothing") {
  CHECK(count(calls_with({"--skipInference"}), "cuLaunchKernel") == 0);
}

TEST_CASE("--best times each schedule as often as --minTiming and --avgTiming say") {
  const auto tuning_launches = [](std::vector<std::string> words) {
    words.insert(words.end(), {"--best", "--noBuilderCache", "--skipInference", "--optShapes=x:1000000x3",
                               "--minShapes=x:1x3"});
    return count(calls_with(words), "cuLaunchKernel");
  };
  const std::size_t schedules = tuning_launches({"--minTiming=1", "--avgTiming=1"});
  CHECK(schedules > 1);
  CHECK(tuning_launches({}) == 8 * schedules);
  CHECK(tuning_launches({"--minTiming=3", "--avgTiming=5"}) == 15 * schedules);
}

TEST_CASE("a build without ONNX import says why it cannot open such files") {
  const Shell shell;
  shell.write("model", "\x08\x07");
  const std::vector<std::string> words{shell / "model"};
  CHECK_REFUSED(cli::explain_command({cli::Command::explain, words}), FileError, "built without ONNX import");
  CHECK_REFUSED(calls_with({"--loadInputs=x:input_0.pb"}), FileError, "libonnx-dev");
}

}  // namespace kerf::test
