#include "runtime/cache/plan_cache.hpp"

#include "dsl/file/graph_file.hpp"
#include "runtime/bundle/bundle_file.hpp"
#include "runtime/bundle/plan_json.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/cache/planner_hash.hpp"
#include "support/files.hpp"

namespace kerf::runtime {
namespace {

/// Fewer nodes are planned in a few milliseconds, and more constants take longer than that to hash.
constexpr std::size_t least_nodes = 64;
constexpr std::size_t most_constant_bytes = 256 << 10;

/// Nothing if these plans are not to be cached.
std::optional<std::string> key_of(const dsl::GraphData& graph, const std::vector<codegen::Request>& requests,
                                  const Options& options) {
  std::size_t constant_bytes = 0;
  for (const auto& constant : graph.declarations.constants) constant_bytes += constant->size();
  if (graph.size() < least_nodes || constant_bytes > most_constant_bytes) return std::nullopt;
  std::string input = planner_hash();
  for (const codegen::Request& request : requests)
    input += std::to_string(request.variation) + " " + std::to_string(request.target->first_arch) + " ";
  try {
    return sha256(input + kept_options(options) + dsl::write_graph(graph, dsl::Places::left_out));
  } catch (const FileError&) {
    return std::nullopt;  // The graph passes the limits of a file.
  }
}

std::optional<Plans> read_plans(const Cache& cache, const std::string& key, const dsl::GraphData& graph) {
  const auto text = read_entry(cache, key);
  try {
    return text ? std::optional(plans_from_json(Json::parse(*text), graph)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Plans cached_plans(const dsl::GraphData& graph, const std::vector<codegen::Request>& requests,
                   const Options& options) {
  const auto key = key_of(graph, requests, options);
  if (!key) return make_plans(graph, requests);
  const Cache cache(options);
  if (auto plans = read_plans(cache, *key, graph)) return *std::move(plans);
  Plans plans = make_plans(graph, requests);
  write_entry(cache, *key, plans_to_json(plans, graph).dump());
  return plans;
}

}  // namespace kerf::runtime
