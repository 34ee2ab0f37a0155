// AdamW in place over tensors of different shapes, with the gradients clipped by their global norm.
#include <kerf/kerf.hpp>

#include <algorithm>
#include <numeric>

#include "example.hpp"

using namespace kerf;

namespace {

const std::vector<Sizes> shapes{{100, 64}, {64}, {3, 3, 16}, {1}};
constexpr double rate = 0.01;
constexpr double beta1 = 0.9;
constexpr double beta2 = 0.999;
constexpr double epsilon = 1e-8;
constexpr double decay = 0.1;
constexpr double max_norm = 1;

std::string name_of(const std::string& role, std::size_t tensor) { return role + std::to_string(tensor); }

Graph adamw() {
  Graph graph;
  const auto input = [&](const std::string& role, std::size_t i) {
    return graph.input(name_of(role, i), f32, Shape(shapes[i].begin(), shapes[i].end()));
  };
  Values gradients;
  Value squares = 0;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Value& gradient = gradients.emplace_back(input("gradient", i));
    squares += sum(gradient * gradient);
  }
  const Value clip = minimum(max_norm * rsqrt(squares), 1);
  const Value step = graph.scalar("step", i32);

  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Value weight = input("weight", i);
    const Value mean = input("mean", i);
    const Value square = input("square", i);
    const Value gradient = gradients[i] * clip;
    const Value next_mean = beta1 * mean + (1 - beta1) * gradient;
    const Value next_square = beta2 * square + (1 - beta2) * gradient * gradient;
    const Value direction =
        next_mean / (1 - pow(beta1, step)) / (sqrt(next_square / (1 - pow(beta2, step))) + epsilon);
    graph.update(mean, next_mean);
    graph.update(square, next_square);
    graph.update(weight, weight - rate * (direction + decay * weight));
  }
  return graph;
}

/// With the same gradient at each step, the corrected mean and square are that gradient and its square.
std::vector<double> with_loops(const std::vector<float>& start, const std::vector<float>& gradient,
                               double norm, int steps) {
  std::vector<double> weights(start.begin(), start.end());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double clipped = gradient[i] * std::min(max_norm / norm, 1.0);
    for (int step = 0; step < steps; ++step)
      weights[i] -= rate * (clipped / (std::abs(clipped) + epsilon) + decay * weights[i]);
  }
  return weights;
}

void run_adamw(Device device) {
  Args given{{"step", 1}};
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const std::vector<float> zeros(std::reduce(shapes[i].begin(), shapes[i].end(), 1, std::multiplies<>()));
    for (const char* role : {"mean", "square"})
      given.emplace_back(name_of(role, i), Tensor::from(zeros, shapes[i], device));
  }
  Args args = testing::random_inputs(adamw(), given, device);
  std::vector<std::vector<float>> starts;
  double squares = 0;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    starts.push_back(example::elements(args, name_of("weight", i)));
    for (const double gradient : example::elements(args, name_of("gradient", i)))
      squares += gradient * gradient;
  }

  constexpr int steps = 10;
  const Program program = compile(adamw(), device);
  std::cout << steps << " steps of AdamW over " << shapes.size()
            << " tensors: " << example::launches(program, args) << '\n';
  for (int step = 1; step <= steps; ++step) {
    *std::ranges::find(args, "step", &Arg::name) = {"step", step};
    program(args);
  }
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    example::check(
        name_of("weight", i), testing::tensor_in(args, name_of("weight", i)),
        with_loops(starts[i], example::elements(args, name_of("gradient", i)), std::sqrt(squares), steps));
  }
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, run_adamw); }
