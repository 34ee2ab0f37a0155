#include "importer/translate.hpp"

#include <algorithm>

#include "importer/inputs.hpp"
#include "importer/shapes.hpp"
#include "importer/site.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

class Translator {
 public:
  Translator(const Model& model, const OnnxOptions& options)
      : model_(model),
        needs_(find_needs(model)),
        names_(model),
        folder_(ValueAccess::graph(graph_)),
        values_(declare_inputs(model, needs_, options, graph_, names_)) {}

  Graph run() {
    for (const ModelNode& node : model_.nodes) {
      if (std::ranges::any_of(node.outputs, [&](const std::string& name) { return needs_.contains(name); }))
        add(node);
    }
    std::unordered_set<std::string_view> given;
    for (const std::string& name : model_.outputs) {
      if (!given.insert(name).second) continue;
      const bool is_input = ValueAccess::graph(graph_)->taken_names.contains(name);
      graph_.output(is_input ? names_.fresh(name) : name, value_named(name));
    }
    return graph_;
  }

 private:
  /// An initializer is copied into the graph only if something reads it.
  const Value& value_named(const std::string& name) {
    if (!values_.contains(name)) values_.emplace(name, constant_of(graph_, model_.initializers.at(name)));
    return values_.at(name);
  }

  void add(const ModelNode& node) {
    // Errors name the node, and so do the conditions that are checked at each run.
    const Call call(node.label, no_place);
    try {
      std::vector<std::optional<Value>> operands;
      operands.reserve(node.inputs.size());
      for (const std::string& name : node.inputs)
        operands.push_back(name.empty() ? std::nullopt : std::optional(value_named(name)));
      const Operator& form = *find_operator(node.op, model_.opset);
      const Values results = form.build(Site(node, form, std::move(operands), model_.opset, graph_, folder_));
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        checked(results[i].shape());
        if (needs_.contains(node.outputs[i])) values_.emplace(node.outputs[i], settled(results[i]));
      }
    } catch (const GraphError& error) {
      // The algebra of sizes does not know who calls it.
      if (!std::string_view(error.what()).starts_with(node.label)) fail("{}", error.what());
      throw;
    }
  }

  /// `x` as a node of the graph. One integer that folds is left to the host, and needs no kernel.
  Value settled(Value x) {
    const Shape shape = x.shape();
    if (is_integer(x.dtype()) && std::ranges::count(shape, Dim(1)) == std::ssize(shape)) {
      if (const Folded folded = folder_.fold_if_cheap(x); folded.obstacle.empty()) {
        const Dim& size = folded.elements[0].value;
        x = broadcast_to(cast(size.constant() ? Value(*size.constant()) : as_value(size), x.dtype()), shape);
      }
    }
    const GraphRef& graph = ValueAccess::graph(graph_);
    return value_of(graph, adopt(graph, x));
  }

  const Model& model_;
  Needs needs_;
  Graph graph_;
  Names names_;
  Folder folder_;
  NamedValues values_;
};

}  // namespace

Graph translate(const Model& model, const OnnxOptions& options) { return Translator(model, options).run(); }

}  // namespace kerf::importer
