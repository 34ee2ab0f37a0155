#include "codegen/planner.hpp"

#include "codegen/emit/kernel_set.hpp"
#include "codegen/fuse/lookups.hpp"
#include "codegen/lower/chunk_totals.hpp"
#include "codegen/lower/fix_order.hpp"
#include "codegen/lower/join_subrows.hpp"
#include "codegen/lower/join_totals.hpp"
#include "codegen/lower/lower_cutoffs.hpp"
#include "codegen/lower/lower_scatters.hpp"
#include "codegen/lower/lower_searches.hpp"
#include "codegen/lower/lower_segments.hpp"
#include "codegen/lower/lower_top_k.hpp"
#include "codegen/lower/memory_order.hpp"
#include "codegen/lower/narrow_counts.hpp"
#include "codegen/lower/pack_for_ranking.hpp"
#include "codegen/lower/simplify.hpp"
#include "codegen/lower/sort_for_top_k.hpp"
#include "codegen/lower/specialise.hpp"
#include "codegen/lower/unroll_reductions.hpp"
#include "codegen/report/describe.hpp"
#include "codegen/report/traffic.hpp"
#include "codegen/schedule/special_sizes.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
namespace {

class Planner {
 public:
  Planner(const dsl::GraphData& original, const Request& request, PassLog* log)
      : request_(request), log_(log) {
    if (log_) log_->add("building", original);
    lowered_ = logged("with_data_checks", dsl::with_data_checks(original, request.checking));
    lowered_ = logged("pack_for_ranking", pack_for_ranking(lowered_));
    lowered_ = logged("sort_for_top_k", sort_for_top_k(lowered_, request));
    lowered_ = logged("lower_segments", lower_segments(*lowered_, request));
    plan_.slot_count = static_cast<int>(lowered_->declarations.size_names.size() + lowered_->scalars.size());
  }

  /// The kernels for special sizes come first, then those for all sizes that have enough rows, then the rest.
  Plan run() {
    const dsl::GraphRef graph = simplified(request_);
    std::unique_ptr<Draft> usual = cheapest_draft(graph, request_, plan_, true);
    plan_.least_bytes = least_bytes(usual->context, usual->launches);
    for (SpecialSizes& special : special_sizes(*usual)) {
      if (find_unmet_condition(*lowered_, special.request)) continue;
      if (log_) log_->begin("where " + join(special.descriptions, " and "));
      const auto draft = cheapest_draft(simplified(special.request), special.request, plan_, true);
      add_alternative(*draft, std::move(special.conditions), std::move(special.descriptions));
    }
    if (!plan_.alternatives.empty()) {
      if (log_) log_->begin("for other sizes");
      // Its buffers must follow those of the alternatives before it.
      usual = std::make_unique<Draft>(graph, request_, plan_, usual->choices);
    }
    add_alternative(*usual, {}, {});
    if (!plan_.alternatives.back().conditions.empty()) {
      if (log_) log_->begin("for few, long rows");
      add_alternative(*stand_in_for(*usual), {}, {});
    }
    return std::move(plan_);
  }

 private:
  dsl::GraphRef logged(std::string_view pass, dsl::GraphRef graph) const {
    if (log_) log_->add(pass, *graph);
    return graph;
  }

  dsl::GraphRef simplified(const Request& request) {
    plan_.counts = {};
    dsl::GraphRef graph = logged("specialise", specialise(*lowered_, request));
    graph = logged("lower_cutoffs", lower_cutoffs(graph, request));
    graph = logged("lower_scatters", lower_scatters(graph, request));
    graph = request.batch_invariant ? logged("fix_order", fix_order(graph))
                                    : logged("join_totals", join_totals(graph, request));
    graph = logged("lower_top_k", lower_top_k(graph, request));
    graph = logged("lower_searches", lower_searches(graph));
    graph = logged("narrow_counts", narrow_counts(graph));
    graph = logged("unroll_reductions", unroll_reductions(graph));
    graph = logged("join_subrows", join_subrows(graph, request));
    graph = logged("simplify", simplify(*graph, plan_.counts));
    graph = logged("narrow_lookups", narrow_lookups(graph));
    if (const dsl::GraphRef turned = follow_memory(graph, request))
      graph = logged("follow_memory", simplify(*turned, plan_.counts));
    if (const dsl::GraphRef chunked = chunk_totals(graph, request))
      graph = logged("chunk_totals", simplify(*chunked, plan_.counts));
    return graph;
  }

  std::unique_ptr<Draft> stand_in_for(const Draft& draft) const {
    Request request = draft.request;
    request.is_stand_in = request.is_spare = true;
    return cheapest_draft(draft.graph, request, plan_, false);
  }

  void add_alternative(Draft& draft, Guard conditions, std::vector<std::string> descriptions) {
    const Guard enough_rows = draft.conditions();
    conditions.insert(conditions.end(), enough_rows.begin(), enough_rows.end());
    if (!enough_rows.empty()) descriptions.emplace_back("rows are many or short");
    plan_.alternatives.push_back({std::move(conditions), join(descriptions, " and ")});
    if (log_) log_->add(draft);
    add_kernels(draft, plan_);
  }

  const Request& request_;
  PassLog* log_;
  dsl::GraphRef lowered_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const dsl::GraphData& graph, const Request& request, PassLog* log) {
  Plan plan =
      Planner(graph, request.batch_invariant ? for_any_batch(request) : with_guessed_sizes(graph, request),
              log)
          .run();
  keep_users_calls(graph, plan);
  return plan;
}

}  // namespace kerf::codegen
