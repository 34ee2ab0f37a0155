#include <llvm/ADT/StringExtras.h>

#include "dsl/file/graph_file.hpp"
#include "dsl/file/node_json.hpp"
#include "dsl/ops/build.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf {
namespace dsl {
namespace {

void check_limit(bool holds, std::string_view limit) {
  if (!holds) throw FileError(fmt::format("the graph passes a limit of graph files: {}", limit));
}

Json port_to_json(const NamedNode& port) {
  Json::Object json = node_to_json(*port.node);
  json.emplace(json.begin() + 1, "name", port.name);
  return json;
}

}  // namespace

std::string write_graph(const GraphData& original, Places places) {
  // A snapshot numbers its inputs first, then its scalars, and then what else the outputs need.
  const GraphRef graph = snapshot(original);
  check_limit(graph->size() <= max_file_nodes, counted(max_file_nodes, "node"));
  const Calls calls(*graph);
  Json::Array nodes;
  for (const auto* ports : {&graph->inputs, &graph->scalars})
    std::ranges::transform(*ports, std::back_inserter(nodes), port_to_json);
  // Plans name constants by number, so one that is not used keeps its place.
  Json::Array constants(graph->declarations.constants.size(), "");
  for (const Node* node : graph->live_nodes()) {
    if (node->id == std::ssize(nodes)) {
      Json::Object json = node_to_json(*node);
      if (const int call = calls.number_of(*node); call >= 0) json.emplace_back("call", call);
      nodes.emplace_back(std::move(json));
    }
    for (const Dim& size : node->shape)
      check_limit(weight(size) <= max_size_weight, "the symbols in one size");
    if (node->op != Op::constant) continue;
    const Bytes& bytes = *graph->declarations.constants[node->index];
    check_limit(bytes.size() <= max_file_bytes / 2, counted(max_file_bytes, "byte"));
    constants[node->index] = llvm::toHex(
        llvm::StringRef(reinterpret_cast<const char*>(bytes.data()), bytes.size()), /*LowerCase=*/true);
  }
  Json::Object file{{"format", "kerf graph"}, {"version", graph_file_version}};
  file.emplace_back("sizes", Json::array_of(graph->declarations.size_names));
  file.emplace_back("calls", Json::array_of(calls.all(), [&](const OriginRef& call) {
                      Json::Object json{{"op", call->op}};
                      if (places == Places::kept && !call->file.empty())
                        json.insert(json.end(), {{"file", call->file}, {"line", call->line}});
                      return json;
                    }));
  file.emplace_back("nodes", std::move(nodes));
  file.emplace_back("outputs", Json::array_of(graph->outputs, [](const NamedNode& output) {
                      return Json::Object{{"name", output.name}, {"node", output.node->id}};
                    }));
  if (!graph->updates.empty()) {
    file.emplace_back("updates", Json::array_of(graph->updates, [&](const Update& update) {
                        return Json::Object{{"input", graph->inputs[update.input].name},
                                            {"node", update.next->id}};
                      }));
  }
  file.emplace_back("lists",
                    Json::Object(graph->declarations.lists.begin(), graph->declarations.lists.end()));
  file.emplace_back("constants", std::move(constants));
  const Json json(std::move(file));
  check_limit(json.is_within_limits(), "the nesting of a size, or the number of values");
  std::string text = json.dump(2);
  check_limit(text.size() <= max_file_bytes, counted(max_file_bytes, "byte"));
  return text;
}

}  // namespace dsl

void Graph::save(const std::filesystem::path& path) const { save_file(path, dsl::write_graph(*data_)); }

}  // namespace kerf
