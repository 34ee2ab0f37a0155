#include "runtime/testing/valid_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dsl/ops/data_checks.hpp"
#include "runtime/arguments/signature.hpp"
#include "runtime/backends/reference/interpreter.hpp"
#include "runtime/program/profiles.hpp"
#include "support/text.hpp"

namespace kerf::runtime {

namespace {

class DataChecks {
 public:
  DataChecks(const dsl::GraphData& graph, const Args& numbers)
      : graph_(graph),
        numbers_(numbers),
        signature_(graph, make_requests(graph, {}), Device::cpu()),
        checks_(dsl::with_data_checks(graph, dsl::Checking::thorough)) {
    checks_->outputs.clear();
    checks_->updates.clear();
  }

  std::optional<dsl::Finding> run(const std::vector<Tensor>& inputs) const {
    Args args = numbers_;
    for (std::size_t i = 0; i < inputs.size(); ++i) args.emplace_back(graph_.inputs[i].name, inputs[i]);
    Resolved resolved = signature_.resolve_inputs(args);
    resolved.outputs.clear();
    return interpret(*checks_, resolved);
  }

  /// Checks run in the order of their indices.
  const dsl::Node* check_of(const dsl::Finding& finding) const {
    return *std::prev(std::ranges::upper_bound(checks_->checks, finding.message, {}, &dsl::Node::index));
  }

  std::string text(const dsl::Finding& finding) const { return dsl::CheckMessages(*checks_).text(finding); }

 private:
  const dsl::GraphData& graph_;
  const Args& numbers_;
  Signature signature_;
  dsl::GraphRef checks_;
};

/// Narrows these inputs by so many steps, and says whether the last step changed any.
bool narrow_inputs(InputGenerator& generator, const std::vector<int>& chosen, int steps,
                   std::vector<Tensor>& inputs) {
  bool has_changed = false;
  for (const int input : chosen) {
    for (int step = 1; step < steps; ++step) generator.narrow(input);
    has_changed |= generator.narrow(input);
    inputs[input] = generator.generate(input);
  }
  return has_changed;
}

/// Takes the fewest steps that get past this check, and for one suspect alone if that will do: narrowing a
/// limit along with what it limits would leave only zeros.
bool get_past(const dsl::Node& check, const DataChecks& checks, const std::vector<int>& suspects,
              InputGenerator& generator, std::vector<Tensor>& inputs) {
  constexpr std::size_t most_tried_alone = 4;
  std::vector<std::vector<int>> choices;
  if (suspects.size() > 1 && suspects.size() <= most_tried_alone) {
    for (const int suspect : suspects) choices.push_back({suspect});
  }
  choices.push_back(suspects);
  for (int steps = 1, tried = 1; std::exchange(tried, 0) > 0; ++steps) {
    for (const std::vector<int>& chosen : choices) {
      InputGenerator narrower = generator;
      std::vector<Tensor> drawn = inputs;
      if (!narrow_inputs(narrower, chosen, steps, drawn)) continue;
      ++tried;
      const std::optional<dsl::Finding> finding = checks.run(drawn);
      if (!finding || checks.check_of(*finding)->index > check.index)
        return narrow_inputs(generator, chosen, steps, inputs);
    }
  }
  return false;
}

}  // namespace

void redraw_until_valid(const dsl::GraphData& graph, InputGenerator& generator, const Args& numbers,
                        const std::vector<bool>& is_drawn, std::vector<Tensor>& inputs) {
  const DataChecks checks(graph, numbers);
  while (const std::optional<dsl::Finding> finding = checks.run(inputs)) {
    const dsl::Node* check = checks.check_of(*finding);
    std::vector<int> suspects;
    std::vector<std::string> names;
    for (const dsl::Node* node : dsl::reachable_from(check)) {
      if (node->op != dsl::Op::input || !is_drawn[node->index]) continue;
      suspects.push_back(node->index);
      names.push_back(quote(graph.inputs[node->index].name));
    }
    if (get_past(*check, checks, suspects, generator, inputs)) continue;
    const std::string advice =
        fmt::format("; no valid values could be drawn for {}, so give your own", join(names, ", "));
    throw DataError(checks.text(*finding) + (names.empty() ? "" : advice));
  }
}

}  // namespace kerf::runtime
