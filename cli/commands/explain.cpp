// kerf explain: the plan in words, and as a drawing. It compiles nothing.
#include "cli/commands/commands.hpp"
#include "cli/flags/profiles.hpp"
#include "cli/io/console.hpp"
#include "cli/io/destinations.hpp"
#include "cli/report/dot.hpp"
#include "codegen/planner.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

void list_ports(std::string_view role, const std::vector<dsl::NamedNode>& ports) {
  for (const auto& [name, node] : ports)
    say("{} {}: {} {}", role, quote(name), to_string(node->dtype), to_string(node->shape));
}

}  // namespace

void explain_command(const CommandLine& line) {
  const Model model = open_model(only_model_path(line), line);
  check_destinations(line, model);
  const NamedSizes given = given_sizes(model, line);
  if (model.bundle && (has_profile_flags(line) || line.has("shapes")))
    note("shapes change nothing: a bundle is already built");
  const Options options =
      model.bundle ? model.bundle->options() : Options{.profiles = make_profiles(model, line, given)};
  const dsl::GraphRef graph = runtime::freeze(model.graph);
  const std::vector<codegen::Request> requests = runtime::make_requests(*graph, options);
  const runtime::Plans plans = runtime::make_plans(*graph, requests);

  for (const codegen::Request& request : line.has("passes") ? requests : std::vector<codegen::Request>()) {
    codegen::PassLog log;
    codegen::make_plan(*graph, request, &log);
    fmt::print("{}", log.text());
  }
  list_ports("input", graph->inputs);
  list_ports("scalar", graph->scalars);
  list_ports("output", graph->outputs);
  for (const dsl::Update& update : graph->updates) list_ports("updates", {graph->inputs[update.input]});
  if (model.bundle) {
    say("built for {}{}", join(model.bundle->archs(), ", "), options.fast_math ? ", with fast math" : "");
    fmt::print("{}", model.bundle->explain({.source = line.has("source")}));
  } else {
    fmt::print("{}", runtime::explain(*graph, requests, plans, line.has("source")));
  }
  if (const auto path = line.text("dot")) write_in_place(*path, to_dot(plans));
}

}  // namespace kerf::cli
