#include "codegen/emit/stages.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/families/family.hpp"
#include "codegen/fuse/pull.hpp"
#include "codegen/schedule/demand.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

std::string subscripted(const std::string& name, int channels, std::string_view index) {
  return channels > 1 ? fmt::format("{}[{}]", name, index) : name;
}

/// A scan has dozens of calls of its combine, and a long one would take minutes to compile at each of them.
bool is_heavy(const Batch& batch) {
  constexpr std::size_t max_inlined_combine = 160;
  return std::ranges::any_of(batch.stages, [](const Stage* stage) {
    return reachable_from(stage->node->combined()).size() > max_inlined_combine;
  });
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
      body_(kernel, code_) {
  body_.expects_alignment = layout_.peels;
  body_.predicates = group_.family->owns_rows && !layout_.peels;
  // A load that is made a step ahead cannot wait for its limit.
  if (group_.form == SegmentForm::dense)
    limits_ = find_limits(roots_of(context_.pool, group_), !layout_.loads_ahead);
}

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
          member.stage->gives_totals()
              ? fmt::format("total{}", number)
              : fmt::format("items{}{}", number, loops_for(member.stage->extents).subscript());
      return subscripted(state + "." + member.name, member.channels, "{}");
    }
  }
  internal_error("a group does not hold a part that it reads");
}

std::string StageEmitter::member_text(const Stage& stage) const {
  for (const Batch& batch : batches_) {
    for (const Member& member : members_of(batch)) {
      if (member.stage == &stage) return subscripted(member.name, member.channels, "c");
    }
  }
  internal_error("a stage is in no batch");
}

Binder StageEmitter::binder(Placement placement) {
  placement.limits = &limits_;
  return {arguments_, placement, [this, placement](Expr x) {
            if (x.kind != ExprKind::held || x.node->op != Op::part || !is_in_registers(x.node))
              return provide(std::move(x), placement);
            const Stage& stage = *std::ranges::find(group_.stages, x.node->operands[0], &Stage::node);
            return Expr{.kind = ExprKind::code,
                        .dtype = x.dtype,
                        .number = stage.gives_totals() ? 0 : run_loop | element_loop,
                        .dims = {group_.is_wide() ? placement.loops.channel() : x.dims[0]},
                        .text = held_text(x.node)};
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
  shared_members_.push_back(
      fmt::format("Exchange<Threads, State{0}> exchange{0}{1};", number, exchanges_ > 1 ? "[2]" : ""));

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
        const Expr* value = pull_monoid(context_.pool, node, parameters);
        // The order of combination is free, and with it which of two zeros is the larger.
        if (stage->node->collective.kind == MonoidKind::maximum) value = context_.pool.quick(value);
        code_.line("{}.{} = {};", target, subscripted(member.name, member.channels, "c"), print.value(value));
      }
    }
  };
  code_.line("State{0} identity{0} = {{}};", number);
  assign(fmt::format("identity{}", number), false);
  const auto function = code_.open(fmt::format("const auto combine{0} = [&](State{0} a, State{0} b){1}",
                                               number, is_heavy(batch) ? " KERF_OUTLINED" : ""),
                                   "};");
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

std::string StageEmitter::exchange(int number, const std::string& turn) const {
  return fmt::format("shared.exchange{}{}", number, exchanges_ > 1 ? fmt::format("[{} & 1]", turn) : "");
}

std::string StageEmitter::reduction_call(const Batch& batch, int number, const std::string& items,
                                         const std::string& carry, const std::string& turn) const {
  return fmt::format("reduce_team<Threads, /*Commutes*/ {0}>({1}, identity{2}, combine{2}, {3}, {4})",
                     batch.commutes(), items, number, exchange(number, turn), carry);
}

void StageEmitter::call_collective(const Batch& batch, int number, const std::string& heads,
                                   const std::string& carry, bool regroups) {
  if (batch.kind != BatchKind::total) return call_scan(batch, number, heads, carry, regroups);
  code_.line("State{0} total{0} = {1};", number,
             reduction_call(batch, number, fmt::format("items{}", number), carry));
}

void StageEmitter::call_scan(const Batch& batch, int number, const std::string& heads,
                             const std::string& carry, bool regroups) {
  code_.line("scan_{}<Threads, /*Reverse*/ {}, /*Exclusive*/ {}, /*Ragged*/ {}>(",
             regroups ? "regrouped" : "team", batch.mode().reverse, batch.mode().exclusive, !heads.empty());
  code_.line("    items{0}, {1}, identity{0}, combine{0}, {2}, {3}{4});", number, heads.empty() ? "0" : heads,
             exchange(number, "turn"), carry, regroups ? ", shared.staging" : "");
}

void StageEmitter::meet_cluster() {
  if (!std::exchange(has_met_cluster_, true)) code_.add("wait_for_cluster_to_start();");
}

std::string StageEmitter::carry_over_cluster(int number) {
  meet_cluster();
  shared_members_.push_back(fmt::format("Partial<State{0}> of_blocks{0}[{1}][1];", number, layout_.cluster));
  return fmt::format("Peers<State{0}, {1}>{{shared.of_blocks{0}, block}}", number, layout_.cluster);
}

void StageEmitter::total_over_cluster(int number) {
  meet_cluster();
  shared_members_.push_back(
      fmt::format("State{0} of_blocks{0}[{1}][Threads::stride];", number, layout_.cluster));
  code_.line("total{0} = reduce_cluster(total{0}, combine{0}, shared.of_blocks{0}, block);", number);
}

Dim StageEmitter::declare_skew(int variable, const Dim& row) {
  return declare_variable(code_, variable, "skew", layout_.elements,
                          fmt::format("u32({}) * u32({}) % {}", body_.printer().index(row),
                                      arguments_.size(group_.extents.length), layout_.elements));
}

StageEmitter::Work StageEmitter::bind_work(const std::vector<int>& batches, std::vector<BoundStore> stores) {
  Work work{batches, {}, std::move(stores), early_needs(), {}};
  for (const int number : batches)
    std::ranges::copy(work.operands.emplace_back(bind_operands(batches_[number])),
                      std::back_inserter(work.of_stages));
  work.all = work.of_stages;
  for (const BoundStore& store : work.stores) work.all.push_back(body_.need_of(store));
  return work;
}

StageEmitter::Work StageEmitter::bind_all_work() {
  std::vector<int> all(batches_.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<BoundStore> stores;
  for (const GroupStore& placed : group_.stores) {
    if (!placed.per_total_of && !placed.is_per_team)
      stores.push_back(binder(place(placed.extents))(placed.store));
  }
  return bind_work(all, std::move(stores));
}

/// What comes from far is asked for at once. What many rows share is near, and would only hold registers.
bool StageEmitter::comes_from_far(const Expr* read) const {
  return !layout_.streams && !read->is_late &&
         arguments_.addressing.is_stream(read->sources[0].buffer,
                                         group_.extents.rows * group_.extents.length);
}

/// Stores and dense stages are made in the gaps too, and may need some of their operands there.
ExprSet StageEmitter::needed_in_gaps() {
  Exprs reads;
  const auto add = [&](const Exprs& roots, const Extents& extents) {
    Binder bind = binder(place(extents));
    for (const Expr* read : reads_in_gaps(group_, roots)) reads.push_back(bind(read));
  };
  for (const Stage& stage : group_.stages) {
    if (!stage.node->is_ragged()) add(stage.operands, stage.extents);
  }
  for (const GroupStore& placed : group_.stores) {
    if (!placed.per_total_of) add(roots_of(context_.pool, placed.store), placed.extents);
  }
  const Exprs all = post_order(reads);
  return {all.begin(), all.end()};
}

void StageEmitter::make_first_loads(const Work& work) {
  const std::vector<Need>& first = loads_for_stores_late(group_) ? work.of_stages : work.all;
  const auto is_far = [&](const Expr* x) { return comes_from_far(x); };
  const std::string condition = layout_.streams ? "" : has_elements();
  if (!condition.empty()) {
    const ExprSet in_gaps = needed_in_gaps();
    body_.fetch(first, [&](const Expr* x) { return in_gaps.contains(x) && !x->is_late; });
  }
  body_.fetch(first, is_far, condition);
}

/// Loads now what only the elements in segments need. `Body::store` loads the rest.
void StageEmitter::load_for_stores(const Work& work) {
  const std::string condition = has_elements();
  if (condition.empty()) return;
  const std::vector<Need> needs(work.all.begin() + std::ssize(work.of_stages), work.all.end());
  const ExprSet in_gaps = needed_in_gaps();
  body_.fetch(needs, [&](const Expr* x) { return x->inputs.empty() && !in_gaps.contains(x); }, condition);
}

void StageEmitter::run(const Work& work) {
  // Values that replace 32-bit elements take no more registers than those.
  if (group_.family->owns_rows &&
      (layout_.slots() * layout_.channels <= context_.request.policy().row.most_unpacked_slots ||
       (group_.family->keeps_rows && Demand(context_, group_).widest_element() >= 4))) {
    std::vector<Exprs> steps;
    std::ranges::transform(work.of_stages, std::back_inserter(steps), &Need::roots);
    Exprs& of_stores = steps.emplace_back();
    for (const Need& need : std::span(work.all).subspan(work.of_stages.size()))
      of_stores.insert(of_stores.end(), need.roots.begin(), need.roots.end());
    body_.kept = values_to_keep(steps, context_.request.policy().row.least_kept_cost, [](const Expr* x) {
                   return x->loops != 0;
                 }).values;
  }
  make_first_loads(work);
  after_first_loads(work.all);
  for (std::size_t i = 0; i < work.batches.size(); ++i) {
    code_.add("");
    code_.line("// {}", describe_batch(batches_[work.batches[i]]));
    combine(batches_[work.batches[i]], work.batches[i], work.operands[i]);
  }
  code_.add("");
  load_for_stores(work);
  body_.store(work.stores);
}

void StageEmitter::emit_walk(const std::string& turns, const Work& work,
                             const std::function<void(const std::string&)>& stand,
                             const std::function<void()>& finish_turn) {
  const std::vector<Body::Fragment> ahead = body_.declare_ahead(
      work.all, [&](const Expr* x) { return layout_.loads_ahead && comes_from_far(x) && x->inputs.empty(); });
  // A first turn that only loads spares a second copy of the loads' code.
  const auto loop = code_.open(fmt::format(
      "KERF_ROLLED for (int turn = {}, turns = {}; turn < turns; ++turn)", ahead.empty() ? 0 : -1, turns));
  if (!ahead.empty()) {
    body_.take_ahead(ahead);
    {
      const auto next = code_.open_if("turn + 1 < turns");
      stand("turn + 1");
      body_.load_ahead(ahead);
    }
    code_.add("if (turn < 0) continue;");
  }
  stand("turn");
  // Otherwise the compiler widens what was loaded before the walk once, into twice the registers.
  if (group_.teams) body_.keep_packed();
  run(work);
  finish_turn();
  body_.forget();
}

void StageEmitter::emit_work() {
  for (int number = 0; number < std::ssize(batches_); ++number) {
    if (batches_[number].kind != BatchKind::select) emit_monoid(batches_[number], number);
  }
  run(bind_all_work());
  store_totals();
}

Routine StageEmitter::emit() {
  types_.line("using Threads = Team<{}, {}, {}>;", layout_.threads, layout_.team, layout_.channel_lanes);
  Dim blocks = 0;
  {
    const auto function = code_.open(routine_head);
    blocks = begin();
    emit_work();
  }
  {
    const auto shared = types_.open("struct Shared", "};");
    for (const std::string& member : shared_members_) types_.add(member);
  }
  // A small group must not lift the limit on the registers of a large one in the same kernel.
  const Request& request = context_.request;
  const bool is_small = request.typical(group_.extents.rows * group_.extents.length *
                                        group_.extents.channels) < request.policy().large_job_elements / 16;
  return {types_.text() + code_.text(), blocks, headers(), summary(),
          is_small && layout_.resident_blocks == 0 ? std::nullopt : std::optional(layout_.resident_blocks)};
}

GroupSummary StageEmitter::summary() const {
  std::vector<std::string> names;
  names.reserve(batches_.size());
  for (const Batch& batch : batches_) names.push_back(describe_batch(batch));
  std::string ops = names.empty() ? "segment lookup" : join(names, ", then ");
  if (const std::string pointwise = describe_ops(roots_of(context_.pool, group_)); !pointwise.empty())
    ops += "; " + pointwise;
  return {std::string(group_.family->name), ops, describe_layout(), group_.stores.size()};
}

}  // namespace kerf::codegen
