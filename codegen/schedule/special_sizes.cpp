#include "codegen/schedule/special_sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "codegen/families/family.hpp"
#include "codegen/families/row/row_limits.hpp"
#include "codegen/families/tile/tile_layout.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "support/check.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// By slot.
using NamedSizes = std::map<int, Dim>;

void add_sizes(NamedSizes& sizes, const Dim& x) {
  for_each_symbol(x, [&](const Atom& atom) { sizes.emplace(atom.slot, from_atom(atom)); });
}

bool is_large(const Request& request, const Dim& elements) {
  return request.typical(elements) >= request.policy().large_job_elements;
}

/// Whether any job would move wider vectors if the sizes were round.
bool lacks_vectors(const Draft& draft) {
  const auto lacks = [](const Job& job) {
    if (const auto* band = std::get_if<Band>(&job)) return !band->has_full_vectors;
    const auto* scheduled = std::get_if<ScheduledGroup>(&job);
    if (!scheduled) return false;
    const Group& group = *scheduled->group;
    return group.is_wide() ? !group.extents.channels.constant()
                           : group.family->keeps_rows && !group.extents.length.constant();
  };
  return std::ranges::any_of(
      draft.launches, [&](const PlannedLaunch& launch) { return std::ranges::any_of(launch.jobs, lacks); });
}

/// Asks that the innermost sizes of large tensors be multiples of a vector, where their typical values are.
void ask_for_round_sizes(const Draft& draft, SpecialSizes& special) {
  std::map<int, std::int64_t> widest;
  NamedSizes sizes;
  for (const Buffer& buffer : draft.memory.buffers) {
    if (!buffer.is_callers() || buffer.shape.size() < 2 || !is_large(draft.request, product(buffer.shape)))
      continue;
    add_sizes(sizes, buffer.shape.back());
    for_each_symbol(buffer.shape.back(), [&](const Atom& size) {
      widest[size.slot] = std::max(widest[size.slot], per_vector(buffer.dtype));
    });
  }
  for (const auto& [slot, size] : sizes) {
    SizeBounds& bounds = special.request.sizes[slot];
    if (bounds.typical % widest[slot] != 0 || bounds.multiple == widest[slot]) continue;
    bounds.multiple = widest[slot];
    special.conditions.push_back(-(size % bounds.multiple));
    special.descriptions.push_back(fmt::format("{} is a multiple of {}", to_string(size), bounds.multiple));
  }
}

/// The named sizes in the lengths of the large dense groups for which `counts` holds.
NamedSizes length_sizes(const Draft& draft, const std::function<bool(const Group&)>& counts) {
  NamedSizes sizes;
  for (const Group& group : draft.fusion.groups) {
    const Extents& own = group.extents;
    if (group.descriptor || !is_large(draft.request, own.rows * own.length * own.channels) || !counts(group))
      continue;
    for (const Stage& stage : group.stages) add_sizes(sizes, stage.extents.length);
  }
  return sizes;
}

void ask_at_most(SpecialSizes& special, const Dim& size, std::int64_t most) {
  special.conditions.push_back(most - size);
  special.descriptions.push_back(fmt::format("{} is at most {}", to_string(size), most));
}

/// Narrows the lengths of rows that typically fit registers, and that may be much longer. Says if there are
/// any.
bool ask_for_typical_lengths(const Draft& draft, SpecialSizes& special) {
  const Request& request = draft.request;
  const auto fits_registers = [&](const Group& group) {
    const std::int64_t length = request.typical(group.extents.length);
    return (!group.is_wide() || length <= range_of(group.extents.length).high / 4 * 3) &&
           length <= (group.is_wide() ? max_shared_column_length : request.policy().cluster.longest_row);
  };
  const NamedSizes sizes = length_sizes(draft, fits_registers);
  for (const auto& [slot, size] : sizes) {
    SizeBounds& bounds = special.request.sizes[slot];
    if (bounds.is_guess || bounds.typical > bounds.range.high / 4 * 3) continue;
    bounds.range.high = bounds.typical;
    ask_at_most(special, size, bounds.typical);
  }
  return !special.conditions.empty();
}

/// Undoes `ask_for_round_sizes` for one size.
void take_any_remainder(SpecialSizes& special, const Dim& size, SizeBounds& bounds) {
  if (bounds.multiple == 1) return;
  const auto condition = std::ranges::find(special.conditions, -(size % bounds.multiple));
  if (condition == special.conditions.end()) return;
  special.descriptions.erase(special.descriptions.begin() + (condition - special.conditions.begin()));
  special.conditions.erase(condition);
  bounds.multiple = 1;
}

/// A length of which nothing is known gets teams of a few lanes and of a warp, beside the draft's blocks.
/// Tiny rows, and round rows of the usual lengths, stay in registers.
std::vector<SpecialSizes> guessed_lengths(const Draft& draft, const SpecialSizes& base) {
  bool is_wide = true;
  bool rereads = false;
  std::optional<Dim> columns;
  NamedSizes sizes = length_sizes(draft, [&](const Group& group) {
    if (group.family->keeps_rows || draft.request.typical(group.extents.rows * group.extents.channels) < 64)
      return false;
    is_wide &= group.is_wide();
    rereads |= group.reads_totals();
    const Dim own = group.extents.rows * group.extents.channels;
    columns = min(columns.value_or(own), own);
    return true;
  });
  std::erase_if(sizes, [&](const auto& entry) { return !draft.request.sizes[entry.first].is_guess; });
  std::vector<SpecialSizes> all;
  if (sizes.empty()) return all;
  const auto add = [&](const SpecialSizes& from, std::int64_t most, bool in_registers, bool is_round) {
    SpecialSizes& special = all.emplace_back(from);
    special.request.is_spare = true;
    for (const auto& [slot, size] : sizes) {
      SizeBounds& bounds = special.request.sizes[slot];
      if (!is_round) take_any_remainder(special, size, bounds);
      bounds.typical = in_registers ? most : most / 4;
      if (in_registers) bounds.range.high = most;
      ask_at_most(special, size, most);
    }
    if (is_round) ask_for_round_sizes(draft, special);
  };
  if (is_wide) {
    // A thread to a column serves any length, if that keeps the GPU busy.
    const auto add_for_columns = [&](const SpecialSizes& from) {
      add(from, 64, false, false);
      const std::int64_t many = draft.request.policy().loop.busy_columns;
      for (Dim& condition : std::span(all.back().conditions).last(sizes.size()))
        condition = max(condition, known(columns) - many);
      all.back().descriptions.back() += ", or columns are many";
    };
    add_for_columns(base);
    if (!base.conditions.empty()) add_for_columns({draft.request});
    return all;
  }
  add(base, 8, true, false);
  add(base, 256, false, false);
  // One walk is as fast as a row in registers.
  if (rereads) {
    for (const std::int64_t most : {1024, 4096}) add(base, most, true, true);
  }
  add(base, 8192, false, false);
  return all;
}

/// A compaction of fewer than 2^31 elements counts and places them in half the registers.
void ask_for_short_counts(const Draft& draft, SpecialSizes& special) {
  constexpr std::int64_t most = 1 << 30;
  const auto counts_far = [&](const Group& group) {
    return !group.family->owns_rows && only_counts(group) && range_of(group.extents.length).high > INT32_MAX;
  };
  for (const auto& [slot, size] : length_sizes(draft, counts_far)) {
    SizeBounds& bounds = special.request.sizes[slot];
    if (bounds.typical > most || bounds.range.high <= most) continue;
    bounds.range.high = most;
    ask_at_most(special, size, most);
  }
}

/// Teams that own segments are sized for short ones, unless a profile says otherwise.
std::optional<SpecialSizes> long_segments(const Draft& draft, SpecialSizes special) {
  const Request& request = draft.request;
  Guard are_long;
  for (const Group& group : draft.fusion.groups) {
    const Dim& positions = group.extents.length;
    if (group.descriptor && group.family->owns_rows &&
        is_large(request, positions * group.extents.channels) &&
        (request.is_guess(positions) || request.is_guess(group.segment_count)))
      are_long.push_back(positions - request.policy().loop.least_long_segment * group.segment_count);
  }
  if (are_long.empty()) return std::nullopt;
  special.request.has_long_segments = special.request.is_spare = true;
  special.conditions.insert(special.conditions.end(), are_long.begin(), are_long.end());
  special.descriptions.emplace_back("segments are long");
  return special;
}

}  // namespace

Request with_guessed_sizes(const GraphData& graph, Request request) {
  constexpr std::int64_t most_elements = std::int64_t{1} << 32;
  constexpr std::int64_t least_size = 64;
  constexpr std::int64_t long_row = 1 << 16;
  constexpr std::int64_t long_column = 1 << 12;
  constexpr std::int64_t ragged_positions = 1 << 23;
  std::set<int> lengths;
  for (const Node* node : graph.live_nodes()) {
    if (node->op != Op::scan && node->op != Op::reduce && node->op != Op::membership) continue;
    const Extents extents =
        node->op == Op::membership ? Extents{.length = node->shape[0]} : extents_of(*node);
    if (node->is_ragged()) {
      for_each_symbol(is_narrow(extents.channels) ? extents.length : 0, [&](const Atom& size) {
        if (request.sizes[size.slot].is_guess) request.sizes[size.slot].typical = ragged_positions;
      });
      continue;
    }
    const Atom* length = as_atom(extents.length);
    if (!length || length->kind != AtomKind::size || !request.sizes[length->slot].is_guess) continue;
    if ((extents.rows * extents.channels).constant()) continue;
    request.sizes[length->slot].typical = is_narrow(extents.channels) ? long_row : long_column;
    lengths.insert(length->slot);
  }
  for (const NamedNode& input : graph.inputs) {
    const Dim elements = product(input.node->shape);
    NamedSizes sizes;
    add_sizes(sizes, elements);
    for (bool has_shrunk = true; has_shrunk && request.typical(elements) > most_elements;) {
      has_shrunk = false;
      for (const auto& [slot, size] : sizes) {
        SizeBounds& bounds = request.sizes[slot];
        if (!bounds.is_guess || lengths.contains(slot) || bounds.typical <= least_size) continue;
        bounds.typical /= 2;
        has_shrunk = true;
      }
    }
  }
  return request;
}

std::vector<SpecialSizes> special_sizes(const Draft& draft) {
  if (draft.request.batch_invariant || draft.request.tiles_only) return {};
  SpecialSizes usual{draft.request};
  const bool is_narrowed = ask_for_typical_lengths(draft, usual);
  if (is_narrowed || lacks_vectors(draft)) ask_for_round_sizes(draft, usual);
  ask_for_short_counts(draft, usual);
  std::vector<SpecialSizes> all = guessed_lengths(draft, usual);
  if (auto special = long_segments(draft, usual)) all.push_back(*std::move(special));
  if (!usual.conditions.empty()) all.push_back(std::move(usual));
  return all;
}

}  // namespace kerf::codegen
