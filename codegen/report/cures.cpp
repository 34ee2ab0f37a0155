#include "codegen/report/cures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/families/family.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
namespace {

using dsl::Node;
using dsl::Op;

/// For a dense scan or reduction that is cut into tiles, or read again, only because nothing says that its
/// rows are short.
std::string cure_for_long_rows(const Node& collective, const Request& request) {
  if (collective.is_ragged() || (collective.op != Op::scan && collective.op != Op::reduce)) return "";
  Extents extents = extents_of(collective);
  if (fits_row_family(extents)) return "";
  const Dim length = extents.length;
  std::int64_t bound = std::int64_t{1} << 20;
  for (extents.length = bound; bound > 1 && !fits_row_family(extents);) extents.length = bound /= 2;
  const dsl::Interval range = dsl::range_of(length);
  const bool may_be_short =
      range.high == dsl::Interval::unbounded ? range.low <= bound : request.typical(length) <= bound;
  if (!may_be_short) return "";
  return fmt::format("a profile in which {} is at most {} keeps each row of {} in one block",
                     to_string(length), bound, users_op(collective));
}

std::string cure_for_segments(const Group* group) {
  if (!is_counted(group->form)) return "";
  if (group->form == dsl::SegmentForm::packed_info)
    return "offsets need no summary, and can stand for a packed_info whose rows follow each other";
  const Node* descriptor = group->descriptor;
  if (descriptor->op == Op::input || descriptor->op == Op::constant) return "";
  return "offsets that are an input need no kernel to compute them from lengths, ids or other values";
}

}  // namespace

std::string cure_for(const Context& context, const PlannedLaunch& launch, const Kernel& kernel) {
  std::vector<std::string> cures;
  // The likeliest causes come first: its descriptors, the earlier results that it waits for, and its own
  // rows.
  std::vector<const Group*> groups;
  for (const Job& job : launch.jobs) {
    if (const auto* scheduled = std::get_if<ScheduledGroup>(&job)) groups.push_back(scheduled->group);
  }
  std::ranges::transform(groups, std::back_inserter(cures), cure_for_segments);
  dsl::Nodes awaited;
  for (const auto& [node, buffer] : context.memory.homes()) {
    if (node->op == Op::part && std::ranges::binary_search(kernel.reads, buffer)) awaited.push_back(node);
  }
  std::ranges::sort(awaited, {}, &Node::id);
  for (const Node* part : awaited) cures.push_back(cure_for_long_rows(*part->operands[0], context.request));
  for (const Group* group : groups) {
    if (group->family->keeps_rows || (group->family->owns_rows && !group->reads_totals())) continue;
    for (const Stage& stage : group->stages)
      cures.push_back(cure_for_long_rows(*stage.node, context.request));
  }
  std::erase(cures, "");
  return cures.empty() ? "" : cures[0];
}

}  // namespace kerf::codegen
