#include "runtime/program/checker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/program/compiled.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
using namespace dsl;
namespace {

using Fault = std::optional<std::string>;

bool is_indexed(const Node& node) { return node.op == Op::gather || node.op == Op::scatter_add; }
bool is_descriptor_user(const Node& node) {
  return is_counted(node.descriptor_form()) || node.op == Op::lower_bound;
}

/// An index before it was broadcast, which is the form in which the user knows it.
const Node* subject_of(const Node& user) {
  const Node* subject = is_indexed(user) ? user.operands[1] : user.descriptor();
  while (subject->op == Op::broadcast || subject->op == Op::reshape || subject->op == Op::assume) {
    if (subject->op == Op::broadcast && !is_indexed(user)) break;
    subject = subject->operands[0];
  }
  return subject;
}

Dim limit_of(const Node& user) {
  if (is_indexed(user)) return user.operands[0]->shape[user.axis];
  if (user.op == Op::assume) return INT64_MAX;  // A mark does not know the number of elements.
  return user.op == Op::reduce        ? user.operands[0]->shape[0]
         : user.op == Op::lower_bound ? Dim(0)
                                      : user.shape[0];
}

Fault check_indices(const Sizes& indices, std::int64_t size) {
  const auto bad =
      std::ranges::find_if(indices, [&](std::int64_t index) { return index < 0 || index >= size; });
  if (bad == indices.end()) return std::nullopt;
  return fmt::format("entry {} is {}, outside an axis of size {}", bad - indices.begin(), *bad, size);
}

Fault check_ascending(const Sizes& entries, std::int64_t low, std::int64_t high) {
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i > 0 && entries[i] < entries[i - 1])
      return fmt::format("entry {} is {}, less than the {} before it", i, entries[i], entries[i - 1]);
    if (entries[i] < low || entries[i] > high)
      return fmt::format("entry {} is {}, outside {}..{}", i, entries[i], low, high);
  }
  return std::nullopt;
}

Fault check_lengths(const Sizes& lengths, std::int64_t n) {
  std::int64_t left = n;
  for (std::size_t i = 0; i < lengths.size(); left -= lengths[i++]) {
    if (lengths[i] < 0) return fmt::format("entry {} is {}, which is negative", i, lengths[i]);
    if (lengths[i] > left)
      return fmt::format("entry {} is {}, but only {} of the {} elements are left", i, lengths[i], left, n);
  }
  return std::nullopt;
}

Fault check_packed(const Sizes& entries, std::int64_t n) {
  struct Taken {
    std::int64_t end;
    std::size_t row;
  };
  std::map<std::int64_t, Taken> by_start;
  for (std::size_t row = 0; row < entries.size() / 2; ++row) {
    const std::int64_t start = entries[2 * row];
    const std::int64_t length = entries[2 * row + 1];
    if (length == 0) continue;
    if (length < 0 || start < 0 || start > n - length)
      return fmt::format("row {} is ({}, {}), outside the {} elements", row, start, length, n);
    const auto after = by_start.lower_bound(start + length);
    if (after != by_start.begin() && std::prev(after)->second.end > start) {
      return fmt::format("row {} is ({}, {}), which overlaps row {}", row, start, length,
                         std::prev(after)->second.row);
    }
    by_start.emplace_hint(after, start, Taken{start + length, row});
  }
  return std::nullopt;
}

Fault find_fault(const Node& user, const Sizes& entries, std::int64_t limit) {
  if (is_indexed(user)) return check_indices(entries, limit);
  switch (user.descriptor_form()) {
    case SegmentForm::offsets: return check_ascending(entries, 0, limit);
    case SegmentForm::lengths: return check_lengths(entries, limit);
    case SegmentForm::packed_info: return check_packed(entries, limit);
    default: return check_ascending(entries, INT64_MIN, INT64_MAX);
  }
}

std::string role_of(const Node& user) {
  // A take is built as a gather.
  if (is_indexed(user)) return user.op == Op::gather ? "index of gather or take" : "index of scatter_add";
  switch (user.descriptor_form()) {
    case SegmentForm::offsets: return "offsets";
    case SegmentForm::lengths: return "lengths";
    case SegmentForm::packed_info: return "packed_info";
    default: return "sorted ids";
  }
}

Arg scalar_arg(const NamedNode& port, Scalar value) {
  return is_float(port.node->dtype) ? Arg(port.name, value.real()) : Arg(port.name, value.integer());
}

}  // namespace

Probe::Probe(const GraphData& original) {
  std::unordered_map<const Node*, const Node*> copies;
  graph = rewrite(original, [&](const GraphRef& target, const Node& old, Node copy) {
    return copies[&old] = target->intern(std::move(copy));
  });
  graph->outputs.clear();
  graph->declarations.lists.clear();
  Nodes nodes = original.live_nodes();
  // Marks come last, as they would pass over an entry that only lies beyond the elements.
  std::ranges::stable_partition(nodes, [](const Node* node) { return node->op != Op::assume; });
  for (const Node* node : nodes) {
    const auto asks_the_same = [&](const Node* other) {
      return subject_of(*other) == subject_of(*node) && other->descriptor_form() == node->descriptor_form() &&
             is_indexed(*other) == is_indexed(*node) && limit_of(*other) == limit_of(*node);
    };
    if ((!is_indexed(*node) && !is_descriptor_user(*node)) || std::ranges::any_of(users, asks_the_same))
      continue;
    std::string name = std::to_string(users.size());
    while (!graph->taken_names.insert(name).second) name += '_';
    users.push_back(node);
    graph->outputs.push_back({name, copies.at(subject_of(*node))});
  }
}

Checker::Checker(const GraphData& graph, Device device, Options options, const Prebuilt* probe)
    : graph_(graph), probe_(graph) {
  options.checked = false;
  options.tuning.reset();
  options.progress = nullptr;
  if (!probe_.users.empty())
    program_ = compile_graph(probe_.graph, device, options, probe ? std::optional(*probe) : std::nullopt);
}

void Checker::check(const Resolved& run, void* stream) const {
  if (!program_) return;
  Args args;
  for (std::size_t i = 0; i < run.inputs.size(); ++i)
    args.emplace_back(graph_.inputs[i].name, *run.inputs[i]);
  for (std::size_t i = 0; i < run.scalars.size(); ++i)
    args.push_back(scalar_arg(graph_.scalars[i], run.scalars[i]));
  for (std::size_t i = 0; i < run.sizes.size(); ++i) {
    if (run.sizes[i] != SizeSolver::unknown)
      args.emplace_back(graph_.declarations.size_names[i], run.sizes[i]);
  }
  const Outputs subjects = (*program_)(args, stream);
  for (std::size_t i = 0; i < probe_.users.size(); ++i) {
    const Node& user = *probe_.users[i];
    // An index that is broadcast to nothing is never used.
    if (is_indexed(user) && element_count(evaluate(user.operands[1]->shape, run.sizes)) == 0) continue;
    const Fault fault = find_fault(user, subjects[probe_.graph->outputs[i].name].to_vector<std::int64_t>(),
                                   dsl::evaluate(limit_of(user), run.sizes));
    if (!fault) continue;
    const Node* subject = subject_of(user);
    const std::string origin =
        subject->op == Op::input ? " in input " + quote(graph_.inputs[subject->number].name) : "";
    throw ArgumentError(fmt::format("bad {}{}: {}", role_of(user), origin, *fault));
  }
}

}  // namespace kerf::runtime
