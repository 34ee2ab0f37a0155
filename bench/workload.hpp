// One job of the benchmark: a graph, how to draw its inputs, and what kerf may take for it.
#pragma once
#include <kerf/kerf.hpp>

namespace kerf::bench {

struct Input {
  std::string name;
  /// Gives the same values each time.
  std::function<Tensor(Device)> draw;
  /// How much of it the job must read.
  double share_read = 1;
  /// How much of it the job must overwrite.
  double share_written = 0;
};

/// Which sizes are named, and where in its profile a run lies. With `bare` there is no profile.
enum class Naming : std::uint8_t { usual, at_opt, at_min, at_max, lengths, bare };
enum class Order : std::uint8_t { random, constant, sorted };

/// A change to a workload, for the sweep around it.
struct Variation {
  double scale = 1;
  /// Added to the length of rows.
  int extra = 0;
  std::optional<DType> real = {};
  bool packed_info = false;
  bool reverse = false;
  /// Whether one segment takes the elements of all.
  bool giant = false;
  Naming naming = Naming::usual;
  Order order = Order::random;
};

/// A hash of each i64.
Value random_bits(Value);

using Formula = std::function<Value(const Value& index)>;

struct Workload {
  Variation variation;
  Graph graph;
  std::vector<Input> inputs;
  Args scalars;
  Profile profile;
  /// In the run.
  Sizes named_sizes;
  /// Whether its floor is a kernel that only reads, since it writes next to nothing.
  bool mostly_reads = false;
  bool has_giant = false;
  /// The largest error allowed, as a share of a result's size plus the results' root mean square.
  double tolerance = 0;

  /// An input of uniform numbers in [low, high).
  Value uniform(const std::string& name, DType, const Shape&, double low, double high, double share_read = 1);
  /// An input with the mean and variance of a standard normal. Only the speed is at stake, not the bell.
  Value centred(const std::string& name, DType, const Shape&, double share_read = 1);
  /// An input whose elements are a function of their number in row-major order.
  Value computed(const std::string& name, DType, const Shape&, const Formula&);
  Value given(const std::string& name, const Shape&, const Sizes& values);
  /// `offsets` is called only when the input is drawn.
  Segments segments(const std::string& name, const Dim& count, const std::function<Sizes()>& offsets);
  /// `count` segments over n elements, cut at random places. Their lengths are about geometric.
  Segments random_segments(const Dim& n, std::int64_t count);
  /// A named size that is `size` in the run, usually with a profile from 0 to twice that.
  Dim named(const std::string& name, std::int64_t size);

  // What a variation makes of the number of rows, their length, and the dtype of the values.
  std::int64_t scaled(std::int64_t) const;
  Dim rows(std::int64_t);
  Dim length(std::int64_t);
  DType real(DType usual = f32) const { return variation.real.value_or(usual); }

  /// In the run.
  Sizes sizes_of(const Shape&) const;
};

struct Entry {
  std::string name;
  /// The most time as a multiple of the floor, and the most launches.
  double limit;
  std::size_t launches;
  std::function<void(Workload&)> define;
  Variation variation = {};

  Workload make() const;
};

std::vector<Entry> split_cat_workloads();
std::vector<Entry> scan_workloads();
std::vector<Entry> select_workloads();
std::vector<Entry> job_workloads();
std::vector<Entry> serving_workloads();
std::vector<Entry> ragged_workloads();
/// All of the above.
std::vector<Entry> all_workloads();
Entry random_workload(std::uint64_t seed);
/// These have no limits, and are measured only by name.
std::vector<Entry> model_workloads();
std::vector<Entry> scale_workloads();
std::vector<Entry> sort_workloads();

}  // namespace kerf::bench
