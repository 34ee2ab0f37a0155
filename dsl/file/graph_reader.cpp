#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <unordered_map>

#include "dsl/file/graph_file.hpp"
#include "dsl/file/node_json.hpp"
#include "dsl/ir/verify.hpp"
#include "dsl/ops/build.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf {
namespace dsl {
namespace {

/// Gives `read` of a member, and names its key in an error.
template <class Read>
auto read_member(const Json& file, std::string_view key, const Read& read) {
  const Json& member = file[key];
  return reading([&] { return quote(key); }, [&] { return read(member); });
}

const Json::Array& items_of(const Json& file, std::string_view key) {
  return *read_member(file, key, [](const Json& json) { return &json.array(); });
}

/// Gives the version.
std::int64_t check_format(const Json& file) {
  const Json* format = file.is_object() ? file.find("format") : nullptr;
  if (!format || !format->is_string() || format->string() != "kerf graph")
    throw FileError(R"(it is JSON, but no graph file, which says "format": "kerf graph")");
  const std::int64_t version = read_member(file, "version", [](const Json& json) { return json.integer(1); });
  if (version > graph_file_version) {
    throw FileError(fmt::format(
        "it is a graph file of version {}, and this kerf reads up to version {}; use a newer kerf", version,
        graph_file_version));
  }
  file.allow_only(
      {"format", "version", "sizes", "calls", "nodes", "outputs", "updates", "lists", "constants"});
  return version;
}

bool is_number(const Node& node) {
  const Op op = (node.is(Function::convert) ? node.operands[0] : &node)->op;
  return op == Op::literal || op == Op::scalar || op == Op::size;
}

GraphRef from_version_1(const GraphData& graph) {
  return rewrite(graph, [](const GraphRef& target, const Node&, Node node) {
    // The mark of a descriptor did not hold its count.
    if (node.op == Op::assume && node.form == SegmentForm::sorted_ids) node.dims = {INT64_MAX};
    // A comparison rounded its 16-bit operands itself. Now the graph rounds a number that meets such data.
    if (node.op == Op::pointwise && info(node.function).rule == TypeRule::comparison) {
      for (const int side : {0, 1}) {
        const Node* number = node.operands[side];
        if (is_half(number->dtype) && is_number(*number) && node.operands[1 - side]->is_rounded)
          node.operands[side] = adopt(target, rounded_for_comparison(value_of(target, number)));
      }
    }
    return target->intern(std::move(node));
  });
}

class GraphReader {
 public:
  GraphRef read(const Json& file) {
    const std::int64_t version = check_format(file);
    read_each(file, "calls", "call", &GraphReader::add_call);
    read_each(file, "sizes", "size", &GraphReader::add_size);
    read_each(file, "constants", "constant", &GraphReader::add_constant);
    if (items_of(file, "nodes").size() > max_file_nodes) fail("it has more than {} nodes", max_file_nodes);
    read_each(file, "nodes", "node", &GraphReader::add_node);
    read_each(file, "outputs", "output", &GraphReader::add_output);
    read_each(file, "updates", "update", &GraphReader::add_update);
    if (file.find("lists")) {
      for (const auto& list : *read_member(file, "lists", [](const Json& json) { return &json.object(); }))
        reading([&] { return "list " + quote(list.first); },
                [&] { add_list(list.first, list.second.integer(0)); });
    }
    graph_->declarations.implied_conditions = conditions_.unproved();
    return version == 1 ? from_version_1(*graph_) : graph_;
  }

 private:
  using Ports = std::vector<NamedNode>;

  void read_each(const Json& file, std::string_view key, std::string_view noun,
                 void (GraphReader::*add)(const Json&)) {
    if (!file.find(key)) return;
    const Json::Array& items = items_of(file, key);
    for (std::size_t i = 0; i < items.size(); ++i)
      reading([&] { return fmt::format("{} {}", noun, i); }, [&] { (this->*add)(items[i]); });
  }

  std::string take_name(std::string name) {
    if (name.empty()) fail("the name is empty");
    if (!graph_->taken_names.insert(name).second) fail("the name {} is already in use", quote(name));
    return name;
  }

  void add_port(Ports& ports, const Json& json, const Node* node) {
    const std::string name = take_name(json["name"].string());
    places_.emplace(name, std::pair(&ports, ports.size()));
    ports.push_back({name, node});
  }

  void add_size(const Json& json) {
    auto& names = graph_->declarations.size_names;
    symbols_.emplace(json.string(), size_symbol(static_cast<int>(names.size()), json.string()));
    names.push_back(take_name(json.string()));
  }

  void add_call(const Json& json) {
    json.allow_only({"op", "file", "line"});
    const bool has_place = json.find("file") != nullptr;
    calls_.push_back(std::make_shared<const Origin>(
        Origin{json["op"].string(), has_place ? json["file"].string() : "",
               has_place ? static_cast<int>(json["line"].integer(0, INT32_MAX)) : 0}));
  }

  Dim symbol(const std::string& name) const {
    const auto found = symbols_.find(name);
    if (found == symbols_.end())
      fail("{} is not among the \"sizes\"{}", quote(name), suggestion(name, graph_->declarations.size_names));
    return found->second;
  }

  void add_constant(const Json& json) {
    std::string bytes;
    if (json.string().size() % 2 != 0 || !llvm::tryGetFromHex(json.string(), bytes))
      fail("it must be pairs of hexadecimal digits");
    const auto data = std::as_bytes(std::span(bytes));
    graph_->declarations.constants.push_back(std::make_shared<const Bytes>(data.begin(), data.end()));
  }

  void check_constant(const Node& node) {
    const auto& constants = graph_->declarations.constants;
    const Bytes& bytes = *constants[Json(node.index).index(constants.size())];
    const bool is_fixed =
        std::ranges::all_of(node.shape, [](const Dim& size) { return size.constant().has_value(); });
    if (!is_fixed || product(node.shape) * size_of(node.dtype) != bytes.size())
      fail("{} do not fill {} {}", counted(bytes.size(), "byte"), to_string(node.dtype),
           to_string(node.shape));
    if (!used_constants_.insert(node.index).second) fail("constant {} already has a node", node.index);
  }

  /// A monoid's parameters have values only within its combine, and a collective's results only as parts.
  void check_readable(const Node* value, bool may_be_parameter, bool may_have_parts) const {
    if (!may_be_parameter && on_parameters_.contains(value))
      fail("it uses a monoid's parameter outside a combine");
    if (!may_have_parts && value->is_collective())
      fail("it must read a {} through a part", info(value->op).name);
  }

  void check_operands(const Node& node) const {
    const auto arity = static_cast<std::size_t>(node.collective.arity);
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const bool is_combined = node.is_collective() && i / arity == 2;
      check_readable(node.operands[i], is_combined || (node.op == Op::pointwise && node.rank() == 0),
                     node.op == Op::part);
    }
  }

  void add_node(const Json& json) {
    Node node = node_from_json(json, nodes_, size_reader_);
    check_operands(node);
    verify(node, conditions_);
    if (const Json* call = json.find("call")) node.origin = calls_[call->index(calls_.size())];
    if (node.op == Op::constant) check_constant(node);
    if (node.op == Op::input) {
      for (const Dim& size : node.shape) conditions_.take_as_given(size, false);
    }
    Ports* ports = node.op == Op::input    ? &graph_->inputs
                   : node.op == Op::scalar ? &graph_->scalars
                                           : nullptr;
    if (ports) node.index = static_cast<int>(ports->size());
    const Node* added = nodes_.emplace_back(graph_->intern(std::move(node)));
    if (ports) add_port(*ports, json, added);
    const auto is_on_parameters = [&](const Node* operand) { return on_parameters_.contains(operand); };
    if (added->op == Op::parameter ||
        (added->op == Op::pointwise && std::ranges::any_of(added->operands, is_on_parameters)))
      on_parameters_.insert(added);
  }

  void add_output(const Json& json) {
    json.allow_only({"name", "node"});
    const Node* node = nodes_[json["node"].index(nodes_.size())];
    check_readable(node, false, false);
    add_port(graph_->outputs, json, node);
  }

  void add_update(const Json& json) {
    json.allow_only({"input", "node"});
    const std::string& name = json["input"].string();
    const auto place = places_.find(name);
    if (place == places_.end() || place->second.first != &graph_->inputs) fail("{} is no input", quote(name));
    const Node& input = *graph_->inputs[place->second.second].node;
    if (graph_->is_updated(input.index)) fail("input {} is already updated", quote(name));
    const Node* next = nodes_[json["node"].index(nodes_.size())];
    check_readable(next, false, false);
    if (next->dtype != input.dtype || next->shape != input.shape)
      fail("its node must have the dtype and shape of input {}", quote(name));
    graph_->updates.push_back({input.index, next});
  }

  void add_list(const std::string& name, std::size_t length) {
    const auto first = places_.find(name + "_0");
    for (std::size_t i = 0; i < length; ++i) {
      const auto item = places_.find(fmt::format("{}_{}", name, i));
      if (item == places_.end() || item->second.first == &graph_->scalars ||
          item->second != std::pair(first->second.first, first->second.second + i))
        fail("its item {} must be the next input, or the next output", quote(fmt::format("{}_{}", name, i)));
    }
    graph_->declarations.lists.emplace(take_name(name), length);
  }

  GraphRef graph_ = std::make_shared<GraphData>();
  /// By their place in the file.
  Nodes nodes_;
  std::vector<OriginRef> calls_;
  std::unordered_map<std::string, Dim> symbols_;
  SizeReader size_reader_{[this](const std::string& name) { return symbol(name); }};
  std::unordered_map<std::string, std::pair<Ports*, std::size_t>> places_;
  std::unordered_set<const Node*> on_parameters_;
  std::unordered_set<std::int64_t> used_constants_;
  Conditions conditions_;
};

}  // namespace

GraphRef read_graph(std::string_view text) {
  if (text.empty()) throw FileError("it is empty");
  if (text.starts_with(bundle_magic))
    throw FileError("it is a bundle, not a graph file; Bundle::load reads it");
  try {
    return GraphReader().read(
        reading([] { return "it is damaged, or no graph file"; }, [&] { return Json::parse(text); }));
  } catch (const GraphError& error) {
    throw FileError(error.what());
  }
}

}  // namespace dsl

Graph Graph::load(const std::filesystem::path& path) {
  const std::string text = load_file(path);
  Graph graph;
  graph.data_ =
      reading([&] { return "cannot load " + quote(path.string()); }, [&] { return dsl::read_graph(text); });
  return graph;
}

}  // namespace kerf
