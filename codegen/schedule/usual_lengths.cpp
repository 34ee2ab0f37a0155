#include "codegen/schedule/usual_lengths.hpp"

#include <fmt/core.h>

#include <map>

#include "codegen/families/row/row_limits.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A smaller job takes little more than its launches, whatever its layout.
constexpr std::int64_t least_elements = 1 << 20;

/// By slot, the named sizes in the lengths of rows that typically fit one block.
std::map<int, Dim> row_lengths(const Request& request, const Fusion& fusion) {
  std::map<int, Dim> sizes;
  for (const Group& group : fusion.groups) {
    if (group.form != SegmentForm::dense || group.is_wide() ||
        request.typical(group.extents.length) > max_row_elements)
      continue;
    for (const Stage& stage : group.stages)
      for_each_symbol(stage.extents.length,
                      [&](const Atom& atom) { sizes.emplace(atom.slot, from_atom(atom)); });
  }
  return sizes;
}

/// The most elements in a vector of any large tensor whose rows depend on this size, or 0 if there is none.
std::int64_t widest_vector(const Context& context, int slot) {
  std::int64_t widest = 0;
  for (const Buffer& buffer : context.memory.buffers) {
    if (buffer.is_callers() && !buffer.shape.empty() && uses_size(buffer.shape.back(), slot) &&
        context.request.typical(product(buffer.shape)) >= least_elements)
      widest = std::max(widest, per_vector(buffer.dtype));
  }
  return widest;
}

}  // namespace

std::optional<UsualLengths> usual_lengths(const Context& context, const Fusion& fusion) {
  UsualLengths usual{context.request};
  std::vector<std::string> exceptions;
  for (const auto& [slot, size] : row_lengths(context.request, fusion)) {
    SizeBounds& bounds = usual.request.sizes[slot];
    const std::int64_t vector = widest_vector(context, slot);
    if (vector == 0 || bounds.range.high == Interval::unbounded) continue;
    if (bounds.typical <= bounds.range.high / 4 * 3) {
      bounds.range.high = bounds.typical;
      usual.applies = usual.applies * min(max(bounds.typical + 1 - size, 0), 1);
      exceptions.push_back(fmt::format("{} is above {}", to_string(size), bounds.typical));
    }
    if (bounds.typical % vector == 0) {
      bounds.multiple = vector;
      usual.applies = usual.applies * max(1 - size % vector, 0);
      exceptions.push_back(fmt::format("{} is no multiple of {}", to_string(size), vector));
    }
  }
  usual.exceptions = join(exceptions, " or ");
  return exceptions.empty() ? std::nullopt : std::optional(usual);
}

}  // namespace kerf::codegen
