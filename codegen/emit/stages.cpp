#include "codegen/emit/stages.hpp"

#include <algorithm>

#include "codegen/fuse/pull.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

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
    : arguments_(kernel),
      context_(kernel.context),
      group_(*scheduled.group),
      layout_(scheduled.layout),
      batches_(make_batches(group_)),
      body_(kernel, code_) {}

Loops StageEmitter::loops_for(const Extents& extents) const {
  const Layout own = layout_.along(extents.length);
  return {own.runs, own.elements, channels_held(group_, layout_, extents.channels)};
}

std::vector<StageEmitter::Member> StageEmitter::members_of(const Batch& batch) const {
  std::vector<Member> members;
  for (const Stage* stage : batch.stages) {
    for (int part = 0; part < stage->node->collective.arity; ++part) {
      const std::string name = batch.kind != BatchKind::select ? fmt::format("v{}", members.size())
                               : part == 0                     ? "key"
                                                               : "label";
      members.push_back({stage, part, name, loops_for(stage->extents).channels});
    }
  }
  return members;
}

std::string StageEmitter::held_text(const Node* part) const {
  for (std::size_t number = 0; number < batches_.size(); ++number) {
    for (const Member& member : members_of(batches_[number])) {
      if (member.stage->node != part->operands[0] || member.part != part->index) continue;
      const std::string state =
          batches_[number].kind != BatchKind::scan
              ? fmt::format("total{}", number)
              : fmt::format("items{}{}", number, loops_for(member.stage->extents).subscript());
      return subscripted(state + "." + member.name, member.channels, "{}");
    }
  }
  internal_error("a group does not hold a part that it reads");
}

Binder StageEmitter::binder(const Placement& placement) {
  return {arguments_, placement, [this, loops = placement.loops](Expr x) {
            if (x.kind != ExprKind::held || x.node->op != Op::part) return provide(std::move(x), loops);
            const std::string text = held_text(x.node);
            return Expr{.kind = ExprKind::code,
                        .dtype = x.dtype,
                        .number = text.starts_with("total") ? 0 : run_loop | element_loop,
                        .dims = {group_.is_wide() ? loops.channel() : x.dims[0]},
                        .text = text};
          }};
}

/// One need for each stage, with a root for each part.
std::vector<Need> StageEmitter::bind_operands(const Batch& batch) {
  std::vector<Need> needs;
  for (const Stage* stage : batch.stages) {
    Binder bind = binder(place(stage->extents));
    const Expr* exists =
        Binder(arguments_, {.loops = {}, .bounds = padding_bounds(batch, stage->extents)}).exists();
    Need& need = needs.emplace_back(Need{{}, loops_for(stage->extents)});
    for (std::size_t part = 0; part < stage->operands.size(); ++part) {
      const Expr* operand = bind(stage->operands[part]);
      const auto padding = [&] {
        return batch.kind == BatchKind::select
                   ? context_.pool.literal(highest(operand->dtype), operand->dtype)
                   : pull_monoid(context_.pool, stage->node->identity()[part]);
      };
      need.roots.push_back(exists ? context_.pool.choose(exists, operand, padding()) : operand);
    }
  }
  return needs;
}

void StageEmitter::emit_monoid(const Batch& batch, int number) {
  const std::vector<Member> members = members_of(batch);
  {
    const auto state = types_.open(fmt::format("struct State{}", number), "};");
    for (const Member& member : members) {
      const DType type = state_type(member.stage->node->values()[member.part]->dtype);
      types_.line("{} {};", type_name(type),
                  subscripted(member.name, member.channels, std::to_string(member.channels)));
    }
  }
  shared_members_.push_back(fmt::format("Exchange<Threads, State{0}> exchange{0};", number));

  const auto assign = [&](const std::string& target, bool combines) {
    for (const Stage* stage : batch.stages) {
      std::vector<Member> own = members;
      std::erase_if(own, [&](const Member& member) { return member.stage != stage; });
      Exprs parameters;
      for (const char* side : {"a.", "b."}) {
        for (const Member& member : own) {
          parameters.push_back(
              context_.pool.intern({.kind = ExprKind::code,
                                    .dtype = compute_type(stage->node->values()[member.part]->dtype),
                                    .text = subscripted(side + member.name, member.channels, "c")}));
        }
      }
      const auto channels = code_.open_loop("c", own[0].channels);
      Printer print(arguments_, code_);
      for (const Member& member : own) {
        const Node* node = (combines ? stage->node->combined() : stage->node->identity())[member.part];
        code_.line("{}.{} = {};", target, subscripted(member.name, member.channels, "c"),
                   print.value(pull_monoid(context_.pool, node, parameters)));
      }
    }
  };
  code_.line("State{0} identity{0} = {{}};", number);
  assign(fmt::format("identity{}", number), false);
  const auto function =
      code_.open(fmt::format("const auto combine{0} = [&](State{0} a, State{0} b)", number), "};");
  code_.line("State{} both = {{}};", number);
  assign("both", true);
  code_.add("return both;");
}

void StageEmitter::emit_items(const Batch& batch, int number, const std::vector<Need>& operands) {
  body_.fetch(operands);
  const Loops loops = loops_for(batch.stages[0]->extents);
  code_.line("State{0} items{0}[{1}][{2}] = {{}};", number, loops.runs, loops.elements);
  const auto runs = code_.open_loop("r", loops.runs);
  const auto elements = code_.open_loop("e", loops.elements);
  assign_item(body_, batch, fmt::format("items{}{}", number, loops.subscript()), operands);
}

void StageEmitter::assign_item(Body& loaded, const Batch& batch, const std::string& item,
                               const std::vector<Need>& operands) {
  const std::vector<Member> members = members_of(batch);
  auto member = members.begin();
  for (const auto& [roots, loops] : operands) {
    const auto channels = code_.open_loop("c", loops.channels);
    Printer print = loaded.printer();
    for (const Expr* root : roots) {
      code_.line("{}.{} = {};", item, subscripted((member++)->name, loops.channels, "c"), print.value(root));
    }
  }
}

void StageEmitter::call_collective(const Batch& batch, int number, const std::string& heads,
                                   const std::string& carry, bool regroups) {
  const std::string monoid = fmt::format("identity{0}, combine{0}, shared.exchange{0}, {1}", number, carry);
  if (batch.kind == BatchKind::total) {
    code_.line("const State{0} total{0} = reduce_team<Threads, /*Commutes*/ {1}>(items{0}, {2});", number,
               batch.commutes(), monoid);
  } else {
    code_.line("scan_{}<Threads, /*Reverse*/ {}, /*Exclusive*/ {}, /*Ragged*/ {}>(",
               regroups ? "regrouped" : "team", batch.mode().reverse, batch.mode().exclusive, !heads.empty());
    code_.line("    items{}, {}, {}{});", number, heads.empty() ? "0" : heads, monoid,
               regroups ? ", shared.staging" : "");
  }
}

Routine StageEmitter::emit() {
  types_.line("using Threads = Team<{}, {}, {}>;", layout_.threads, layout_.team, layout_.channel_lanes);
  Dim blocks = 0;
  {
    const auto function = code_.open(routine_head);
    blocks = begin();
    std::vector<std::vector<Need>> operands;
    std::vector<Need> all = early_needs();
    for (const Batch& batch : batches_) {
      operands.push_back(bind_operands(batch));
      all.insert(all.end(), operands.back().begin(), operands.back().end());
    }
    const std::vector<Need> of_stages = all;
    std::vector<BoundStore> stores;
    for (const GroupStore& placed : group_.stores) {
      if (!placed.per_total_of)
        all.push_back(body_.need_of(stores.emplace_back(binder(place(placed.extents))(placed.store))));
    }
    // What comes from far is asked for at once. What many rows share is near, and would only hold registers.
    const Dim positions = group_.extents.rows * group_.extents.length;
    body_.fetch(loads_for_stores_late(group_) ? of_stages : all, [&](const Expr* x) {
      return !layout_.streams && !x->is_late &&
             arguments_.addressing.is_stream(x->sources[0].buffer, positions);
    });
    after_first_loads(all);

    for (int number = 0; number < std::ssize(batches_); ++number) {
      code_.add("");
      code_.line("// {}", describe_batch(batches_[number]));
      if (batches_[number].kind != BatchKind::select) emit_monoid(batches_[number], number);
      combine(batches_[number], number, operands[number]);
    }
    code_.add("");
    body_.store(stores);
    store_totals();
  }
  {
    const auto shared = types_.open("struct Shared", "};");
    for (const std::string& member : shared_members_) types_.add(member);
  }
  return {types_.text() + code_.text(), blocks, headers(), summary(), layout_.resident_blocks};
}

GroupSummary StageEmitter::summary() const {
  std::vector<std::string> names;
  names.reserve(batches_.size());
  for (const Batch& batch : batches_) names.push_back(describe_batch(batch));
  std::string ops = names.empty() ? "segment lookup" : join(names, ", then ");
  if (const std::string pointwise = describe_ops(roots_of(context_.pool, group_)); !pointwise.empty())
    ops += "; " + pointwise;
  return {group_.family == Family::row ? "row" : "tile", ops, describe_layout(), group_.stores.size()};
}

}  // namespace kerf::codegen
