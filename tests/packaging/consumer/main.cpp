// Runs a graph, and saves it to the file that the command line names.
#include <cstdio>
#include <kerf/kerf.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const auto device = kerf::Device::emulator();
  kerf::Graph graph;
  graph.output("totals", cumsum(graph.input("x", kerf::i32, {4}), 0));
  graph.save(argv[1]);
  const kerf::Program program = compile(graph, device);
  const kerf::Outputs outputs = program({{"x", kerf::Tensor::from({1, 2, 3, 4}, {4}, device)}});
  if (outputs["totals"].to_vector<int>() != std::vector{1, 3, 6, 10}) return 1;

  // Errors must keep their types on the way out of the shared library.
  try {
    program({});
  } catch (const kerf::ArgumentError&) {
    return 0;
  }
  return 1;
} catch (const kerf::Error& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
