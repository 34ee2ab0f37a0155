#include "codegen/fuse/family_choices.hpp"

#include <algorithm>

#include "codegen/families/family.hpp"

namespace kerf::codegen {
using namespace dsl;

const Family* FamilyChoices::choose(const Request& request, const Node& node, const Extents& extents) {
  const bool may_need_rows = may_need_rows_ && !request.batch_invariant;
  std::vector<const Family*> candidates;
  const Family* best = nullptr;
  for (const Family* family : families()) {
    const Fit fit =
        family->needs_many_rows && !may_need_rows ? Fit::none : family->fit(request, node, extents);
    if (fit != Fit::none && family->name == request.family) return family;
    if (fit == Fit::best && !best) best = family;
    if (fit == Fit::possible) candidates.push_back(family);
  }
  if (best || candidates.size() == 1 || request.batch_invariant) return best ? best : candidates[0];

  const Node* descriptor = node.is_ragged() ? node.descriptor() : nullptr;
  const auto choice = std::ranges::find_if(open, [&](const Choice& other) {
    const Extents& theirs = other.extents;
    return other.descriptor == descriptor && theirs.rows == extents.rows && theirs.length == extents.length &&
           (is_narrow(theirs.channels) ? is_narrow(extents.channels) : theirs.channels == extents.channels);
  });
  if (choice == open.end())
    return open.emplace_back(Choice{descriptor, extents, candidates, candidates[0]}).taken;
  return std::ranges::count(candidates, choice->taken) > 0 ? choice->taken : candidates[0];
}

}  // namespace kerf::codegen
