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
      : model_(model), needs_(find_needs(model)), names_(model), branches_(model.branch_count) {
    for (const auto& [name, value] : declare_inputs(model, needs_, options, shared_.graph, names_))
      items_.emplace(name, value);
    for (const ModelNode& node : model.nodes) {
      if (std::ranges::any_of(node.outputs, [&](const std::string& name) { return needs_.contains(name); }))
        branches_[node.branch].push_back(&node);
    }
    add_branch(0);
    add_outputs();
  }

  const Translation& result() const { return shared_; }

 private:
  /// An initializer is copied into the graph only if something reads it.
  const Item& item_named(const std::string& name) {
    if (const auto built = items_.find(name); built != items_.end()) return built->second;
    const auto initializer = model_.initializers.find(name);
    if (initializer == model_.initializers.end()) fail("{} is read outside its branch", quote_name(name));
    return items_.emplace(name, constant_of(shared_.graph, initializer->second)).first->second;
  }

  /// Errors name the node, and so do the conditions that are checked at each run.
  template <class Work>
  static auto within(const ModelNode& node, const Work& work) {
    const Call call(node.label, no_place);
    try {
      return work();
    } catch (const GraphError& error) {
      // The algebra of sizes does not know who calls it.
      if (!std::string_view(error.what()).starts_with(node.label)) fail("{}", error.what());
      throw;
    }
  }

  Site site_of(const ModelNode& node, std::size_t operand_count) {
    if (const std::string faults = faults_of(node); !faults.empty()) fail("{}", faults);
    std::vector<const Item*> operands;
    for (const std::string& name : std::span(node.inputs).first(operand_count))
      operands.push_back(name.empty() ? nullptr : &item_named(name));
    return {node, *find_operator(node.op, node.opset), std::move(operands), shared_};
  }

  void add_branch(int branch) {
    for (const ModelNode* node : branches_[branch]) {
      if (node->op == "If") {
        add_choice(*node);
      } else {
        within(*node, [&] { add(*node); });
      }
    }
  }

  /// Only the branch that is taken is built.
  void add_choice(const ModelNode& node) {
    const int side = within(node, [&] {
      return shared_.assumptions.settle(site_of(node, 1).single("condition", 0), "condition") != 0 ? 0 : 1;
    });
    add_branch(node.then_branch + side);
    const std::size_t count = node.outputs.size();
    for (std::size_t i = 0; i < count; ++i)
      define(node.outputs[i], item_named(node.inputs[1 + side * count + i]));
  }

  void add(const ModelNode& node) {
    const Site site = site_of(node, node.inputs.size());
    if (node.op == "Identity") return define(node.outputs[0], item_named(node.inputs[0]));
    const Values results = site.form().build(site);
    if (site.form().gives_sequence) return define(node.outputs[0], results);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      checked(results[i].shape());
      if (needs_.contains(node.outputs[i])) define(node.outputs[i], settled(results[i]));
    }
  }

  void define(std::string_view name, const Item& item) {
    if (const auto* sequence = std::get_if<Values>(&item)) sequence_entries_ += std::ssize(*sequence);
    if (sequence_entries_ > max_entries)
      fail("the sequences pass the limit of {} entries in all", max_entries);
    items_.emplace(name, item);
  }

  /// `x` as a node of the graph. One integer that folds is left to the host, and needs no kernel.
  Value settled(Value x) {
    const Shape shape = x.shape();
    if (is_integer(x.dtype()) && std::ranges::count(shape, Dim(1)) == std::ssize(shape)) {
      if (const Folded folded = shared_.folder.fold_if_cheap(x); folded.obstacle.empty()) {
        const Dim& size = folded.elements[0].value;
        x = broadcast_to(cast(size.constant() ? Value(*size.constant()) : as_value(size), x.dtype()), shape);
      }
    }
    const GraphRef& graph = ValueAccess::graph(shared_.graph);
    return value_of(graph, adopt(graph, x));
  }

  void add_outputs() {
    Graph& graph = shared_.graph;
    // Conditions hold for the whole run, so one output carries them.
    const auto guarded = [&](const Value& x) { return std::exchange(shared_.assumptions, {}).guard(x); };
    std::unordered_set<std::string_view> given;
    for (const std::string& name : model_.outputs) {
      if (!given.insert(name).second) continue;
      const std::string free_name =
          ValueAccess::graph(graph)->taken_names.contains(name) ? names_.fresh(name) : name;
      Item item = item_named(name);
      if (auto* sequence = std::get_if<Values>(&item)) {
        std::ranges::transform(*sequence, sequence->begin(), guarded);
        graph.output_list(free_name, *sequence);
      } else {
        graph.output(free_name, guarded(std::get<Value>(item)));
      }
    }
  }

  const Model& model_;
  Needs needs_;
  Names names_;
  /// The nodes that the outputs need, in order, for each branch.
  std::vector<std::vector<const ModelNode*>> branches_;
  Translation shared_;
  std::unordered_map<std::string_view, Item> items_;
  std::int64_t sequence_entries_ = 0;
};

}  // namespace

Graph translate(const Model& model, const OnnxOptions& options) {
  const Translator translator(model, options);
  const auto warning = translator.result().slow_products.warning();
  if (warning && options.warn) options.warn(*warning);
  return translator.result().graph;
}

}  // namespace kerf::importer
