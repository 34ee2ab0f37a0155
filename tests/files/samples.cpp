#include "files/samples.hpp"

namespace kerf::test {
namespace {

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

}  // namespace

Graph sample_graph() {
  Graph g;
  const Dim n = g.dim("n");
  const Dim count = g.dim("count");
  const Values parts = g.input_list("x", 2, f32, {n, 2});
  const Segments rays = Segments::from_offsets(g.input("offsets", i32, {count + 1}));
  const Value ids = g.input("ids", i64, {n});
  const Value x = cat(parts, 1) * g.constant({1.F, 2.F, -0.F, 0.5F}, {4}) + g.scalar("bias", f32);
  const Monoid latest_positive{{0}, [](const Values& earlier, const Values& later) {
                                 return Values{where(later[0] > 0, later[0], earlier[0])};
                               }};
  g.output("held", scan({relu(x)}, latest_positive, rays, {.reverse = true})[0]);
  g.output("spread", sum(x, rays, {.keep = true}));
  g.output("padded", to_padded(x, rays, 3));
  g.output("lengths", Segments::from_indices(ids, count).lengths());
  g.output("pairs", reshape(transpose(flip(x, 0), 0, 1), {8, n / 2}));
  g.output("least", topk(x, 2, 1, {.largest = false}).indices);
  g.output("counts", scatter_add(g.iota(count), ids, 1, 0));
  g.output_list("picked", {take(select(x, 1, -1), ids, 0), cast(slice(x, 0, 1, 4, 2), f16) * as_value(n)});
  return g;
}

Inputs sample_inputs() {
  return {{"x_0", whole_numbers(f32, {6, 2}, 1, -3, 3)},
          {"x_1", whole_numbers(f32, {6, 2}, 2, -3, 3)},
          {"offsets", vector_of(i32, {0, 2, 2, 6})},
          {"ids", vector_of(i64, {0, 0, 1, 2, 2, 2})},
          {"bias", 0.25}};
}

void check_sample(const Program& program) {
  check_results(run(program, sample_inputs()), run_reference(sample_graph(), sample_inputs()));
}

Graph times(int factor) {
  Graph graph;
  graph.output("y", graph.input("x", f32, {graph.dim("n")}) * factor);
  return graph;
}

void check_times(const Program& program, int factor) {
  check_results(run(program, {{"x", counting(f32, {3})}}),
                {{"y", vector_of(f32, {0, 1.0 * factor, 2.0 * factor})}});
}

std::string message_of(const std::function<void()>& body) {
  try {
    body();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

DecimalCommaLocale::DecimalCommaLocale()
    : previous_(std::locale::global(std::locale(std::locale::classic(), new DecimalComma))) {}

}  // namespace kerf::test
