// Window functions over a table that is grouped by customer: each amount's rank, a filter on it, and the
// lengths of the runs of equal amounts.
#include "example.hpp"

using namespace kerf;

namespace {

constexpr int customers = 50;

Graph windows() {
  Graph graph;
  const Dim n = graph.dim("n");
  const Segments groups = Segments::from_offsets(graph.input("offsets", i32, {customers + 1}));
  // Few distinct amounts make for ties and runs.
  const Value amount = graph.input("amount", i32, {n}) & 3;

  // RANK() OVER (PARTITION BY customer ORDER BY amount), and QUALIFY rank <= 3.
  const Value rank = searchsorted({sort(amount, groups), groups}, {amount, groups}) + 1;
  graph.output("rank", rank);
  graph.output("least", compact({amount, groups}, rank <= 3, -1).values);

  // A run starts with its group, or where the amount changes. It ends where the next one starts.
  const Value starts_run = (groups.positions(n) == 0) | (amount != shift(amount, 0, 1));
  const Value starts = compact(graph.iota(n), starts_run, n + 1, as_value(n)).values;
  graph.output("run_lengths", Segments::from_offsets(starts).lengths());
  return graph;
}

void run_windows(Device device) {
  constexpr int n = 10 * customers;
  const Args inputs = testing::random_inputs(windows(), {{"n", n}}, device);
  const Outputs outputs = compile(windows(), device)(inputs);

  const auto offsets = example::elements<int>(inputs, "offsets");
  auto amounts = example::elements<int>(inputs, "amount");
  for (int& amount : amounts) amount &= 3;
  std::vector<double> ranks;
  std::vector<double> least;
  std::vector<double> run_lengths;
  for (int customer = 0; customer < customers; ++customer) {
    for (int i = offsets[customer]; i < offsets[customer + 1]; ++i) {
      ranks.push_back(1 + std::count_if(amounts.begin() + offsets[customer],
                                        amounts.begin() + offsets[customer + 1],
                                        [&](int other) { return other < amounts[i]; }));
      if (ranks.back() <= 3) least.push_back(amounts[i]);
      if (i == offsets[customer] || amounts[i] != amounts[i - 1]) run_lengths.push_back(0);
      ++run_lengths.back();
    }
  }
  least.resize(n, -1);
  run_lengths.resize(n);
  example::check("rank", outputs["rank"], ranks, example::exactly);
  example::check("least", outputs["least"], least, example::exactly);
  example::check("run lengths", outputs["run_lengths"], run_lengths, example::exactly);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, run_windows); }
