#include "importer/reading/protobuf_graph.hpp"

#include <unordered_map>
#include <unordered_set>

#include "dsl/ir/call.hpp"
#include "importer/limits.hpp"
#include "importer/reading/protobuf_functions.hpp"
#include "importer/reading/protobuf_tensors.hpp"
#include "importer/validate.hpp"

namespace kerf::importer {
using dsl::fail;
using google::protobuf::RepeatedPtrField;
using onnx::AttributeProto;
namespace {

using Attributes = std::map<std::string_view, const AttributeProto*>;

bool is_own_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::int64_t opset_in(const RepeatedPtrField<onnx::OperatorSetIdProto>& imports, std::int64_t fallback) {
  for (const onnx::OperatorSetIdProto& entry : imports) {
    if (is_own_domain(entry.domain())) return entry.version();
  }
  return fallback;
}

/// All kinds but tensors, which are read later.
Attribute read_attribute(const AttributeProto& proto) {
  switch (proto.type()) {
    case AttributeProto::INT: return proto.i();
    case AttributeProto::FLOAT: return proto.f();
    case AttributeProto::STRING: return proto.s();
    case AttributeProto::INTS: return Sizes(proto.ints().begin(), proto.ints().end());
    case AttributeProto::FLOATS: return std::vector(proto.floats().begin(), proto.floats().end());
    default: return {};
  }
}

/// The main graph, one branch of an If, or one call of a function.
struct Scope {
  /// The model's name for a name that is written here. Those of the main graph stay as they are.
  const std::string& resolve(const std::string& name) const {
    const auto own = names.find(name);
    return own != names.end() ? own->second : outer ? outer->resolve(name) : name;
  }

  std::int64_t opset;
  /// The scope whose names a branch may read.
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, std::string> names = {};
  /// Those of the call that this is, or lies in.
  const Attributes* arguments = nullptr;
  /// The label of the node of the main graph that this lies in.
  std::string home = {};
  int branch = 0;
  int depth = 0;
};

/// A tensor that is yet to be read, as an attribute of a node or else as an initializer.
struct StoredTensor {
  std::variant<const onnx::TensorProto*, const onnx::SparseTensorProto*> proto;
  std::string name;
  std::optional<std::size_t> node = {};
};

class GraphReader {
 public:
  explicit GraphReader(const onnx::ModelProto& proto) : functions_(proto) {
    const onnx::GraphProto& graph = proto.graph();
    for (const onnx::ValueInfoProto& input : graph.input()) taken_.insert(input.name());
    for_each_definition(graph, [&](const std::string& name) { taken_.insert(name); });
    model_.opset = opset_in(proto.opset_import(), 0);
    add_graph(graph, {model_.opset});
    for (const onnx::ValueInfoProto& output : graph.output()) model_.outputs.push_back(output.name());
  }

  Model finish(const DataFolder& folder) && {
    check_operators(model_);
    TensorReader reader(folder);
    for (const StoredTensor& tensor : tensors_)
      std::visit([&](const auto* proto) { reader.announce(*proto, subject_of(tensor)); }, tensor.proto);
    for (const StoredTensor& tensor : tensors_) {
      TensorData data = std::visit([&](const auto* proto) { return reader.read(*proto, subject_of(tensor)); },
                                   tensor.proto);
      if (tensor.node) {
        model_.nodes[*tensor.node].attributes[tensor.name] = std::move(data);
      } else if (!model_.initializers.emplace(tensor.name, std::move(data)).second) {
        fail("two initializers have the same name, {}", quote_name(tensor.name));
      }
    }
    model_.data_files = reader.files();
    return std::move(model_);
  }

 private:
  template <class Visit>
  static void for_each_definition(const onnx::GraphProto& graph, const Visit& visit) {
    for (const auto& tensor : graph.initializer()) visit(tensor.name());
    for (const auto& tensor : graph.sparse_initializer()) visit(tensor.values().name());
    for (const onnx::NodeProto& node : graph.node()) std::ranges::for_each(node.output(), visit);
  }

  std::string subject_of(const StoredTensor& tensor) const {
    return tensor.node ? "the value of " + model_.nodes[*tensor.node].label
                       : "initializer " + quote_name(tensor.name);
  }

  /// Gives a name of the scope one that nothing else in the model has.
  void declare(Scope& scope, const std::string& name) {
    if (name.empty() || scope.names.contains(name)) return;
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = fmt::format("{}#{}", name, ++renamings_);
    scope.names.emplace(name, std::move(unique));
  }

  static Scope scope_inside(const ModelNode& node, const Scope& around) {
    if (around.depth == max_nesting)
      fail("{} nests functions and branches deeper than the limit of {}", around.home, max_nesting);
    return {.opset = around.opset,
            .arguments = around.arguments,
            .home = around.depth == 0 ? node.label : around.home,
            .branch = around.branch,
            .depth = around.depth + 1};
  }

  /// Calls multiply what a file holds, so their bodies count each time.
  void count_copy(std::size_t entries, std::size_t bytes) {
    copied_entries_ += static_cast<std::int64_t>(entries);
    copied_bytes_ += static_cast<std::int64_t>(bytes);
    if (copied_entries_ > max_entries || copied_bytes_ > max_function_bytes)
      fail("the calls of its functions pass the limit of {} entries or 256 MiB", max_entries);
  }

  void add_graph(const onnx::GraphProto& graph, const Scope& scope) {
    for (const auto& tensor : graph.initializer())
      tensors_.push_back({&tensor, scope.resolve(tensor.name())});
    for (const auto& tensor : graph.sparse_initializer())
      tensors_.push_back({&tensor, scope.resolve(tensor.values().name())});
    for (int i = 0; i < graph.node_size(); ++i) add_node(graph.node(i), i, scope);
  }

  void add_node(const onnx::NodeProto& proto, int position, const Scope& scope) {
    if (++node_count_ > max_nodes)
      fail("with its functions it has more than the limit of {} nodes", max_nodes);
    ModelNode node{
        .op = is_own_domain(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
        .opset = scope.opset,
        .branch = scope.branch};
    const std::string op = quote_name(node.op);
    node.label =
        fmt::format("node {}{} ({}){}", position, proto.name().empty() ? "" : " " + quote_name(proto.name()),
                    op == '"' + node.op + '"' ? node.op : op, scope.depth > 0 ? " in " + scope.home : "");
    if (scope.arguments) count_copy(proto.attribute_size(), proto.ByteSizeLong());
    for (const std::string& name : proto.input()) node.inputs.push_back(used_name(name, scope));
    for (const std::string& name : proto.output()) node.outputs.push_back(used_name(name, scope));
    const Attributes attributes = attributes_of(proto, node, scope);
    if (const LocalFunction* function = functions_.find(proto))
      return add_call(*function, node, attributes, scope);
    if (node.op == "If") return add_choice(std::move(node), attributes, scope);
    for (const auto& [name, attribute] : attributes) {
      node.attributes.emplace(name, read_attribute(*attribute));
      if (attribute->type() == AttributeProto::TENSOR)
        tensors_.push_back({&attribute->t(), std::string(name), model_.nodes.size()});
      if (attribute->type() == AttributeProto::SPARSE_TENSOR)
        tensors_.push_back({&attribute->sparse_tensor(), std::string(name), model_.nodes.size()});
    }
    model_.nodes.push_back(std::move(node));
  }

  const std::string& used_name(const std::string& name, const Scope& scope) {
    const std::string& resolved = scope.resolve(name);
    if (scope.arguments) count_copy(1, resolved.size());
    return resolved;
  }

  /// In a function, an attribute may stand for one of the call's, and is left out if the call has none.
  Attributes attributes_of(const onnx::NodeProto& proto, const ModelNode& node, const Scope& scope) {
    Attributes attributes;
    for (const AttributeProto& written : proto.attribute()) {
      const AttributeProto* value = &written;
      if (scope.arguments && !written.ref_attr_name().empty()) {
        if (!scope.arguments->contains(written.ref_attr_name())) continue;
        value = scope.arguments->at(written.ref_attr_name());
        count_copy(0, value->ByteSizeLong());
      }
      if (!attributes.emplace(written.name(), value).second)
        fail("{} has the attribute {} twice", node.label, quote_name(written.name()));
    }
    return attributes;
  }

  void add_call(const LocalFunction& function, const ModelNode& call, Attributes arguments,
                const Scope& around) {
    const onnx::FunctionProto& body = *function.proto;
    if (std::ssize(call.inputs) > body.input_size() || std::ssize(call.outputs) > body.output_size())
      fail("{} has more operands or results than its function", call.label);
    count_copy(body.input_size() + body.opset_import_size() + function.defaults.size(), 0);
    for (const AttributeProto& fallback : function.defaults) arguments.emplace(fallback.name(), &fallback);
    Scope scope = scope_inside(call, around);
    scope.opset = opset_in(body.opset_import(), model_.opset);
    scope.arguments = &arguments;
    for (int i = 0; i < body.input_size(); ++i)
      scope.names.emplace(body.input(i), i < std::ssize(call.inputs) ? call.inputs[i] : "");
    for (const onnx::NodeProto& node : body.node()) {
      for (const std::string& name : node.output()) declare(scope, name);
    }
    for (int i = 0; i < body.node_size(); ++i) add_node(body.node(i), i, scope);
    for (int i = 0; i < std::ssize(call.outputs); ++i) {
      if (call.outputs[i].empty()) continue;
      model_.nodes.push_back({.label = call.label,
                              .op = "Identity",
                              .opset = last_opset,
                              .inputs = {used_name(body.output(i), scope)},
                              .outputs = {call.outputs[i]},
                              .branch = call.branch});
    }
  }

  void add_choice(ModelNode node, const Attributes& attributes, const Scope& around) {
    if (node.inputs.size() != 1) fail("{} must have one operand", node.label);
    node.then_branch = model_.branch_count;
    model_.branch_count += 2;
    for (int branch = node.then_branch; const std::string_view name : {"then_branch", "else_branch"}) {
      const auto found = attributes.find(name);
      if (found == attributes.end() || found->second->g().output_size() != std::ssize(node.outputs))
        fail("{} needs a {} with as many outputs as it has results", node.label, name);
      const onnx::GraphProto& graph = found->second->g();
      Scope scope = scope_inside(node, around);
      scope.outer = &around;
      scope.branch = branch++;
      for_each_definition(graph, [&](const std::string& defined) { declare(scope, defined); });
      add_graph(graph, scope);
      for (const auto& output : graph.output()) node.inputs.push_back(used_name(output.name(), scope));
    }
    model_.nodes.push_back(std::move(node));
  }

  LocalFunctions functions_;
  Model model_;
  std::vector<StoredTensor> tensors_;
  std::unordered_set<std::string> taken_;
  std::int64_t renamings_ = 0;
  std::int64_t node_count_ = 0;
  std::int64_t copied_entries_ = 0;
  std::int64_t copied_bytes_ = 0;
};

}  // namespace

Model read_graph(const onnx::ModelProto& proto, const DataFolder& folder) {
  return GraphReader(proto).finish(folder);
}

}  // namespace kerf::importer
