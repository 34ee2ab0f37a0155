// A row's bits, whatever batch it is in.
#include <doctest/doctest.h>

#include <cmath>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/examples.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

Graph totals_and_scans(std::int64_t rows, std::int64_t length) {
  Graph g;
  const Value x =
      g.input("x", f32, {rows > 0 ? Dim(rows) : g.dim("rows"), length > 0 ? Dim(length) : g.dim("length")});
  g.output("sum", sum(x, 1));
  g.output("scan", linear_scan(x * 0.5, x, 1, {.exclusive = true, .reverse = true}));
  return g;
}

HostTensor last_row(const HostTensor& all) {
  HostTensor row(all.dtype, {1, all.size() / all.shape[0]});
  std::copy(all.bytes.end() - std::ssize(row.bytes), all.bytes.end(), row.bytes.begin());
  return row;
}

void check_last_row(const Graph& of_batch, const Graph& of_one, std::int64_t length) {
  const HostTensor batch = uniform(f32, {5, length}, 1);
  for (const Device device : kernel_devices()) {
    const Results among = run(compile(of_batch, device, {.batch_invariant = true}), {{"x", batch}});
    check_results(among, run_reference(of_batch, {{"x", batch}}),
                  {.epsilons = 16, .scale = std::sqrt(length)});
    const Options tuned_for_one{.profiles = {length > 5000 ? Profile{{"rows", 1, 1, 2}} : Profile()},
                                .batch_invariant = true};
    for (const auto& [name, alone] : run(compile(of_one, device, tuned_for_one), {{"x", last_row(batch)}}))
      CHECK(bit_difference(last_row(alone), last_row(among.at(name))) == std::string());
  }
}

TEST_CASE("a row has the same bits alone and in a batch") {
  SUBCASE("of a constant size") {
    check_last_row(totals_and_scans(5, 3000), totals_and_scans(1, 3000), 3000);
  }
  SUBCASE("of named sizes, with any profile") {
    check_last_row(totals_and_scans(0, 0), totals_and_scans(0, 0), 9001);
  }
}

TEST_CASE("batch_invariant refuses floats that are added over segments, and takes what is exact") {
  Graph g;
  const Value x = g.input("x", f32, {g.dim("n")});
  const Segments segments = Segments::from_offsets(g.input("offsets", i32, {4}));
  g.output("exact", cummax(x, segments) + shift(x, segments, 1) + cumsum(x > 0, segments));
  compile(g, Device::cpu(), {.batch_invariant = true});
  g.output("rounded", cumsum(x, segments));
  CHECK_REFUSED(compile(g, Device::cpu(), {.batch_invariant = true}), GraphError,
                "cumsum: its floats are combined");
}

}  // namespace
}  // namespace kerf::test
