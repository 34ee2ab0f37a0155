// One job of the benchmark: a graph, how to draw its inputs, and what kerf may take for it.
#pragma once
#include <kerf/kerf.hpp>

namespace kerf::bench {

struct Input {
  std::string name;
  /// On the cpu device.
  std::function<Tensor()> draw;
  /// How much of it the job must read.
  double share_read = 1;
};

struct Workload {
  Graph graph;
  std::vector<Input> inputs;
  Args scalars;
  Profile profile;
  /// Whether its floor is a kernel that only reads, since it writes next to nothing.
  bool mostly_reads = false;
  /// The largest error allowed, as a share of a result's size plus the results' root mean square.
  double tolerance = 0;

  /// An input of uniform numbers in [low, high).
  Value uniform(const std::string& name, DType, const Shape&, double low, double high, double share_read = 1);
  /// An input with the mean and variance of a standard normal. Only the speed is at stake, not the bell.
  Value centred(const std::string& name, DType, const Shape&, double share_read = 1);
  Value given(const std::string& name, const Shape&, const Sizes& values);
  /// A named size that is `size` in the run, with a profile from 0 to twice that.
  Dim named(const std::string& name, std::int64_t size);

 private:
  Sizes sizes_of(const Shape&) const;
};

struct Entry {
  std::string name;
  /// The most time as a multiple of the floor, and the most launches.
  double limit;
  std::size_t launches;
  std::function<void(Workload&)> define;
};

std::vector<Entry> split_cat_workloads();
std::vector<Entry> scan_workloads();
std::vector<Entry> select_workloads();

}  // namespace kerf::bench
