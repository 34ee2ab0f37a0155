// What a Graph holds: its nodes and its interface.
#pragma once
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_set>

#include "dsl/ir/node.hpp"

namespace kerf::dsl {

struct NamedNode {
  std::string name;
  const Node* node;
};

using Bytes = std::vector<std::byte>;

/// The parts of a graph that are not nodes. Passes carry them over unchanged.
struct Declarations {
  /// By slot.
  std::vector<std::string> size_names;
  std::vector<std::shared_ptr<const Bytes>> constants;
  /// The name and length of each input or output list.
  std::map<std::string, std::size_t, std::less<>> lists;
  /// What the nodes of a loaded graph need of its sizes but do not state, as `assume` nodes with no operand.
  std::vector<Node> implied_conditions;
};

class GraphData {
 public:
  GraphData() = default;
  GraphData(const GraphData&) = delete;
  GraphData& operator=(const GraphData&) = delete;

  /// The node of this graph that equals `node`, added if there is none. Its operands are this graph's.
  const Node* intern(Node node);
  std::size_t size() const { return nodes_.size(); }
  /// The nodes that the outputs depend on, operands first.
  Nodes live_nodes() const;

  Declarations declarations;
  std::vector<NamedNode> inputs;
  std::vector<NamedNode> scalars;
  std::vector<NamedNode> outputs;
  /// The names of inputs, scalars, outputs and lists, which a run's arguments must tell apart.
  std::unordered_set<std::string> taken_names;
  /// A free graph holds literals that belong to no Graph yet. Ops copy them to where they are used.
  bool is_free = false;

 private:
  struct Hash {
    std::size_t operator()(const Node* node) const { return hash(*node); }
  };
  struct Equal {
    bool operator()(const Node* a, const Node* b) const { return a->attributes() == b->attributes(); }
  };
  std::deque<Node> nodes_;
  std::unordered_set<const Node*, Hash, Equal> interned_;
};

using GraphRef = std::shared_ptr<GraphData>;

/// Gives the new graph's node for `old`. `copy` is `old` with its operands already rewritten.
using Rewrite = std::function<const Node*(const GraphRef& target, const Node& old, Node copy)>;

/// A new graph with the same interface, made by rewriting each input, scalar and live node in order.
GraphRef rewrite(const GraphData&, const Rewrite&);
/// A copy without dead nodes.
GraphRef snapshot(const GraphData&);

}  // namespace kerf::dsl
