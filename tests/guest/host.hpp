// The server's side of these tests: its memory, its streams, and its view of what kerf asked of the driver.
#pragma once
#include "kerf/kerf.hpp"
#include "mock_cuda/mock.hpp"
#include "runtime/backends/streams.hpp"

namespace kerf::test {

using Names = std::vector<std::string>;

/// y = cumsum(x * a constant + gain), over n. It takes a workspace and more than one launch.
Graph weighted_sum();

/// The stream, tensors and workspace of one run of `weighted_sum`.
struct Request {
  explicit Request(const Program&, std::int64_t n = 100000);

  runtime::Stream stream;
  Args args;
  Tensor workspace;
  Launch launch;
};

/// The names of the driver calls in `body`, but for those that only read or switch the current context.
Names work_in(const std::function<void()>& body);
/// The work of a run: each launch but the first may overlap the one before.
Names launches_of(const Program&, const Request&);

/// Captures in the global mode, on a blocking stream: the strictest case. Gives the number of nodes.
std::size_t capture_strictly(Device, const std::function<void(void* stream)>& body);

}  // namespace kerf::test
