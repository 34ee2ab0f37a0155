#include "codegen/emit/stages.hpp"

#include <algorithm>

#include "codegen/passes/pull.hpp"
#include "dsl/check.hpp"
#include "dsl/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

std::string subscripted(const std::string& name, int channels, std::string_view index) {
  return channels > 1 ? fmt::format("{}[{}]", name, index) : name;
}

std::string describe_batch(const Batch& batch) {
  std::vector<std::string> names;
  names.reserve(batch.stages.size());
  for (const Stage* stage : batch.stages) names.push_back(describe(*stage->node));
  return join(names, " with ");
}

}  // namespace

StageEmitter::StageEmitter(Arguments& kernel, const ScheduledGroup& scheduled)
    : arguments(kernel),
      context(kernel.context),
      group(*scheduled.group),
      layout(scheduled.layout),
      batches(make_batches(group)),
      body(kernel, code) {}

Loops StageEmitter::loops_for(const Extents& extents) const {
  return {layout.runs, layout.elements, channels_held(group, layout, extents.channels)};
}

std::vector<StageEmitter::Member> StageEmitter::members_of(const Batch& batch) const {
  std::vector<Member> members;
  for (const Stage* stage : batch.stages) {
    for (int part = 0; part < stage->node->collective.arity; ++part) {
      members.push_back(
          {stage, part, fmt::format("v{}", members.size()), loops_for(stage->extents).channels});
    }
  }
  return members;
}

std::string StageEmitter::held_text(const Node* part) const {
  for (std::size_t number = 0; number < batches.size(); ++number) {
    for (const Member& member : members_of(batches[number])) {
      if (member.stage->node != part->operands[0] || member.part != part->number) continue;
      const std::string state = batches[number].kind != BatchKind::scan
                                    ? fmt::format("total{}", number)
                                    : fmt::format("items{}{}", number, loops_for(group.extents).subscript());
      return subscripted(state + "." + member.name, member.channels, "{}");
    }
  }
  internal_error("a group does not hold a part that it reads");
}

Binder StageEmitter::binder(const Placement& placement) {
  return {arguments, placement, [this, loops = placement.loops](Expr x) {
            if (x.kind != ExprKind::held || x.node->op != Op::part) return provide(std::move(x), loops);
            const std::string text = held_text(x.node);
            return Expr{.kind = ExprKind::code,
                        .dtype = x.dtype,
                        .number = text.starts_with("total") ? 0 : run_loop | element_loop,
                        .dims = {group.is_wide() ? loops.channel() : x.dims[0]},
                        .text = text};
          }};
}

/// One need for each stage, with a root for each part.
std::vector<Need> StageEmitter::bind_operands(const Batch& batch) {
  std::vector<Need> needs;
  for (const Stage* stage : batch.stages) {
    Binder bind = binder(place(stage->extents));
    const Expr* exists =
        Binder(arguments, {.loops = {}, .bounds = padding_bounds(batch, stage->extents)}).exists();
    Need& need = needs.emplace_back(Need{{}, loops_for(stage->extents)});
    for (std::size_t part = 0; part < stage->operands.size(); ++part) {
      const Expr* operand = bind(stage->operands[part]);
      need.roots.push_back(
          exists
              ? context.pool.choose(exists, operand, pull_monoid(context.pool, stage->node->identity()[part]))
              : operand);
    }
  }
  return needs;
}

void StageEmitter::emit_monoid(const Batch& batch, int number) {
  const std::vector<Member> members = members_of(batch);
  {
    const auto state = types.open(fmt::format("struct State{}", number), "};");
    for (const Member& member : members) {
      const DType type = state_type(member.stage->node->values()[member.part]->dtype);
      types.line("{} {};", type_name(type),
                 subscripted(member.name, member.channels, std::to_string(member.channels)));
    }
  }
  shared_members.push_back(fmt::format("Exchange<Threads, State{0}> exchange{0};", number));

  const auto assign = [&](const std::string& target, bool combines) {
    for (const Stage* stage : batch.stages) {
      std::vector<Member> own = members;
      std::erase_if(own, [&](const Member& member) { return member.stage != stage; });
      Exprs parameters;
      for (const char* side : {"a.", "b."}) {
        for (const Member& member : own) {
          parameters.push_back(
              context.pool.intern({.kind = ExprKind::code,
                                   .dtype = compute_type(stage->node->values()[member.part]->dtype),
                                   .text = subscripted(side + member.name, member.channels, "c")}));
        }
      }
      const auto channels = code.open_loop("c", own[0].channels);
      Printer print(arguments, code);
      for (const Member& member : own) {
        const Node* node = (combines ? stage->node->combined() : stage->node->identity())[member.part];
        code.line("{}.{} = {};", target, subscripted(member.name, member.channels, "c"),
                  print.value(pull_monoid(context.pool, node, parameters)));
      }
    }
  };
  code.line("State{0} identity{0} = {{}};", number);
  assign(fmt::format("identity{}", number), false);
  const auto function =
      code.open(fmt::format("const auto combine{0} = [&](State{0} a, State{0} b)", number), "};");
  code.line("State{} both = {{}};", number);
  assign("both", true);
  code.add("return both;");
}

void StageEmitter::emit_items(const Batch& batch, int number, const std::vector<Need>& operands) {
  body.fetch(operands);
  code.line("State{0} items{0}[{1}][{2}] = {{}};", number, layout.runs, layout.elements);
  const auto runs = code.open_loop("r", layout.runs);
  const auto elements = code.open_loop("e", layout.elements);
  assign_item(body, batch, fmt::format("items{}{}", number, loops_for(group.extents).subscript()), operands);
}

void StageEmitter::assign_item(Body& loaded, const Batch& batch, const std::string& item,
                               const std::vector<Need>& operands) {
  const std::vector<Member> members = members_of(batch);
  auto member = members.begin();
  for (const auto& [roots, loops] : operands) {
    const auto channels = code.open_loop("c", loops.channels);
    Printer print = loaded.printer();
    for (const Expr* root : roots) {
      code.line("{}.{} = {};", item, subscripted((member++)->name, loops.channels, "c"), print.value(root));
    }
  }
}

void StageEmitter::call_collective(const Batch& batch, int number, const std::string& heads,
                                   const std::string& carry, bool regroups) {
  const std::string monoid = fmt::format("identity{0}, combine{0}, shared.exchange{0}, {1}", number, carry);
  if (batch.kind == BatchKind::total) {
    const bool commutes = std::ranges::all_of(
        batch.stages, [](const Stage* stage) { return dsl::commutes(stage->node->collective.kind); });
    code.line("const State{0} total{0} = reduce_team<Threads, /*Commutes*/ {1}>(items{0}, {2});", number,
              commutes, monoid);
  } else {
    code.line("scan_{}<Threads, /*Reverse*/ {}, /*Exclusive*/ {}, /*Ragged*/ {}>(",
              regroups ? "regrouped" : "team", batch.mode().reverse, batch.mode().exclusive, !heads.empty());
    code.line("    items{}, {}, {}{});", number, heads.empty() ? "0" : heads, monoid,
              regroups ? ", shared.staging" : "");
  }
}

Routine StageEmitter::emit() {
  types.line("using Threads = Team<{}, {}, {}>;", layout.threads, layout.team, layout.channel_lanes);
  Dim blocks = 0;
  {
    const auto function = code.open(routine_head);
    blocks = begin();
    std::vector<std::vector<Need>> operands;
    std::vector<Need> all = early_needs();
    for (const Batch& batch : batches) {
      operands.push_back(bind_operands(batch));
      all.insert(all.end(), operands.back().begin(), operands.back().end());
    }
    const std::vector<Need> of_stages = all;
    std::vector<BoundStore> stores;
    for (const GroupStore& placed : group.stores) {
      if (!placed.per_total_of)
        all.push_back(body.need_of(stores.emplace_back(binder(place(placed.extents))(placed.store))));
    }
    // What comes from far is asked for at once. What many rows share is near, and would only hold registers.
    const Dim positions = group.extents.rows * group.extents.length;
    body.fetch(loads_for_stores_late(group) ? of_stages : all, [&](const Expr* x) {
      return !layout.streams && !x->is_late &&
             arguments.addressing.is_stream(x->sources[0].buffer, positions);
    });
    after_first_loads(all);

    for (int number = 0; number < std::ssize(batches); ++number) {
      code.add("");
      code.line("// {}", describe_batch(batches[number]));
      emit_monoid(batches[number], number);
      combine(batches[number], number, operands[number]);
    }
    code.add("");
    body.store(stores);
    store_totals();
  }
  {
    const auto shared = types.open("struct Shared", "};");
    for (const std::string& member : shared_members) types.add(member);
  }
  return {types.text() + code.text(), blocks, headers(), summary()};
}

GroupSummary StageEmitter::summary() const {
  std::vector<std::string> names;
  names.reserve(batches.size());
  for (const Batch& batch : batches) names.push_back(describe_batch(batch));
  std::string ops = names.empty() ? "segment lookup" : join(names, ", then ");
  if (const std::string pointwise = describe_ops(roots_of(context.pool, group)); !pointwise.empty())
    ops += "; " + pointwise;
  return {group.family == Family::row ? "row" : "tile", ops, describe_layout(), group.stores.size()};
}

}  // namespace kerf::codegen
