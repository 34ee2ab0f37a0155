#include "runtime/testing/valid_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/ops/data_checks.hpp"
#include "runtime/arguments/signature.hpp"
#include "runtime/backends/reference/interpreter.hpp"
#include "runtime/program/profiles.hpp"
#include "support/text.hpp"

namespace kerf::runtime {

void redraw_until_valid(const dsl::GraphData& graph, InputGenerator& generator, const Args& numbers,
                        const std::vector<bool>& is_drawn, std::vector<Tensor>& inputs) {
  const Signature signature(graph, make_requests(graph, {}), Device::cpu());
  const dsl::GraphRef checks = dsl::with_data_checks(graph, dsl::Checking::thorough);
  checks->outputs.clear();
  checks->updates.clear();
  while (true) {
    Args args = numbers;
    for (std::size_t i = 0; i < inputs.size(); ++i) args.emplace_back(graph.inputs[i].name, inputs[i]);
    Resolved run = signature.resolve_inputs(args);
    run.outputs.clear();
    const std::optional<dsl::Finding> finding = interpret(*checks, run);
    if (!finding) return;

    const auto later = std::ranges::upper_bound(checks->checks, finding->message, {}, &dsl::Node::index);
    std::vector<std::string> suspects;
    bool has_changed = false;
    for (const dsl::Node* node : dsl::reachable_from(*std::prev(later))) {
      if (node->op != dsl::Op::input || !is_drawn[node->index]) continue;
      suspects.push_back(quote(graph.inputs[node->index].name));
      if (!generator.narrow(node->index)) continue;
      inputs[node->index] = generator.generate(node->index);
      has_changed = true;
    }
    if (has_changed) continue;
    const std::string advice =
        fmt::format("; no valid values could be drawn for {}, so give your own", join(suspects, ", "));
    throw DataError(dsl::CheckMessages(*checks).text(*finding) + (suspects.empty() ? "" : advice));
  }
}

}  // namespace kerf::runtime
