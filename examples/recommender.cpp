// The input stage of a recommender: features are regrouped from their tables into towers, and each
// user's jagged history is pooled, by its mean and by attention to a candidate item. Then each history
// is joined with its candidates for a recurrence, and split from them again.
#include "example.hpp"

using namespace kerf;

namespace {

constexpr int users = 64;

/// Some columns of one table's embeddings.
struct Feature {
  int table;
  int start;
  int width;
};

void run_regrouping(Device device) {
  constexpr int table_width = 28;
  const std::vector<std::vector<Feature>> towers{{{0, 0, 4}, {1, 12, 16}, {2, 0, 8}, {2, 8, 3}},
                                                 {{2, 11, 17}, {0, 4, 24}, {1, 0, 12}}};
  Graph graph;
  const Values tables = graph.input_list("tables", 3, f32, {graph.dim("users"), table_width});
  Values regrouped;
  for (const auto& tower : towers) {
    Values parts;
    for (const auto [table, start, width] : tower)
      parts.push_back(slice(tables[table], 1, start, start + width));
    regrouped.push_back(cat(parts, 1));
  }
  graph.output_list("towers", regrouped);

  const Program program = compile(graph, device);
  const Args inputs = testing::random_inputs(graph, {{"users", users}}, device);
  const std::vector data{example::elements(inputs, "tables_0"), example::elements(inputs, "tables_1"),
                         example::elements(inputs, "tables_2")};
  const std::vector<Tensor> results = program(inputs).list("towers");
  std::cout << "Regrouping " << tables.size() << " tables into " << towers.size()
            << " towers: " << example::launches(program, inputs) << '\n';

  for (std::size_t tower = 0; tower < towers.size(); ++tower) {
    std::vector<double> expected;
    for (int user = 0; user < users; ++user) {
      for (const auto [table, start, width] : towers[tower]) {
        for (int i = 0; i < width; ++i) expected.push_back(data[table][user * table_width + start + i]);
      }
    }
    example::check("tower " + std::to_string(tower), results[tower], expected, example::exactly);
  }
}

constexpr int catalogue = 1000;
constexpr int features = 32;

/// Nothing is padded: the histories lie end to end. An empty one pools to zeros.
Graph pooling() {
  Graph graph;
  const Dim n = graph.dim("n");
  const Dim count = graph.dim("users");
  const Segments histories = Segments::from_offsets(graph.input("offsets", i32, {count + 1}));
  const Value seen =
      take(graph.input("table", f32, {catalogue, features}), graph.input("items", i32, {n}), 0);
  const Value candidates = graph.input("candidates", f32, {count, features});
  const Value attention = softmax(sum(seen * histories.expand(candidates, n), 1), histories);
  graph.output("mean", sum(seen, histories) / unsqueeze(maximum(histories.lengths(), 1), 1));
  graph.output("attended", sum(unsqueeze(attention, 1) * seen, histories));
  return graph;
}

void run_pooling(Device device) {
  constexpr int n = 15 * users;
  const Program program = compile(pooling(), device);
  const Args inputs = testing::random_inputs(pooling(), {{"n", n}, {"users", users}}, device);
  const Outputs outputs = program(inputs);
  std::cout << "Pooling " << n << " items of " << users << " users: " << example::launches(program, inputs)
            << '\n';

  const auto offsets = example::elements<int>(inputs, "offsets");
  const auto items = example::elements<int>(inputs, "items");
  const auto table = example::elements(inputs, "table");
  const auto candidates = example::elements(inputs, "candidates");
  std::vector<double> means(candidates.size());
  std::vector<double> attended(candidates.size());
  for (int user = 0; user < users; ++user) {
    const int first = offsets[user];
    const int length = offsets[user + 1] - first;
    const auto seen = [&](int i, int f) { return double{table[items[first + i] * features + f]}; };
    std::vector<double> weights(length);
    double total = 0;
    for (int i = 0; i < length; ++i) {
      double score = 0;
      for (int f = 0; f < features; ++f) score += seen(i, f) * candidates[user * features + f];
      weights[i] = std::exp(score);
      total += weights[i];
    }
    for (int i = 0; i < length; ++i) {
      for (int f = 0; f < features; ++f) {
        means[user * features + f] += seen(i, f) / length;
        attended[user * features + f] += seen(i, f) * weights[i] / total;
      }
    }
  }
  example::check("mean", outputs["mean"], means);
  example::check("attended", outputs["attended"], attended);
}

/// Each candidate gets the state that a decaying sum has reached over the history and the candidates so far.
void run_joining(Device device) {
  Graph graph;
  const auto ragged_input = [&](const std::string& name) {
    return Ragged{graph.input(name, f32, {graph.dim(name + "_rows")}),
                  Segments::from_offsets(graph.input(name + "_offsets", i32, {users + 1}))};
  };
  const Ragged history = ragged_input("history");
  const Ragged candidates = ragged_input("candidates");
  const Ragged joined = cat({history, candidates});
  const Ragged states{linear_scan(0.5, joined.values, joined.segments), joined.segments};
  const Shape rows{history.values.size(0), candidates.values.size(0)};
  graph.output("states", split(states, {history.segments, candidates.segments}, rows)[1].values);

  const Program program = compile(graph, device);
  const Args inputs =
      testing::random_inputs(graph, {{"history_rows", 15 * users}, {"candidates_rows", 3 * users}}, device);
  std::cout << "Joining, scanning and splitting: " << example::launches(program, inputs) << '\n';

  const auto seen = example::elements(inputs, "history");
  const auto seen_offsets = example::elements<int>(inputs, "history_offsets");
  const auto offered = example::elements(inputs, "candidates");
  const auto offered_offsets = example::elements<int>(inputs, "candidates_offsets");
  std::vector<double> expected;
  for (int user = 0; user < users; ++user) {
    double state = 0;
    for (int i = seen_offsets[user]; i < seen_offsets[user + 1]; ++i) state = state / 2 + seen[i];
    for (int i = offered_offsets[user]; i < offered_offsets[user + 1]; ++i)
      expected.push_back(state = state / 2 + offered[i]);
  }
  example::check("states", program(inputs)["states"], expected);
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, [](Device device) {
    run_regrouping(device);
    run_pooling(device);
    run_joining(device);
  });
}
