// What a Graph holds: its nodes and its interface.
#pragma once
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "dsl/ir/node.hpp"

namespace kerf::dsl {

struct NamedNode {
  std::string name;
  const Node* node;
};

/// What an input holds after a run.
struct Update {
  int input;
  const Node* next;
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

/// When two nodes of a graph are one.
enum class Merging : std::uint8_t {
  /// If they have the same value. So it is in all graphs but those that users build.
  by_value,
  /// If one call made both, too. Each call's result is then a variable of its own, with its own gradient.
  within_calls,
};

class GraphData {
 public:
  explicit GraphData(Merging merging = Merging::by_value) : interned_(0, Hash{merging}, Equal{merging}) {}
  GraphData(const GraphData&) = delete;
  GraphData& operator=(const GraphData&) = delete;

  /// The node of this graph that equals `node`, added if there is none. Its operands are this graph's.
  const Node* intern(Node node);
  std::size_t size() const { return nodes_.size(); }
  const Node& operator[](std::size_t id) const { return nodes_[id]; }
  /// The nodes that the outputs, updates and checks depend on, operands first.
  Nodes live_nodes() const;
  bool is_updated(std::size_t input) const;

  Declarations declarations;
  std::vector<NamedNode> inputs;
  std::vector<NamedNode> scalars;
  std::vector<NamedNode> outputs;
  std::vector<Update> updates;
  /// The `check` nodes, which only `with_data_checks` adds.
  Nodes checks;
  /// The names of inputs, scalars, outputs and lists, which a run's arguments must tell apart.
  std::unordered_set<std::string> taken_names;
  /// A free graph holds literals that belong to no Graph yet. Ops copy them to where they are used.
  bool is_free = false;

 private:
  struct Hash {
    Merging merging;
    std::size_t operator()(const Node*) const;
  };
  struct Equal {
    Merging merging;
    bool operator()(const Node*, const Node*) const;
  };
  std::deque<Node> nodes_;
  std::unordered_set<const Node*, Hash, Equal> interned_;
};

/// The calls that made a graph's live nodes, numbered in the order of those. Files and plans name a call by
/// this number.
class Calls {
 public:
  explicit Calls(const GraphData&);
  const std::vector<OriginRef>& all() const { return all_; }
  /// -1 for a leaf, and for a node of any other origin.
  int number_of(const Node&) const;

 private:
  std::vector<OriginRef> all_;
  std::unordered_map<const Origin*, int> numbers_;
};

using GraphRef = std::shared_ptr<GraphData>;

/// Gives the new graph's node for `old`. `copy` is `old` with its operands already rewritten.
using Rewrite = std::function<const Node*(const GraphRef& target, const Node& old, Node copy)>;

/// A new graph with the same interface, made by rewriting each input, scalar and live node in order. What the
/// rule makes for a node has that node's origin.
GraphRef rewrite(const GraphData&, const Rewrite&);
/// The same for another order of the live nodes, in which each follows its operands.
GraphRef rewrite(const GraphData&, const Nodes& order, const Rewrite&);
/// A copy without dead nodes, in which equal nodes are one.
GraphRef snapshot(const GraphData&);

}  // namespace kerf::dsl
