// What holds for a whole process: its exit, its output, and its profiler.
#include <fcntl.h>
#include <unistd.h>

#include "guest/host.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"

namespace kerf::test {
namespace {

/// All that a server might keep. It runs once more as it is destroyed.
struct Server {
  explicit Server(Device device)
      : program(compile(weighted_sum(), device)),
        request(program, 100),
        binding(program.bind(request.args, request.launch)) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    if (!program.device().is_cuda() && !program.try_run(request.args, request.launch).ok()) std::abort();
  }

  Program program;
  Request request;
  Binding binding;
};

// These exist before the driver starts, so they are destroyed after it has shut down.
std::optional<Server> early_gpu_server;
std::optional<Server> early_emulated_server;

TEST_CASE("child: keeps programs in static storage" * doctest::skip()) {
  early_gpu_server.emplace(Device::cuda(0)).binding.launch();
  early_emulated_server.emplace(Device::emulator()).binding.launch();
  static const Server late_server(Device::cuda(1));
  late_server.binding.launch();
  CHECK(mock_cuda::live_allocations() > 0);
}

TEST_CASE("static destructors make no call to a driver that has shut down") {
  // The mock's GPU memory is the heap, so what kerf leaves to the end of the process counts as a leak.
  CHECK(Child("child: keeps programs in static storage", {"ASAN_OPTIONS=detect_leaks=0"}).passes());
}

TEST_CASE("child: warns with and without a handler" * doctest::skip()) {
  const ScratchFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  const int file = open(log.c_str(), O_WRONLY | O_CREAT, 0600);
  const std::array saved{dup(STDOUT_FILENO), dup(STDERR_FILENO)};
  std::fflush(nullptr);
  dup2(file, STDOUT_FILENO);
  dup2(file, STDERR_FILENO);

  // No folder can be made below a file.
  const Program program = compile(weighted_sum(), {.cache_dir = log / "unheard"});
  const bool is_refused = !program.try_run({}).ok();
  Names warnings;
  set_warning_handler([&](std::string_view message) { warnings.emplace_back(message); });
  compile(weighted_sum(), Device::emulator(), {.cache_dir = log / "heard"});
  set_warning_handler({});

  std::fflush(nullptr);
  dup2(saved[0], STDOUT_FILENO);
  dup2(saved[1], STDERR_FILENO);
  CHECK(is_refused);
  CHECK(std::filesystem::file_size(log) == 0);
  REQUIRE(warnings.size() == 1);
  check_contains(warnings[0], "/heard");
}

TEST_CASE("kerf prints nothing") { CHECK(Child("child: warns with and without a handler", {}).passes()); }

#if __has_include(<nvtx3/nvToolsExt.h>)
TEST_CASE("child: is profiled" * doctest::skip()) {
  const Program program = compile(weighted_sum());
  Request request(program);
  const Names launches = launches_of(program, request);
  const auto in_range = [&](const std::string& name) {
    Names calls = launches;
    calls.insert(calls.begin(), "push " + name);
    calls.emplace_back("pop");
    return calls;
  };
  const auto run = [&] { program.run(request.args, request.launch); };
  CHECK(work_in(run) == (std::getenv("KERF_NVTX") ? in_range("kerf") : launches));

  std::string name = "decode";
  request.launch.nvtx_range = name.c_str();
  CHECK(work_in(run) == in_range("decode"));
  const Binding binding = program.bind(request.args, request.launch);
  name[0] = 'X';
  CHECK(work_in([&] { binding.launch(); }) == in_range("decode"));

  mock_cuda::fail_next("cuLaunchKernel", CUDA_ERROR_LAUNCH_FAILED);
  CHECK(work_in([&] { CHECK_THROWS(binding.launch()); }).back() == "pop");
}

TEST_CASE("launches lie in NVTX ranges on request") {
  const std::string profiler = "NVTX_INJECTION64_PATH=" KERF_MOCK_CUDA;
  CHECK(Child("child: is profiled", {profiler, "KERF_NVTX"}).passes());
  CHECK(Child("child: is profiled", {profiler, "KERF_NVTX=1"}).passes());
}
#endif

}  // namespace
}  // namespace kerf::test
