// Two steps between a NeRF's coarse and fine passes, on packed rays: samples that no light reaches are
// dropped, and new ones are drawn where the weights are large. No count comes back to the host.
#include "example.hpp"

using namespace kerf;

namespace {

constexpr int rays = 200;
constexpr int draws = 8;
constexpr double darkest = 0.05;

Graph sampling() {
  Graph graph;
  const Dim n = graph.dim("n");
  const Segments by_ray = Segments::from_offsets(graph.input("offsets", i32, {rays + 1}));
  const Value thickness = abs(graph.input("thickness", f64, {n}));
  const Value light = exp(-cumsum(thickness, by_ray, {.exclusive = true}));
  const Ragged visible = compact({light * (1 - exp(-thickness)), by_ray}, light > darkest);
  graph.output("weights", visible.values);
  graph.output("lengths", visible.segments.lengths());

  // Each ray's distribution is inverted at evenly spaced points.
  const Ragged cdf{cumsum(visible.values, visible.segments), visible.segments};
  const Value points =
      unsqueeze(sum(visible.values, visible.segments), 1) * (graph.iota(draws) + 0.5) / draws;
  const Ragged queries{reshape(points, {-1}), Segments::from_offsets(graph.iota(rays + 1) * draws)};
  graph.output("bins", searchsorted(cdf, queries));
  return graph;
}

void sample(Device device) {
  constexpr int n = 10 * rays;
  const Args inputs = testing::random_inputs(sampling(), {{"n", n}}, device);
  const Outputs outputs = compile(sampling(), device)(inputs);

  const auto offsets = example::elements<int>(inputs, "offsets");
  const auto thickness = example::elements<double>(inputs, "thickness");
  std::vector<double> weights;
  std::vector<double> lengths;
  std::vector<double> bins;
  for (int ray = 0; ray < rays; ++ray) {
    std::vector<double> cdf;
    double light = 1;
    for (int i = offsets[ray]; i < offsets[ray + 1] && light > darkest; ++i) {
      weights.push_back(light * (1 - std::exp(-std::abs(thickness[i]))));
      light -= weights.back();
      cdf.push_back(1 - light);
    }
    lengths.push_back(std::ssize(cdf));
    for (int i = 0; i < draws; ++i)
      bins.push_back(std::ranges::lower_bound(cdf, (1 - light) * (i + 0.5) / draws) - cdf.begin());
  }
  std::cout << weights.size() << " of " << n << " samples are visible\n";
  weights.resize(n);
  example::check("weights", outputs["weights"], weights);
  example::check("lengths", outputs["lengths"], lengths, example::exactly);
  example::check("bins", outputs["bins"], bins, example::exactly);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, sample); }
