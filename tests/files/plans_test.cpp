// Plans as text, in bundles and in the cache.
#include "fuzz/random_graph.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "runtime/bundle/plan_json.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/cache/plan_cache.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "support/files.hpp"

namespace kerf::test {
namespace {
using namespace runtime;

std::string text_of(const Plans& plans, const dsl::GraphData& graph) {
  return plans_to_json(plans, graph).dump();
}

TEST_CASE("the plans of random graphs come back unchanged, in every schedule that tuning tries") {
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const RandomGraph random(seed);
    const dsl::GraphRef graph = freeze(random.trial.graph);
    std::vector<codegen::Request> requests = make_requests(*graph, random.trial.options);
    for (codegen::Request& request : requests) request.variation = seed % codegen::Request::variations;
    const std::string text = text_of(make_plans(*graph, requests), *graph);
    CHECK(text_of(plans_from_json(Json::parse(text), *graph), *graph) == text);
  }
}

TEST_CASE("a large graph's plans come from the cache, if all that decides them is the same") {
  const ScratchFolder folder;
  Options options{.cache_dir = folder.path()};
  const auto plans_for = [&](int factor, int variation = 0) {
    Graph graph;
    graph.output("y", cat(graph.input_list("x", 70, f32, {graph.dim("n"), 4}), 1) * factor);
    const dsl::GraphRef frozen = freeze(graph);
    std::vector<codegen::Request> requests = make_requests(*frozen, options);
    requests[0].variation = variation;
    return text_of(cached_plans(*frozen, requests, options), *frozen);
  };
  const std::string planned = plans_for(2);
  REQUIRE(Cache(options).list().size() == 1);
  const std::filesystem::path entry = Cache(options).list()[0].file;

  std::string marked = planned;
  marked.insert(marked.find(R"("boundary": ")") + 13, "a mark");
  publish_file(entry, encode_entry(entry.stem().native(), marked));
  CHECK(plans_for(2) == marked);
  CHECK(plans_for(3).find("a mark") == std::string::npos);
  CHECK(plans_for(2, 1).find("a mark") == std::string::npos);
  options.profiles = {{{"n", 1, 2, 3}}};
  CHECK(plans_for(2).find("a mark") == std::string::npos);

  options.profiles.clear();
  publish_file(entry, encode_entry(entry.stem().native(), "[{}]"));
  CHECK(plans_for(2) == planned);
}

}  // namespace
}  // namespace kerf::test
