#include "codegen/fuse/materialise.hpp"

#include <algorithm>
#include <ranges>

#include "codegen/families/sort/sort_steps.hpp"
#include "codegen/fuse/in_place.hpp"
#include "codegen/fuse/lookups.hpp"
#include "codegen/lower/memory_order.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "support/hash.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr std::size_t max_inlined_ops = 400;
constexpr std::size_t max_run_time_choices = 16;
constexpr std::int64_t max_index_growth = 2000;
/// Each gather of a gather doubles the loads, and adds to the guard of each.
constexpr int max_nested_gathers = 2;
/// Each piece that reads a chain of shared values computes the chain again, but about this many share that
/// work.
constexpr int max_shared_in_a_row = 14;

/// A value that takes this many instructions is stored if each of its elements has that many readers.
constexpr std::int64_t costly_instructions = 48;
constexpr std::int64_t many_readers = 8;

bool is_slow(const Node& node) {
  using enum Function;
  constexpr std::array slow{pow, sin, cos, tan, asin, acos, atan2, lgamma, tgamma, philox};
  return node.op == Op::pointwise && is_float(node.dtype) == (node.function != philox) &&
         std::ranges::count(slow, node.function) > 0;
}

bool is_wide_cat(const Node& node) {
  return node.op == Op::cat && node.operands.size() > max_run_time_choices;
}
bool is_stored_anyway(const Node& node) {
  return node.op == Op::input || node.op == Op::constant || node.op == Op::part;
}

/// Whether every seam in the operand is a straight cut through the view.
bool keeps_seams(const Node& view) {
  return std::ranges::all_of(view.dims, [](const Dim& index) {
    std::size_t axes = 0;
    for (const Term& term : terms_of(index)) {
      for (const AtomRef& atom : term.factors)
        axes += atom->kind == AtomKind::index ? 1 : atom->has_index ? 2 : 0;
    }
    return axes <= 1;
  });
}

void add_required(const Nodes& nodes, NodeSet& stored) {
  NodeSet used_whole;  // by something that is not cut into pieces
  for (const Node* node : std::views::reverse(nodes)) {
    const bool is_root = node->op == Op::overwrite || node->op == Op::search || node->op == Op::radix_sort ||
                         ranks_segments(*node) || node->op == Op::place;
    if (is_root || (is_wide_cat(*node) && used_whole.contains(node))) stored.insert(node);
    if (node->op == Op::radix_sort) stored.insert(node->operands.begin(), node->operands.end());
    if (ranks_segments(*node)) {
      std::ranges::copy_if(node->operands, std::inserter(stored, stored.end()),
                           [](const Node* operand) { return !is_stored_anyway(*operand); });
    }
    for (const Node* operand : staged_operands(*node)) stored.insert(operand);
    if (const Node* lookup = lookup_to_store(*node)) stored.insert(lookup);
    const Node* searched = node->op == Op::search   ? node->operands[0]
                           : is_counted(node->form) ? node->descriptor()
                                                    : nullptr;
    if (searched && !is_stored_anyway(*searched)) stored.insert(searched);

    const bool passes_cuts = node->op == Op::pointwise || node->op == Op::check || node->op == Op::cat ||
                             (node->op == Op::view && keeps_seams(*node));
    if (!passes_cuts || (used_whole.contains(node) && !stored.contains(node))) {
      used_whole.insert(node->operands.begin(), node->operands.end());
    }
  }
}

/// What inlining a node would cost.
struct Cost {
  /// A sorted hash for each pair of an op and the indices at which it is evaluated.
  std::vector<std::uint64_t> ops;
  /// By how much the views on the way can multiply the size of an index expression.
  std::int64_t index_growth = 1;
  int nested_gathers = 0;
  /// The longest chain in it of values that are also read at other indices.
  int shared_in_a_row = 0;
  bool has_slow_function = false;
  /// Such a value is cheapest in the kernel that has the result at hand.
  bool has_row_result = false;
};

class Budget {
 public:
  Budget(const GraphData& graph, const Request& request, const Nodes& nodes, NodeSet& stored)
      : request_(request),
        stored_(stored),
        costs_(graph.size()),
        last_use_(graph.size()),
        readers_(graph.size()) {
    for (const Node* node : nodes) {
      for (const Node* operand : node->operands) {
        last_use_[operand->id] = node;
        Readers& readers = readers_[operand->id];
        ++readers.count;
        readers.is_read_in_step |= node->op == Op::pointwise;
        readers.at_other_indices += node->op == Op::view || node->op == Op::cat ? 1 : 0;
      }
    }
  }

  void visit(const Node* node) {
    const auto in_combine = [&](const Node* x) { return of_parameters_.contains(x); };
    if (node->op == Op::parameter ||
        (node->op == Op::pointwise && std::ranges::any_of(node->operands, in_combine))) {
      of_parameters_.insert(node);
      return;
    }
    if (node->is(OpClass::view) || node->is(OpClass::inlined)) {
      if (node->op == Op::gather && costs_[node->operands[0]->id].nested_gathers >= max_nested_gathers)
        store(node->operands[0]);
      for (const Node* operand : node->operands) {
        if (is_repeated_too_often(*operand, *node)) store(operand);
      }
      Cost cost = measure(*node);
      while ((cost.ops.size() > max_inlined_ops || cost.index_growth > max_index_growth) &&
             store_costliest_operand(*node)) {
        cost = measure(*node);
      }
      if (node->op == Op::pointwise && is_too_shared(*node, cost)) stored_.insert(node);
      if (!stored_.contains(node)) costs_[node->id] = std::move(cost);
    }
    for (const Node* operand : node->operands) {
      if (last_use_[operand->id] == node) costs_[operand->id] = {};
    }
  }

 private:
  struct Readers {
    std::int64_t count = 0;
    bool is_read_in_step = false;
    std::size_t at_other_indices = 0;
  };

  /// Counts the node in its chain if several readers would each compute it. Storing such a node cuts all of
  /// them off from what came before, which storing one of its readers would not.
  bool is_too_shared(const Node& node, Cost& cost) const {
    const Readers& readers = readers_[node.id];
    const std::size_t copies =
        std::min<std::size_t>(readers.at_other_indices, 3) + (readers.is_read_in_step ? 1 : 0);
    if (copies < 2 || node.rank() == 0) return false;
    ++cost.shared_in_a_row;
    return cost.shared_in_a_row > max_shared_in_a_row ||
           (cost.shared_in_a_row > 2 && copies * cost.ops.size() > max_inlined_ops);
  }

  bool is_repeated_too_often(const Node& value, const Node& reader) const {
    const Cost& cost = costs_[value.id];
    const bool is_costly = cost.has_slow_function || std::ssize(cost.ops) >= costly_instructions;
    if (!is_costly || cost.has_row_result || reader.op == Op::cat) return false;
    if (product(value.shape) == 1 && readers_[value.id].count >= many_readers) return true;
    const std::int64_t reads = request_.typical(product(reader.shape));
    return reads >= request_.policy().large_job_elements / 2 &&
           reads >= many_readers * request_.typical(product(value.shape));
  }

  void store(const Node* node) {
    // A view may be far larger than its source, so the source is the one to store.
    const bool look_through = node->op == Op::view && costs_[node->id].ops.size() > 1;
    stored_.insert(look_through ? node->operands[0] : node);
    costs_[node->id] = {};
  }

  Cost measure(const Node& node) const {
    Cost total{{static_cast<std::uint64_t>(node.id)}};
    total.has_slow_function = is_slow(node);
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const Node& operand = *node.operands[i];
      const Cost& own = costs_[operand.id];
      total.has_slow_function |= own.has_slow_function;
      total.has_row_result |=
          own.has_row_result ||
          ((operand.op == Op::part || operand.op == Op::membership) && operand.rank() > 0);
      total.index_growth = std::max(total.index_growth, own.index_growth);
      total.shared_in_a_row = std::max(total.shared_in_a_row, own.shared_in_a_row);
      total.nested_gathers =
          std::max(total.nested_gathers, own.nested_gathers + (node.op == Op::gather && i == 0 ? 1 : 0));
      if (is_wide_cat(node)) {  // Each piece holds one operand.
        if (own.ops.size() < total.ops.size()) continue;
        total.ops = {static_cast<std::uint64_t>(node.id)};
      }
      // A gather's index is evaluated at the gather's own indices.
      const bool is_in_step = node.op == Op::pointwise || (node.op == Op::gather && i == 1);
      const std::size_t middle = total.ops.size();
      for (const std::uint64_t op : own.ops) total.ops.push_back(is_in_step ? op : mix(mix(op, node.id), i));
      const auto added = total.ops.begin() + static_cast<std::ptrdiff_t>(middle);
      if (!is_in_step) std::sort(added, total.ops.end());
      std::inplace_merge(total.ops.begin(), added, total.ops.end());
      total.ops.erase(std::unique(total.ops.begin(), total.ops.end()), total.ops.end());
    }
    // One of many totals is at hand only in the thread that made it.
    if (node.op == Op::view && product(node.shape) == 1 && node.operands[0]->op == Op::part &&
        node.operands[0]->operands[0]->is_ragged())
      total.has_row_result = false;
    if (node.op == Op::view && !keeps_seams(node)) {
      total.index_growth *= weight(*std::ranges::max_element(node.dims, {}, weight));
    }
    return total;
  }

  bool store_costliest_operand(const Node& node) {
    const Node* operand = *std::ranges::max_element(node.operands, {}, [&](const Node* x) {
      return std::max<std::int64_t>(std::ssize(costs_[x->id].ops), costs_[x->id].index_growth / 8);
    });
    if (costs_[operand->id].ops.empty()) return false;
    store(operand);
    return true;
  }

  const Request& request_;
  NodeSet& stored_;
  std::vector<Cost> costs_;
  Nodes last_use_;
  std::vector<Readers> readers_;
  NodeSet of_parameters_;
};

}  // namespace

DType stored_type(const Node& node) {
  // A part is stored from the registers of its state.
  const bool is_exact = node.is_rounded && node.op != Op::part;
  return is_exact ? node.dtype : compute_type(node.dtype);
}

NodeSet choose_materialised(const GraphData& graph, const Request& request) {
  const Nodes nodes = graph.live_nodes();
  NodeSet stored = views_to_transpose(graph, request);
  add_required(nodes, stored);
  Budget budget(graph, request, nodes, stored);
  for (const Node* node : nodes) budget.visit(node);
  return stored;
}

}  // namespace kerf::codegen
