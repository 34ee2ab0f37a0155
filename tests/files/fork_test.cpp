// A child that is forked while another thread compiles.
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "files/samples.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"

namespace kerf::test {
namespace {

/// A child that hangs ends itself after two minutes.
bool holds_in_a_fork(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    bool holds = false;
    message_of([&] { holds = claim(); });
    _exit(holds ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

void check_forks_during(const std::function<void(const Options&)>& build) {
  const ScratchFolder cold;
  const Options options{.cache_dir = cold.path()};
  const std::uint64_t misses = cache_counters().misses;
  auto building = std::async(std::launch::async, build, options);
  while (cache_counters().misses == misses &&
         building.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
  }
  CHECK(holds_in_a_fork([&] {
    build(options);
    build({.cache_dir = cold.path() / "colder"});
    return true;
  }));
  building.get();
}

TEST_CASE("a child that is forked during a compile can compile the same kernels") {
  check_forks_during([](const Options& options) { compile(times(2), Device::emulator(), options); });
  check_forks_during([](const Options& options) { precompile(times(2), {"sm_90"}, options); });
}

TEST_CASE("a child that is forked during a Function's trace can call it") {
  const pid_t parent = getpid();
  std::promise<void> tracing;
  std::promise<void> forked;
  const Function doubled([&](const Value& x) {
    if (getpid() == parent) {
      tracing.set_value();
      forked.get_future().wait();
    }
    return x * 2;
  });
  const auto doubles = [&] {
    return doubled(Tensor::from({3}, {1}, Device::cpu())).to_vector<int>() == std::vector{6};
  };
  auto in_parent = std::async(std::launch::async, doubles);
  tracing.get_future().wait();
  CHECK(holds_in_a_fork(doubles));
  forked.set_value();
  CHECK(in_parent.get());
}

}  // namespace
}  // namespace kerf::test
