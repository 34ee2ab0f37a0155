// The graph that kerf_add_bundle precompiles.
#include <kerf/kerf.hpp>

kerf::Graph scaled() {  // NOLINT(misc-use-internal-linkage): a generated program calls it
  kerf::Graph graph;
  graph.output("y", graph.input("x", kerf::i32, {graph.dim("n")}) * 2);
  return graph;
}
