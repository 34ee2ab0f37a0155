#include "runtime/backends/reference/interpreter.hpp"

#include <array>
#include <cstring>

#include "kerf/indexing.hpp"
#include "runtime/backends/reference/collectives.hpp"
#include "runtime/backends/reference/cutoffs.hpp"
#include "runtime/backends/reference/sorting.hpp"
#include "support/check.hpp"

namespace kerf::runtime {
using namespace dsl;
namespace {

Array widened(const Array& array) {
  if (!is_narrow_float(array.dtype)) return array;
  Array wide = Array::zeros(f32, array.shape);
  copy_elements(array, wide);
  return wide;
}

/// A copy in a dtype that `x` is computed for.
Array stored_as(const Array& x, DType type) {
  Array copy = Array::zeros(type, x.shape);
  copy_elements(x, copy);
  return copy;
}

Array pointwise(const Node& node, std::vector<Array> arrays, const Sizes& shape) {
  if (node.function == dsl::Function::bitcast) {
    Array bits = stored_as(arrays[0], node.operands[0]->dtype);
    bits.dtype = node.dtype;
    return widened(bits);
  }
  const std::size_t count = arrays.size();
  for (Array& operand : arrays) operand = operand.broadcast_to(shape);
  arrays.push_back(Array::zeros(compute_type(node.dtype), shape));
  std::array<Scalar, 3> values;
  for_each_element(arrays, [&](const std::vector<std::byte*>& at) {
    if (node.function == dsl::Function::where) {  // It moves data, and so keeps every bit.
      std::memcpy(at[3], at[load(at[0], boolean).integer() != 0 ? 1 : 2], size_of(arrays[3].dtype));
      return;
    }
    for (std::size_t i = 0; i < count; ++i) values.at(i) = load(at[i], arrays[i].dtype);
    store(at[count], arrays[count].dtype,
          evaluate(node.function, node.dtype, node.operands.back()->dtype, std::span(values).first(count)));
  });
  return arrays.back();
}

Array permuted(const Array& x, const Sizes& order) {
  Array result = x;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = x.shape[order[axis]];
    result.strides[axis] = x.strides[order[axis]];
  }
  return result;
}

Array reshaped(const Array& x, const Sizes& shape) {
  const Array dense = x.dense();
  Array result = Array::of(View(dense.data, dense.dtype, shape));
  result.storage = dense.storage;
  return result;
}

Array selected(const Array& x, int axis, std::int64_t index) {
  Array result = x.narrow(axis, index, 1);
  result.shape.erase(result.shape.begin() + axis);
  result.strides.erase(result.strides.begin() + axis);
  return result;
}

Array joined(const std::vector<Array>& parts, int axis, const Sizes& shape) {
  Array result = Array::zeros(parts[0].dtype, shape);
  std::int64_t start = 0;
  for (const Array& part : parts) {
    copy_elements(part, result.narrow(axis, start, part.shape[axis]));
    start += part.shape[axis];
  }
  return result;
}

/// Calls `visit` with each element of `other` and the element of `indexed` that its index names, if in range.
template <class Visit>
void for_each_indexed(const Array& indexed, const Array& index, const Array& other, int axis, Visit visit) {
  if (indexed.size() == 0) return;
  Array line = indexed;
  line.strides[axis] = 0;
  for_each_element({index, line, other}, [&](const std::vector<std::byte*>& at) {
    const std::int64_t i = load(at[0], index.dtype).integer();
    if (i >= 0 && i < indexed.shape[axis]) visit(at[1] + i * indexed.strides[axis], at[2]);
  });
}

Array gathered(const Array& source, const Array& index, int axis) {
  Array result = Array::zeros(source.dtype, index.shape);
  for_each_indexed(source, index, result, axis, [&](const std::byte* from, std::byte* to) {
    std::memcpy(to, from, size_of(source.dtype));
  });
  return result;
}

/// Pulls by `from`, unless that is only a mask.
Array rearranged(const Array& source, const Array& from, const Array& to) {
  if (from.dtype != boolean) return gathered(source, from, 0);
  Array result = Array::zeros(source.dtype, from.shape);
  for_each_indexed(result, to, source, 0, [&](std::byte* place, const std::byte* element) {
    std::memcpy(place, element, size_of(source.dtype));
  });
  return result;
}

Array converted(const Array& x, DType type) {
  Array result = Array::zeros(type, x.shape);
  convert_elements(x.dense().data, x.dtype, result.data, type, x.size());
  return result;
}

Array scattered(const Node& node, const Array& base, const Array& index, const Array& source) {
  if (node.combine != Combine::add) {
    Array result = stored_as(base, base.dtype);
    const dsl::Function best = node.combine == Combine::max ? dsl::Function::maximum : dsl::Function::minimum;
    for_each_indexed(result, index, source, node.axis, [&](std::byte* place, const std::byte* given) {
      const std::array both{load(place, base.dtype), load(given, base.dtype)};
      if (node.combine == Combine::assign || evaluate(best, base.dtype, base.dtype, both) != both[0])
        std::memcpy(place, given, size_of(base.dtype));
    });
    return result;
  }
  const Array sums = converted(base, is_float(base.dtype) ? f64 : i64);
  for_each_indexed(sums, index, source, node.axis, [&](std::byte* sum, const std::byte* added) {
    store(sum, sums.dtype,
          evaluate(dsl::Function::add, sums.dtype, sums.dtype,
                   std::array{load(sum, sums.dtype), load(added, source.dtype)}));
  });
  return converted(sums, base.dtype);
}

/// The -1 that may pad the end of the ids counts as above all others.
Array offsets_of_ids(const Array& ascending, std::int64_t count) {
  const Array ids = ascending.dense();
  std::int64_t end = ids.size();
  while (end > 0 && ids.get(end - 1).integer() < 0) --end;
  Array result = Array::zeros(i64, {count});
  for (std::int64_t key = 0, below = 0; key < count; ++key) {
    while (below < end && ids.get(below).integer() < key) ++below;
    result.set(key, Scalar::of_integer(below));
  }
  return result;
}

std::optional<Finding> first_finding(const Node& check, const std::vector<Array>& operands) {
  std::optional<Finding> finding;
  for_each_element(operands, [&](const std::vector<std::byte*>& at) {
    const std::int64_t message = load(at[0], i32).integer();
    if (finding || message == 0) return;
    finding = {check.index + message - 1, {}};
    for (std::size_t i = 1; i < at.size(); ++i) finding->numbers.at(i - 1) = load(at[i], i64).integer();
  });
  return finding;
}

Array iota(std::int64_t count) {
  Array result = Array::zeros(i64, {count});
  for (std::int64_t i = 0; i < count; ++i) result.set(i, Scalar::of_integer(i));
  return result;
}

class Interpreter {
 public:
  Interpreter(const GraphData& graph, const Resolved& run)
      : graph_(graph), run_(run), results_(graph.size()) {}

  std::optional<Finding> run() {
    const Nodes nodes = graph_.live_nodes();
    Nodes last_user(graph_.size());
    for (const Node* node : nodes) {
      for (const Node* operand : node->operands) last_user[operand->id] = node;
    }
    for (const NamedNode& output : graph_.outputs) last_user[output.node->id] = nullptr;
    for (const Update& update : graph_.updates) last_user[update.next->id] = nullptr;
    for (const Node* node : nodes) {
      results_[node->id] = compute(*node);
      for (const Node* operand : node->operands) {
        // Monoids read the scalars that they capture long after their direct users.
        if (last_user[operand->id] == node && (operand->rank() > 0 || operand->is_collective()))
          results_[operand->id].clear();
      }
    }
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i)
      copy_elements(results_[graph_.outputs[i].node->id][0], Array::of(*run_.outputs[i]));
    apply_updates();
    return finding_;
  }

 private:
  void apply_updates() const {
    // A result may be a view of any input, so all are copied before the first is overwritten.
    std::vector<Array> copies;
    copies.reserve(graph_.updates.size());
    for (const auto& [input, next] : graph_.updates)
      copies.push_back(stored_as(results_[next->id][0], next->dtype));
    for (std::size_t i = 0; i < copies.size(); ++i)
      copy_elements(copies[i], Array::of(*run_.inputs[graph_.updates[i].input]));
  }

  /// One array, or one for each part of a collective.
  std::vector<Array> compute(const Node& node) {
    if (node.op == Op::part) return {results_[node.operands[0]->id][node.index]};
    std::vector<Array> operands;
    operands.reserve(node.operands.size());
    for (const Node* operand : node.operands) operands.push_back(results_[operand->id][0]);
    if (node.op == Op::check) {
      if (!finding_) finding_ = first_finding(node, operands);
      return {};
    }
    const Sizes shape = evaluate(node.shape, run_.sizes);
    const Sizes dims = evaluate(node.dims, run_.sizes);
    if (node.is_collective())
      return run_collective(node, operands, shape, dims,
                            [&](const Node* leaf) { return results_[leaf->id][0].get(0); });
    return {operands.empty() ? leaf(node, shape, dims) : apply(node, operands, shape, dims)};
  }

  Array leaf(const Node& node, const Sizes& shape, const Sizes& dims) const {
    const DType type = compute_type(node.dtype);
    switch (node.op) {
      case Op::input: return widened(Array::of(*run_.inputs[node.index]));
      case Op::constant:
        return widened(Array::of(View(graph_.declarations.constants[node.index]->data(), node.dtype, shape)));
      case Op::scalar: return Array::of(run_.scalars[node.index], type);
      case Op::literal: return Array::of(node.value, type);
      case Op::size: return Array::of(Scalar::of_integer(dims[0]), i64);
      case Op::iota: return iota(shape[0]);
      default: return Array::zeros(type, {});  // A parameter has a value only within its collective.
    }
  }

  static Array apply(const Node& node, const std::vector<Array>& operands, const Sizes& shape,
                     const Sizes& dims) {
    const Array& x = operands[0];
    switch (node.op) {
      case Op::pointwise: return pointwise(node, operands, shape);
      case Op::assume: return x;
      case Op::reshape: return reshaped(x, shape);
      case Op::permute: return permuted(x, dims);
      case Op::broadcast: return x.broadcast_to(shape);
      case Op::slice: return x.narrow(node.axis, dims[0], shape[node.axis], node.step);
      case Op::select: return selected(x, node.axis, dims[0]);
      case Op::cat: return joined(operands, node.axis, shape);
      case Op::gather:
      case Op::expand: return gathered(x, operands[1], node.axis);
      case Op::rearrange: return rearranged(x, operands[1], operands[2]);
      case Op::scatter: return scattered(node, x, operands[1], operands[2]);
      case Op::cutoff: return cutoffs(x, operands[1], operands[2], node.axis);
      case Op::lower_bound: return offsets_of_ids(x, shape[0]);
      case Op::at_most:
        return pointwise({.dtype = i64, .operands = node.operands, .function = dsl::Function::minimum},
                         operands, shape);
      case Op::search: return search_places(node, operands);
      case Op::top_k:
        return node.is_ragged() ? best_rows(node, x, runs_of(node.form, operands[1], x.shape[0], dims), shape)
                                : best_indices(node, x, shape);
      case Op::membership: return segment_fact(node, x, shape[0], dims);
      default: internal_error("cannot interpret " + describe(node));
    }
  }

  const GraphData& graph_;
  const Resolved& run_;
  std::vector<std::vector<Array>> results_;
  std::optional<Finding> finding_;
};

}  // namespace

std::optional<Finding> interpret(const GraphData& graph, const Resolved& run) {
  return Interpreter(graph, run).run();
}

}  // namespace kerf::runtime
