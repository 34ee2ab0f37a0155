// Two linear recurrences, each one `linear_scan`: advantage estimation backwards over time, and a
// gated recurrence over packed sequences.
#include "example.hpp"

using namespace kerf;

namespace {

/// Generalised advantage estimation over [steps, envs]. The end of an episode cuts the recurrence.
Graph advantage_estimation(int envs) {
  Graph graph;
  const Dim steps = graph.dim("steps");
  const Value values = graph.input("values", f32, {steps + 1, envs});
  const Value now = slice(values, 0, 0, steps);
  const Value next = slice(values, 0, 1, to_end);
  const Value discount = where(graph.input("done", boolean, {steps, envs}), 0.0, graph.scalar("gamma", f32));
  const Value surprise = graph.input("rewards", f32, {steps, envs}) + discount * next - now;
  const Value advantages =
      linear_scan(discount * graph.scalar("lambda", f32), surprise, 0, {.reverse = true});
  graph.output("advantages", advantages);
  graph.output("returns", advantages + now);
  return graph;
}

void run_advantage_estimation(Device device) {
  constexpr int steps = 1000;
  constexpr int envs = 8;
  constexpr double gamma = 0.99;
  constexpr double lambda = 0.95;
  std::vector<bool> done(std::size_t{steps} * envs);
  for (std::size_t i = 0; i < done.size(); i += 97) done[i] = true;

  const Graph graph = advantage_estimation(envs);
  const Program program = compile(graph, device);
  const Args given{{"done", Tensor::from(done, {steps, envs}, device)}, {"gamma", gamma}, {"lambda", lambda}};
  const Args inputs = testing::random_inputs(graph, given, device);
  const Outputs outputs = program(inputs);
  std::cout << "Advantages of " << steps << " steps in " << envs
            << " environments: " << example::launches(program, inputs) << '\n';

  const auto rewards = example::elements(inputs, "rewards");
  const auto values = example::elements(inputs, "values");
  std::vector<double> advantages(rewards.size());
  std::vector<double> returns(rewards.size());
  for (int env = 0; env < envs; ++env) {
    double advantage = 0;
    for (int i = (steps - 1) * envs + env; i >= 0; i -= envs) {
      const double discount = done[i] ? 0 : gamma;
      advantage = rewards[i] + discount * values[i + envs] - values[i] + discount * lambda * advantage;
      advantages[i] = advantage;
      returns[i] = advantage + values[i];
    }
  }
  example::check("advantages", outputs["advantages"], advantages);
  example::check("returns", outputs["returns"], returns);
}

/// h = (1 - z) * h + z * x, with z = sigmoid(gate). Each sequence starts from a state of its own.
Graph gated_recurrence(int channels) {
  Graph graph;
  const Dim n = graph.dim("n");
  const Dim count = graph.dim("sequences");
  const Segments sequences = Segments::from_offsets(graph.input("offsets", i32, {count + 1}));
  const Value z = sigmoid(graph.input("gate", f32, {n, channels}));
  const Value x = graph.input("x", f32, {n, channels});
  graph.output("h",
               linear_scan(1 - z, z * x, sequences, {.init = graph.input("h0", f32, {count, channels})}));
  return graph;
}

void run_gated_recurrence(Device device) {
  constexpr int count = 12;
  constexpr int channels = 512;
  constexpr int n = 40 * count;
  const Graph graph = gated_recurrence(channels);
  const Program program = compile(graph, device);
  const Args inputs = testing::random_inputs(graph, {{"n", n}, {"sequences", count}}, device);
  std::cout << "Gated recurrence over " << count << " sequences packed as [" << n << ", " << channels
            << "]: " << example::launches(program, inputs) << '\n';

  const auto offsets = example::elements<int>(inputs, "offsets");
  const auto gate = example::elements(inputs, "gate");
  const auto x = example::elements(inputs, "x");
  const auto h0 = example::elements(inputs, "h0");
  std::vector<double> h(x.size());
  for (int sequence = 0; sequence < count; ++sequence) {
    for (int channel = 0; channel < channels; ++channel) {
      double state = h0[sequence * channels + channel];
      for (int row = offsets[sequence]; row < offsets[sequence + 1]; ++row) {
        const int i = row * channels + channel;
        const double z = 1 / (1 + std::exp(-double{gate[i]}));
        state = (1 - z) * state + z * x[i];
        h[i] = state;
      }
    }
  }
  example::check("h", program(inputs)["h"], h);
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, [](Device device) {
    run_advantage_estimation(device);
    run_gated_recurrence(device);
  });
}
