// A graph's launches before any source is emitted, and the search for those that cost least.
#pragma once
#include <memory>

#include "codegen/schedule/launches.hpp"

namespace kerf::codegen {

struct Draft {
  /// Its buffers follow those that the plan has.
  Draft(dsl::GraphRef simplified, Request, const Plan&, FamilyChoices);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  /// Nonnegative for the sizes at which its families have enough rows.
  Guard conditions() const;

  dsl::GraphRef graph;
  Request request;
  ExprPool pool;
  Memory memory;
  Context context;
  FamilyChoices choices;
  Fusion fusion;
  std::vector<PlannedLaunch> launches;
};

/// Tries the other families for one axis after the other, and keeps each that saves time.
std::unique_ptr<Draft> cheapest_draft(const dsl::GraphRef& simplified, const Request&, const Plan&,
                                      bool may_need_rows);

}  // namespace kerf::codegen
