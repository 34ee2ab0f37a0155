#include "codegen/families/row/row_limits.hpp"

#include <algorithm>
#include <bit>

#include "codegen/families/select/selection.hpp"
#include "codegen/plan.hpp"
#include "codegen/schedule/schedule.hpp"
#include "dsl/ir/scalar.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

std::int64_t buffer_bytes(const Nodes& parts) {
  std::int64_t bytes = 0;
  for (const Node* part : parts) bytes += row_buffer_size(part) * bytes_of(compute_type(part->dtype));
  return bytes;
}

}  // namespace

bool fits_row_family(const Extents& extents) {
  const std::int64_t longest = range_of(extents.length).high;
  return longest <= (is_narrow(extents.channels)
                         ? max_row_elements / std::max<std::int64_t>(offset_of(extents.channels), 1)
                         : max_column_length);
}

bool is_subrow_of(const Extents& rows, const Node& collective, std::int64_t longest) {
  const Extents own = extents_of(collective);
  const std::int64_t length = own.length.constant().value_or(0);
  return is_free_total(collective) && rows.channels == 1 && own.channels == 1 && length > 1 &&
         length <= longest && std::has_single_bit(static_cast<std::uint64_t>(length)) &&
         rows.length % length == 0 && own.rows * length == rows.rows * rows.length;
}

std::int64_t longest_subrow(const Group& group) {
  return group.stages.empty() ? 0 : std::ranges::max(group.stages, {}, &Stage::subrow).subrow;
}

std::int64_t longest_row(const Group& group) {
  std::int64_t longest = 1;
  for (const Stage& stage : group.stages) longest = std::max(longest, range_of(stage.extents.length).high);
  for (const GroupStore& store : group.stores)
    longest = std::max(longest, range_of(store.extents.length).high);
  return longest;
}

std::int64_t row_buffer_size(const Node* part) {
  const Extents extents = extents_around(part->shape, part->operands[0]->axis);
  return std::max<std::int64_t>(range_of(extents.length).high * known(extents.channels.constant()), 1);
}

std::int64_t row_buffer_bytes(const Group& group, const Nodes& more) {
  std::int64_t bytes = selection_bytes(group) + buffer_bytes(more);
  for (const Stage& stage : group.stages) bytes += buffer_bytes(stage.buffered);
  return bytes;
}

std::int64_t planned_rows(const Request& request, const Group& group) {
  return request.batch_invariant ? saturating_threads : request.typical(group.extents.rows);
}

}  // namespace kerf::codegen
