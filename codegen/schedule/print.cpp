#include "codegen/schedule/print.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/emit/printer.hpp"
#include "codegen/families/family.hpp"
#include "codegen/schedule/cost.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
namespace {

std::string listed(const std::vector<Dim>& dims) {
  std::vector<std::string> words;
  words.reserve(dims.size());
  for (const Dim& dim : dims) words.push_back(to_string(dim));
  return join(words, ", ");
}

std::string extents_text(const Extents& extents) {
  return fmt::format("[{}]", listed({extents.rows, extents.length, extents.channels}));
}

std::string guard_text(const Guard& guard) { return guard.empty() ? "" : " if 0 <= " + listed(guard); }

/// Prints each expression once, before its first use.
class ExprLines {
 public:
  ExprLines(const Context& context, std::string& text) : context_(context), text_(text) {}

  std::string names(const Exprs& roots) {
    for (const Expr* x : post_order(roots)) {
      if (numbers_.emplace(x, numbers_.size()).second)
        text_ += fmt::format("  {} {} = {}{}\n", to_string(x->dtype), list({x}), formula(*x),
                             guard_text(x->guard));
    }
    return list(roots);
  }

  void add(const Store& store) {
    names(roots_of(context_.pool, store));
    const std::string target =
        fmt::format("{}[{}]", context_.memory[store.buffer].name, listed(store.indices));
    text_ += fmt::format("  {} {}{}\n", store.mode == StoreMode::report ? "report" : "store " + target + " =",
                         list({store.value}), guard_text(store.guard));
  }

 private:
  std::string list(const Exprs& exprs) const {
    std::vector<std::string> words;
    words.reserve(exprs.size());
    for (const Expr* x : exprs) words.push_back(fmt::format("v{}", numbers_.at(x)));
    return join(words, ", ");
  }

  std::string formula(const Expr& x) const {
    switch (x.kind) {
      case ExprKind::literal: return literal_text(dsl::Scalar::of_integer(x.number), x.dtype);
      case ExprKind::scalar: return context_.graph.scalars[x.number].name;
      case ExprKind::index: return listed(x.dims);
      case ExprKind::test: return "0 <= " + listed(x.dims);
      case ExprKind::function:
        return fmt::format("{}{}({})", x.number == 1 ? "quick " : "", info(x.function).name,
                           list(x.operands));
      case ExprKind::read: {
        std::vector<std::string> sources;
        sources.reserve(x.sources.size());
        for (const Source& source : x.sources)
          sources.push_back(fmt::format("{}[{}]",
                                        context_.memory[context_.memory.buffer_of(source.node)].name,
                                        listed(source.indices)));
        return join(sources, " or ") + (x.inputs.empty() ? "" : ", found by " + list(x.inputs));
      }
      case ExprKind::search: return fmt::format("search %{} for {}", x.node->id, list(x.operands));
      case ExprKind::finding: return fmt::format("finding({})", list(x.operands));
      default: return fmt::format("own %{}[{}]", x.node->id, listed(x.dims));
    }
  }

  const Context& context_;
  std::string& text_;
  std::unordered_map<const Expr*, std::size_t> numbers_;
};

std::string job_text(const Job& job) {
  if (const auto* band = std::get_if<Band>(&job))
    return fmt::format("map of {} rows in {}", to_string(band->rows),
                       counted(band->stripes.size(), "stripe"));
  const auto* scheduled = std::get_if<ScheduledGroup>(&job);
  if (!scheduled)
    return std::holds_alternative<GiantWalks>(job) ? "giant segments"
           : std::holds_alternative<Summary>(job)  ? "summary"
                                                   : "step of a sort";
  const Layout& layout = scheduled->layout;
  return fmt::format("{} group {}: teams of {} by {} threads, each with {} runs of {} by {} elements",
                     scheduled->group->family->name, extents_text(scheduled->group->extents),
                     layout.team * layout.cluster, layout.channel_lanes, layout.runs, layout.elements,
                     layout.channels);
}

}  // namespace

std::string to_string(const Context& context, const Fusion& fusion) {
  std::string text;
  for (const Group& group : fusion.groups) {
    if (group.stores.empty()) continue;
    text += fmt::format("level {}: {} group {} over {}\n", group.level, group.family->name,
                        extents_text(group.extents), info(group.form).name);
    ExprLines lines(context, text);
    for (const Stage& stage : group.stages) {
      const std::string operands = lines.names(stage.operands);
      text += fmt::format("  %{} = {}({}), phase {}\n", stage.node->id, describe(*stage.node), operands,
                          stage.phase);
    }
    for (const GroupStore& placed : group.stores) lines.add(placed.store);
  }
  for (const MapPiece& placed : fusion.pieces) {
    text += fmt::format("level {}: piece [{}]\n", placed.level, listed(placed.piece.extents));
    ExprLines lines(context, text);
    for (const Store& store : placed.piece.stores) lines.add(store);
  }
  return text;
}

std::string to_string(const Context& context, const std::vector<PlannedLaunch>& launches) {
  std::string text;
  for (const PlannedLaunch& launch : launches) {
    text += fmt::format("launch of blocks of {} threads, about {:.1f} us\n", launch.threads,
                        1e6 * seconds_of(context, {launch}));
    for (const Job& job : launch.jobs) text += fmt::format("  {}\n", job_text(job));
  }
  return text;
}

}  // namespace kerf::codegen
