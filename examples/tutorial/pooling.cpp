#include "pooling.hpp"

using namespace kerf;

Graph pooling() {
  Graph g;
  const Dim n = g.dim("n");
  const Value items = g.input("items", f32, {n, 2});
  const Value scores = g.input("scores", f32, {n});
  const Segments users = Segments::from_offsets(g.input("offsets", i32, {g.dim("users") + 1}));

  const Value weights = softmax(scores * g.scalar("sharpness", f32), users);
  const Value pooled = sum(unsqueeze(weights, 1) * items, users);
  g.output("pooled", pooled);
  g.output("d_scores", grad(sum(pooled), scores));
  return g;
}
