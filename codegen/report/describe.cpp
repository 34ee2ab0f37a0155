#include "codegen/report/describe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <unordered_set>

#include "codegen/fuse/materialise.hpp"
#include "codegen/report/cures.hpp"
#include "codegen/report/traffic.hpp"
#include "support/hash.hpp"

namespace kerf::codegen {
namespace {

using dsl::Node;
using dsl::Op;

/// Expressions do not remember their nodes. So this walks the graph back from what a launch writes, as far as
/// what it reads, and leaves out the branches that its expressions show to be another launch's.
class Attribution {
 public:
  Attribution(const Context& context, const PlannedLaunch& launch, const Kernel& kernel)
      : context_(context), kernel_(kernel) {
    for (const Job& job : launch.jobs) {
      if (const auto* scheduled = std::get_if<ScheduledGroup>(&job)) {
        for (const Stage& stage : scheduled->group->stages) stages_.insert(stage.node);
      }
      for (const Work& work : work_of(context, job)) {
        for (const Expr* x : post_order(work.roots)) {
          if (x->kind == ExprKind::function) functions_.insert(x->function);
          if (x->kind == ExprKind::finding) findings_.insert(x->number);
        }
      }
    }
    find_nodes();
    for (const Node* node : nodes_) {
      if (can_make(*node)) makeable_.insert(node);
    }
  }

  /// The nodes that it computes, operands first.
  dsl::Nodes computed() const {
    NodeSet is_computed = results_;
    dsl::Nodes found;
    for (const Node* node : std::views::reverse(nodes_)) {
      if (!is_computed.contains(node)) continue;
      if (!node->operands.empty()) found.push_back(node);
      for (const Node* operand : inputs_of(*node)) {
        if (makeable_.contains(operand) && !is_read(*operand)) is_computed.insert(operand);
      }
    }
    std::ranges::reverse(found);
    return found;
  }

  dsl::Nodes checks() const {
    dsl::Nodes own = context_.graph.checks;
    std::erase_if(own, [&](const Node* check) { return !findings_.contains(check->index); });
    return own;
  }

 private:
  static std::span<const Node* const> inputs_of(const Node& node) {
    return node.op == Op::scan || node.op == Op::reduce ? node.values() : std::span(node.operands);
  }

  /// Visits only what lies between the launch's reads and its results, since a long graph has many launches.
  void find_nodes() {
    results_ = stages_;
    for (std::size_t i = 0; i < context_.graph.outputs.size(); ++i) {
      const Node* node = context_.graph.outputs[i].node;
      if (writes(context_.memory.output(i)) && !is_read(*node)) results_.insert(node);
    }
    for (const auto& [input, next] : context_.graph.updates) {
      if (writes(context_.memory.buffer_of(context_.graph.inputs[input].node))) results_.insert(next);
    }
    for (const auto& [node, buffer] : context_.memory.homes()) {
      if (writes(buffer)) results_.insert(node);
    }
    NodeSet seen = results_;
    nodes_.assign(results_.begin(), results_.end());
    for (std::size_t next = 0; next < nodes_.size(); ++next) {
      for (const Node* operand : inputs_of(*nodes_[next])) {
        if (!is_read(*operand) && seen.insert(operand).second) nodes_.push_back(operand);
      }
    }
    std::ranges::sort(nodes_, {}, &Node::id);
  }

  bool writes(int buffer) const { return std::ranges::binary_search(kernel_.writes, buffer); }
  bool is_read(const Node& node) const {
    return context_.memory.holds(&node) &&
           std::ranges::binary_search(kernel_.reads, context_.memory.buffer_of(&node));
  }

  bool can_make(const Node& node) const {
    const auto is_at_hand = [&](const Node* x) { return makeable_.contains(x) || is_read(*x); };
    if (node.is_collective()) return stages_.contains(&node);
    if (node.op == Op::input || node.op == Op::constant) return false;
    if (node.op == Op::cat) return std::ranges::any_of(node.operands, is_at_hand);
    // Conversions and choices may leave no expression.
    const bool leaves_a_trace =
        node.op == Op::pointwise && info(node.function).rule != dsl::TypeRule::special;
    return (!leaves_a_trace || functions_.contains(node.function)) &&
           std::ranges::all_of(node.operands, is_at_hand);
  }

  const Context& context_;
  const Kernel& kernel_;
  dsl::Nodes nodes_;
  NodeSet results_;
  NodeSet makeable_;
  NodeSet stages_;
  std::unordered_set<dsl::Function> functions_;
  std::unordered_set<std::int64_t> findings_;
};

std::vector<dsl::OriginRef> origins_of(const dsl::Nodes& nodes) {
  std::vector<dsl::OriginRef> origins;
  std::unordered_set<const dsl::Origin*> seen;
  for (const Node* node : nodes) {
    if (node->origin && seen.insert(node->origin.get()).second) origins.push_back(node->origin);
  }
  return origins;
}

/// "kerf_row_softmax_1c9f": the family, the main ops, and a hash that tells it from other kernels with those.
std::string name_for(const Kernel& kernel, dsl::Nodes nodes) {
  constexpr std::size_t most_ops = 3;
  constexpr std::size_t longest_op = 24;
  std::ranges::stable_partition(nodes, &Node::is_collective);
  std::vector<std::string> words;
  for (const dsl::OriginRef& origin : origins_of(nodes)) {
    std::string word;
    const std::string op = origin->op.starts_with("gradient of ") ? "grad" : origin->op.substr(0, longest_op);
    for (const unsigned char c : op) {
      const bool is_plain = c < 128 && std::isalnum(c);
      if (is_plain || (!word.empty() && word.back() != '_')) word += is_plain ? static_cast<char>(c) : '_';
    }
    if (word.ends_with('_')) word.pop_back();
    if (!word.empty() && words.size() < most_ops && std::ranges::count(words, word) == 0)
      words.push_back(word);
  }
  std::string name = kernel.name;
  for (const std::string& word : words) name += "_" + word;
  std::uint64_t hash = 0;
  for (const unsigned char c : kernel.fast.source) hash = mix(hash, c);
  return fmt::format("{}_{:06x}", name, hash >> 40);
}

void rename(Kernel& kernel, const std::string& name) {
  constexpr std::string_view head = "_KERNEL(";
  for (Variant* variant : {&kernel.fast, &kernel.general})
    variant->source.replace(variant->source.rfind(head) + head.size(), kernel.name.size(), name);
  kernel.name = name;
}

}  // namespace

void describe_kernel(const Context& context, const PlannedLaunch& launch, Kernel& kernel) {
  std::tie(kernel.bytes_read, kernel.bytes_written) = bytes_moved(context, launch);
  if (launch.is_for_giants()) return rename(kernel, name_for(kernel, {}));
  const Attribution attribution(context, launch, kernel);
  const dsl::Nodes computed = attribution.computed();
  kernel.ops = origins_of(computed);
  kernel.checked_ops = origins_of(attribution.checks());
  kernel.cure = cure_for(context, launch, kernel);
  rename(kernel, name_for(kernel, computed));
}

void keep_users_calls(const dsl::GraphData& original, Plan& plan) {
  const dsl::Calls calls(original);
  const std::unordered_set<dsl::OriginRef> own(calls.all().begin(), calls.all().end());
  for (Kernel& kernel : plan.kernels) {
    for (auto* ops : {&kernel.ops, &kernel.checked_ops})
      std::erase_if(*ops, [&](const dsl::OriginRef& call) { return !own.contains(call); });
  }
}

}  // namespace kerf::codegen
