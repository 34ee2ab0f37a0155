// Running sums within the segments of one ragged array that is cut across MPI ranks, with a device for each.
//
//   mpirun -n 4 kerf-example-mpi-scan [best | cuda | emulator | cpu]
//
// Each rank adds up the segment that is still open at its end. MPI_Exscan turns these totals into what each
// rank's first segment has gathered so far, and that is the `init` of the rank's own scan.
#include <mpi.h>

#include <numeric>

#include "example.hpp"

using namespace kerf;

namespace {

constexpr int total_elements = 40000;

/// Some elements of the array. Segment 0 goes on from earlier elements, and is empty if there is no such one.
struct Piece {
  Piece(const std::vector<float>& all, const std::vector<int>& starts, int begin, int end)
      : x(all.begin() + begin, all.begin() + end), offsets{0} {
    for (const int start : starts) {
      if (begin <= start && start < end) offsets.push_back(start - begin);
    }
    offsets.push_back(end - begin);
  }

  Args on(Device device) const {
    return {{"x", Tensor::from(x, {std::ssize(x)}, device)},
            {"offsets", Tensor::from(offsets, {std::ssize(offsets)}, device)}};
  }
  bool starts_a_segment() const { return offsets.size() > 2; }

  std::vector<float> x;
  std::vector<int> offsets;
};

/// A graph of the elements and their segments.
template <class Body>
Program compile_ragged(Device device, const Body& body) {
  Graph graph;
  const Value x = graph.input("x", f32, {graph.dim("n")});
  const Segments segments = Segments::from_offsets(graph.input("offsets", i32, {graph.dim("count") + 1}));
  graph.output("y", body(graph, x, segments));
  return compile(graph, device,
                 {.profiles = {{{"n", 0, total_elements / 4, total_elements}, {"count", 1, 4, 16}}}});
}

struct Programs {
  explicit Programs(Device device)
      : totals(compile_ragged(
            device, [](Graph&, const Value& x, const Segments& segments) { return sum(x, segments); })),
        scan(compile_ragged(device, [](Graph& graph, const Value& x, const Segments& segments) {
          const Value init = where(graph.iota(*segments.count()) == 0, graph.scalar("carry", f32), 0);
          return cumsum(x, segments, {.init = init});
        })) {}

  std::vector<float> running_sums(Args args, float carry) const {
    args.emplace_back("carry", carry);
    return scan(args)["y"].to_vector<float>();
  }

  Program totals;
  Program scan;
};

/// The sum since the last start of a segment. Laid out as MPI_FLOAT_INT.
struct Tail {
  float sum = 0;
  int has_start = 0;
};

void join_tails(void* earlier, void* later, int* count, MPI_Datatype* /*type*/) {
  for (int i = 0; i < *count; ++i) {
    const Tail& before = static_cast<const Tail*>(earlier)[i];
    Tail& after = static_cast<Tail*>(later)[i];
    if (!after.has_start) after = {before.sum + after.sum, before.has_start};
  }
}

float carry_into(int rank, Tail own) {
  MPI_Op join = MPI_OP_NULL;
  MPI_Op_create(join_tails, /*commute=*/0, &join);
  Tail before;
  MPI_Exscan(&own, &before, 1, MPI_FLOAT_INT, join, MPI_COMM_WORLD);
  MPI_Op_free(&join);
  return rank == 0 ? 0 : before.sum;
}

int rank_in(MPI_Comm group) {
  int rank = 0;
  MPI_Comm_rank(group, &rank);
  return rank;
}

/// The ranks of a machine share its GPUs out, and its kernel cache: the first compiles, and the others load.
Programs prepare(Device device) {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  const int local_rank = rank_in(machine);
  if (device.is_cuda()) device = Device::cuda(local_rank % Device::cuda_count());
  if (local_rank > 0) MPI_Barrier(machine);
  Programs programs(device);
  if (local_rank == 0) MPI_Barrier(machine);
  MPI_Comm_free(&machine);
  return programs;
}

void scan_across_ranks(Device kind) {
  const int rank = rank_in(MPI_COMM_WORLD);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Programs programs = prepare(kind);
  const Device device = programs.scan.device();

  // Every rank makes the same array, of whole numbers, whose sums do not depend on how it is cut. With four
  // ranks, one segment covers all of the second rank, and another starts just where the fourth does.
  std::vector<int> digits(total_elements);
  for (std::size_t i = 0; i < digits.size(); ++i) digits[i] = static_cast<int>(i * i % 1009 % 10);
  const std::vector<float> x(digits.begin(), digits.end());
  const std::vector<int> starts{0, 7, 7, 9000, 25000, 25001, 30000, 39999};
  std::vector<int> bounds(ranks + 1);
  for (int i = 0; i <= ranks; ++i) bounds[i] = static_cast<int>(std::int64_t{total_elements} * i / ranks);

  const Piece piece(x, starts, bounds[rank], bounds[rank + 1]);
  const Args args = piece.on(device);
  const Tail tail{programs.totals(args)["y"].to_vector<float>().back(), piece.starts_a_segment()};
  const std::vector<float> sums = programs.running_sums(args, carry_into(rank, tail));

  std::vector<int> lengths(ranks + 1);
  std::adjacent_difference(bounds.begin(), bounds.end(), lengths.begin());
  std::vector<float> gathered(total_elements);
  MPI_Gatherv(sums.data(), static_cast<int>(sums.size()), MPI_FLOAT, gathered.data(), &lengths[1],
              bounds.data(), MPI_FLOAT, 0, MPI_COMM_WORLD);
  const std::uint64_t compiles = rank == 0 ? 0 : cache_counters().compiles;
  std::uint64_t other_compiles = 0;
  MPI_Reduce(&compiles, &other_compiles, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank > 0) return;

  if (gathered != programs.running_sums(Piece(x, starts, 0, total_elements).on(device), 0))
    throw std::runtime_error("the ranks' sums differ from those of one process");
  std::vector<double> expected(x.begin(), x.end());
  for (int i = 1; i < total_elements; ++i) {
    if (!std::ranges::binary_search(starts, i)) expected[i] += expected[i - 1];
  }
  example::check("running sums", Tensor::from(gathered, {total_elements}, Device::cpu()), expected,
                 example::exactly);
  std::cout << "  " << ranks << " ranks match one process, and those after the first compiled "
            << other_compiles << " kernels\n";
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (rank_in(MPI_COMM_WORLD) > 0) std::cout.setstate(std::ios::failbit);
  // The other ranks may be waiting for one that has failed.
  if (const int status = example::run(argc, argv, scan_across_ranks)) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
}
