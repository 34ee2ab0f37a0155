#include "codegen/emit/transfer.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr unsigned all_loops = run_loop | element_loop | channel_loop;
constexpr std::int64_t max_spacing = 4;

bool has_slope(const Dim& offset, int slot, std::int64_t slope) {
  const auto linear = linear_in_index(offset, slot);
  return linear && linear->slope == slope;
}

bool has_size(const Dim& x) {
  bool found = false;
  for_each_symbol(x, [&](const Atom& atom) { found |= atom.kind == AtomKind::size; });
  return found;
}

/// What `x` gains with each step of a loop, if that is always the same.
std::optional<Dim> step_of(const ExprPool& pool, const Dim& x, Loop loop) {
  const auto linear = linear_in_index(x, loop == element_loop ? slot::element : slot::lane_channel);
  if (!linear || has_index(linear->slope) || (pool.loops_of(linear->rest) & loop) != 0) return std::nullopt;
  return linear->slope;
}

/// Gives the attempt the conditions of `guard` at the two ends of its loop, which has so many steps.
bool guard_whole_run(const ExprPool& pool, const Guard& guard, int steps, Attempt& attempt) {
  attempt.is_certain = true;
  for (const Dim& condition : guard) {
    const auto step = step_of(pool, condition, attempt.along);
    if (!step || !step->constant()) return false;
    attempt.is_certain &= *step == 0;
    const Dim at_first = at_first_steps(condition, all_loops & ~attempt.along);
    add_condition(attempt.guard, coarsen(at_first + min(*step, 0) * (steps - 1)));
    add_condition(attempt.guard_of_any, coarsen(at_first + max(*step, 0) * (steps - 1)));
  }
  return true;
}

/// Whether the vectors around spaced elements are aligned, and end within the buffer if those elements do.
bool take_spaced(Arguments& arguments, const std::vector<int>& buffers, std::int64_t spacing,
                 Attempt& attempt) {
  attempt.spacing = spacing;
  attempt.phase = floor_remainder(offset_of(attempt.offset), spacing);
  const Dim start = attempt.offset - attempt.phase;
  const auto has_whole_groups = [&](int buffer) {
    const Buffer& own = arguments.context.memory[buffer];
    return !own.shape.empty() && known_divisor(own.shape.back()) % spacing == 0 &&
           arguments.addressing.alignment(buffer, start) >= attempt.width;
  };
  if (known_divisor(start) % spacing != 0 || !std::ranges::all_of(buffers, has_whole_groups)) return false;
  arguments.access_width(buffers, start, attempt.width);
  return true;
}

}  // namespace

Transfer plan_transfer(Arguments& arguments, const std::vector<Source>& sources,
                       const std::vector<std::vector<int>>& buffers, Guard guard, const Loops& loops) {
  const ExprPool& pool = arguments.context.pool;
  unsigned irregular = 0;
  for (const Dim& condition : guard) irregular |= pool.loops_of(condition);
  for (const Source& source : sources) {
    irregular |= pool.loops_of(source.chosen);
    for (const Expr* found : pool.behind(source.indices)) irregular |= found->loops;
  }
  const auto is_contiguous = [&](Loop loop, int slot, int count, std::int64_t slope) {
    return count == 1 || ((irregular & loop) == 0 && std::ranges::all_of(sources, [&](const Source& source) {
                            return has_slope(source.indices[0], slot, slope);
                          }));
  };

  Transfer transfer{.around = loops, .guard = std::move(guard)};
  unsigned kept = all_loops;
  if (is_contiguous(channel_loop, slot::lane_channel, loops.channels, 1)) {
    transfer.count = std::exchange(transfer.around.channels, 1);
    kept &= ~unsigned{channel_loop};
    if (is_contiguous(element_loop, slot::element, loops.elements, loops.channels)) {
      transfer.count *= std::exchange(transfer.around.elements, 1);
      kept &= ~unsigned{element_loop};
    }
  }
  transfer.first_register = at_first_steps(loops.register_index(), kept);
  transfer.width = transfer.count;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Dim& offset = transfer.offsets.emplace_back(at_first_steps(sources[i].indices[0], kept));
    transfer.width = arguments.access_width(buffers[i], offset, transfer.width);
  }
  return transfer;
}

std::optional<Attempt> plan_attempt(Arguments& arguments, const Transfer& certain,
                                    const std::vector<int>& buffers, bool expects_alignment) {
  const ExprPool& pool = arguments.context.pool;
  const DType type = arguments.context.memory[buffers[0]].dtype;
  // The elements are neighbours for certain, or else they are those of the innermost loop. Channels that fill
  // no vector are taken with those of the other elements.
  const bool is_dense = certain.count > 1;
  const bool joins_elements = is_dense && certain.around.elements > 1 &&
                              certain.count % per_vector(type) != 0 &&
                              step_of(pool, certain.offsets[0], element_loop) == Dim(certain.count);
  const Loop along =
      !joins_elements && (is_dense || certain.around.channels > 1) ? channel_loop : element_loop;
  const int steps = along == element_loop ? certain.around.elements : certain.around.channels;
  const int count = steps * certain.count;
  const std::int64_t width = std::gcd<std::int64_t>(count, per_vector(type));
  if (width <= certain.width || width < std::min<std::int64_t>(4, per_vector(type))) return std::nullopt;

  const unsigned others = all_loops & ~along;
  Attempt attempt{along, count, width, at_first_steps(certain.offsets[0], others),
                  at_first_steps(certain.first_register, others)};
  const std::optional<Dim> step = is_dense ? 1 : step_of(pool, certain.offsets[0], along);
  if (!step || !guard_whole_run(pool, certain.guard, steps, attempt)) return std::nullopt;
  if (const auto spacing = step->constant(); spacing && spacing != 1) {
    const bool is_near = *spacing > 1 && *spacing <= max_spacing;
    return is_near && take_spaced(arguments, buffers, *spacing, attempt) ? std::optional(attempt)
                                                                         : std::nullopt;
  }
  // Only a stride that the caller gives is likely to be 1.
  if (*step != 1 && (arguments.addressing.is_fast() || is_dense)) return std::nullopt;
  for (const Dim& condition : {*step - 1, 1 - *step}) add_condition(attempt.guard, condition);

  attempt.tests_alignment = arguments.access_width(buffers, attempt.offset, width) < width;
  const bool may_be_aligned =
      offset_of(attempt.offset) % width == 0 && (!arguments.addressing.is_fast() || has_size(attempt.offset));
  if (attempt.tests_alignment && !expects_alignment && !may_be_aligned) return std::nullopt;
  attempt.is_certain &= *step == 1 && !attempt.tests_alignment;
  return attempt;
}

std::optional<Strands> plan_strands(Arguments& arguments, const Transfer& certain,
                                    const std::vector<int>& buffers) {
  const ExprPool& pool = arguments.context.pool;
  const auto varies = [&](const Dim& x) { return (pool.loops_of(x) & element_loop) != 0; };
  if (certain.count > 1 || certain.around.channels > 1 || std::ranges::any_of(certain.guard, varies))
    return std::nullopt;
  for (int count = 2; count <= max_spacing; ++count) {
    const int length = certain.around.elements / count;
    if (length < 2 || certain.around.elements % count != 0) continue;
    const Dim place = index_symbol(slot::element, "e", length);
    Strands strands{{},
                    std::gcd<std::int64_t>(length, per_vector(arguments.context.memory[buffers[0]].dtype))};
    for (int strand = 0; strand < count; ++strand)
      strands.offsets.push_back(substitute(certain.offsets[0], slot::element, place * count + strand) -
                                place);
    if (std::ranges::any_of(strands.offsets, varies)) continue;
    for (const Dim& offset : strands.offsets)
      strands.width = arguments.access_width(buffers, offset, strands.width);
    if (strands.width > 1) return strands;
  }
  return std::nullopt;
}

}  // namespace kerf::codegen
