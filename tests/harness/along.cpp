#include "harness/along.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>

#include "harness/examples.hpp"
#include "runtime/arguments/strides.hpp"

namespace kerf::test {
namespace {

using Result = AxisOp::Result;

/// The rows or segments of one run.
struct Lineup {
  Sizes shape;
  Sizes reduced_shape;
  /// For a dense axis.
  std::optional<Sizes> kept_shape;
  /// For each element of the reduced shape, the flat positions that it stands for.
  std::vector<Integers> lines;
  Inputs descriptors;
};

void add_lines(Lineup& lineup, Span span, std::int64_t channels) {
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    Integers& line = lineup.lines.emplace_back();
    for (std::int64_t i = 0; i < span.length; ++i) line.push_back((span.start + i) * channels + channel);
  }
}

Lineup dense_lineup(const Sizes& shape, int axis) {
  Lineup lineup{shape, shape, shape, {}, {}};
  lineup.reduced_shape.erase(lineup.reduced_shape.begin() + axis);
  (*lineup.kept_shape)[axis] = 1;
  const std::int64_t rows = element_count({shape.begin(), shape.begin() + axis});
  const std::int64_t channels = element_count({shape.begin() + axis + 1, shape.end()});
  for (std::int64_t row = 0; row < rows; ++row) add_lines(lineup, {row * shape[axis], shape[axis]}, channels);
  return lineup;
}

Lineup ragged_lineup(const Ragged& ragged, const RaggedShape& shape) {
  Lineup lineup{shape.channels, shape.channels, {}, {}, describe(ragged, shape.form, shape.descriptor_type)};
  lineup.shape.insert(lineup.shape.begin(), ragged.size);
  lineup.reduced_shape.insert(lineup.reduced_shape.begin(), ragged.count());
  for (const Span span : ragged.spans) add_lines(lineup, span, element_count(shape.channels));
  return lineup;
}

std::string port(const AxisOp& op, const char* role, std::size_t i) {
  return fmt::format("{} {}: {} {}", to_string(op.operands[0].dtype), op.name, role, i);
}

void add_op(Graph& graph, const AxisOp& op, const Axis& axis, const Shape& shape,
            const Shape& reduced_shape) {
  Values operands;
  Values init;
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    operands.push_back(graph.input(port(op, "operand", i), op.operands[i].dtype, shape));
    if (op.has_init) init.push_back(graph.input(port(op, "init", i), op.operands[i].dtype, reduced_shape));
  }
  for (std::size_t i = 0; const Value& result : op.build(operands, axis, init))
    graph.output(port(op, "result", i++), result);
}

HostTensor draw(const Range& range, const Sizes& shape, std::uint64_t seed) {
  return is_float(range.dtype) ? uniform(range.dtype, shape, seed, range.low, range.high)
                               : whole_numbers(range.dtype, shape, seed, static_cast<int>(range.low),
                                               static_cast<int>(range.high));
}

HostTensor with_spoilt_gaps(const HostTensor& x, const Lineup& lineup) {
  if (!is_float(x.dtype)) return x;
  const Reals values = x.reals();
  Reals spoilt(values.size(), not_a_number);
  for (const Integers& line : lineup.lines) {
    for (const std::int64_t position : line) spoilt[position] = values[position];
  }
  return {x.dtype, x.shape, spoilt};
}

Lines loop_over(const AxisOp& op, const Lineup& lineup, const Lines& operands, const Lines& init,
                bool per_line) {
  Lines results(op.result_types.size(), Reals(element_count(per_line ? lineup.reduced_shape : lineup.shape)));
  for (std::size_t number = 0; number < lineup.lines.size(); ++number) {
    const Integers& line = lineup.lines[number];
    Lines own(operands.size());
    Reals own_init;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      for (const std::int64_t position : line) own[k].push_back(operands[k][position]);
      if (op.has_init) own_init.push_back(init[k][number]);
    }
    for (std::size_t k = 0; const Reals& result : op.loop(own, own_init)) {
      if (per_line) results[k][number] = result[0];
      for (std::size_t i = 0; !per_line && i < line.size(); ++i)
        results[k][line[i]] = result[op.result == Result::kept ? 0 : i];
      ++k;
    }
  }
  return results;
}

void add_data(const AxisOp& op, const Lineup& lineup, Inputs& inputs, Results& expected) {
  Lines operands;
  Lines init;
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    inputs.emplace_back(port(op, "operand", i),
                        with_spoilt_gaps(draw(op.operands[i], lineup.shape, inputs.size()), lineup));
    operands.push_back(inputs.back().tensor.reals());
    if (!op.has_init) continue;
    inputs.emplace_back(port(op, "init", i), draw(op.operands[i], lineup.reduced_shape, inputs.size()));
    init.push_back(inputs.back().tensor.reals());
  }
  const Sizes shape = op.result == Result::per_line ? lineup.reduced_shape
                      : op.result == Result::kept   ? lineup.kept_shape.value_or(lineup.shape)
                                                    : lineup.shape;
  const bool per_line = op.result == Result::per_line || (op.result == Result::kept && lineup.kept_shape);
  for (std::size_t i = 0; const Reals& values : loop_over(op, lineup, operands, init, per_line)) {
    expected.emplace(port(op, "result", i), HostTensor(op.result_types[i], shape, values));
    ++i;
  }
}

/// The 16-bit floats round once. The others round at each of some thousand steps.
Tolerance tolerance_for(const AxisOps& ops) {
  const auto is_half = [](const AxisOp& op) {
    return op.operands[0].dtype == f16 || op.operands[0].dtype == bf16;
  };
  return {.epsilons = std::ranges::any_of(ops, is_half) ? 1.0 : 128.0};
}

void check_lineups(const Graph& graph, const AxisOps& ops, const std::vector<Lineup>& lineups,
                   const Target& target, Where where) {
  const std::optional<Programs> programs = target ? std::optional(Programs(graph, *target)) : std::nullopt;
  const Program reference = compile(graph, Device::cpu());
  for (std::size_t turn = 0; const Lineup& lineup : lineups) {
    INFO("shape ", runtime::shape_text(lineup.shape), " in ", lineup.lines.size(), " lines");
    Inputs inputs = lineup.descriptors;
    Results expected;
    for (const AxisOp& op : ops) add_data(op, lineup, inputs, expected);
    // The other layouts take turns, as they share one kernel variant.
    const Layout layout = all_layouts.at(1 + turn++ % (all_layouts.size() - 1));
    if (programs) {
      programs->check(inputs, expected, {tolerance_for(ops), {layout}}, where);
    } else {
      check_results(run(reference, inputs), expected, tolerance_for(ops), where);
    }
  }
}

}  // namespace

void check_dense(const AxisOps& ops, const std::vector<Sizes>& shapes, int axis, const Target& target,
                 Where where) {
  Graph graph;
  Shape shape = as_shape(shapes[0]);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const auto differs = [&](const Sizes& other) { return other[i] != shapes[0][i]; };
    if (std::ranges::any_of(shapes, differs)) shape[i] = graph.dim(fmt::format("n{}", i));
  }
  Shape reduced_shape = shape;
  reduced_shape.erase(reduced_shape.begin() + axis);
  for (const AxisOp& op : ops) add_op(graph, op, axis, shape, reduced_shape);
  std::vector<Lineup> lineups;
  lineups.reserve(shapes.size());
  for (const Sizes& sizes : shapes) lineups.push_back(dense_lineup(sizes, axis));
  check_lineups(graph, ops, lineups, target, where);
}

void check_ragged(const AxisOps& ops, const RaggedShape& ragged_shape, const Target& target, Where where) {
  INFO("segments as ", name_of(ragged_shape.form));
  AxisOps fitting = ops;
  std::erase_if(fitting, [&](const AxisOp& op) { return op.needs_count() && !has_count(ragged_shape.form); });
  Graph graph;
  Shape shape = as_shape(ragged_shape.channels);
  shape.insert(shape.begin(), graph.dim("n"));
  const Segments segments =
      declare_segments(graph, ragged_shape.form, shape[0], ragged_shape.descriptor_type);
  Shape reduced_shape = shape;
  reduced_shape[0] = segments.count().value_or(0);
  for (const AxisOp& op : fitting) add_op(graph, op, segments, shape, reduced_shape);
  std::vector<Lineup> lineups;
  for (const Ragged& ragged : assorted_segments(ragged_shape.form, ragged_shape.longest))
    lineups.push_back(ragged_lineup(ragged, ragged_shape));
  check_lineups(graph, fitting, lineups, target, where);
}

}  // namespace kerf::test
