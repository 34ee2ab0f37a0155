#include "codegen/lower/merge_strips.hpp"

#include <algorithm>

namespace kerf::codegen {
using namespace dsl;
namespace {

Indices with_axis(Indices map, int axis, const Dim& value) {
  for (Dim& index : map) index = substitute(index, axis, value);
  return map;
}

Strip widened(Strip strip, int axis, const Dim& extent) {
  strip.shape[axis] = extent;
  return strip;
}

Dim axis_symbol(const Strip& strip, int axis) { return axis_symbols(strip.shape)[axis]; }

/// One strip for both, if the map of either, carried on, gives the other.
std::optional<Strip> join_continuous(const Strip& a, const Strip& b, int axis) {
  if (a.source != b.source) return std::nullopt;
  const Dim& seam = a.shape[axis];
  Strip both = widened(a, axis, seam + b.shape[axis]);
  const Dim i = axis_symbol(both, axis);
  for (const Indices& guess : {with_axis(a.map, axis, i), with_axis(b.map, axis, i - seam)}) {
    if (with_axis(guess, axis, axis_symbol(a, axis)) == a.map &&
        with_axis(guess, axis, axis_symbol(b, axis) + seam) == b.map) {
      both.map = guess;
      return both;
    }
  }
  return std::nullopt;
}

/// How far `b` lies from `a` in their source, if they are otherwise the same.
std::optional<Indices> displacement(const Strip& a, const Strip& b) {
  if (a.source != b.source || a.shape != b.shape) return std::nullopt;
  Indices step;
  for (std::size_t i = 0; i < a.map.size(); ++i) step.push_back(b.map[i] - a.map[i]);
  return std::ranges::any_of(step, has_index) ? std::nullopt : std::optional(step);
}

/// Two ranges of one axis are always evenly spaced, and say nothing of a pattern.
bool is_pattern(const Strip& strip, const Indices& step, std::size_t count, int axis) {
  for (std::size_t i = 0; i < step.size(); ++i) {
    if (count < 3 && step[i] != 0 && uses_index(strip.map[i], axis)) return false;
  }
  return true;
}

Strip repeated(const Strip& strip, const Indices& step, std::size_t count, int axis) {
  const Dim& width = strip.shape[axis];
  Strip run = widened(strip, axis, width * count);
  const Dim i = axis_symbol(run, axis);
  run.map = with_axis(strip.map, axis, i % width);
  for (std::size_t k = 0; k < step.size(); ++k) run.map[k] = run.map[k] + step[k] * (i / width);
  return run;
}

void count_merges(NormaliserCounts& counts, Op origin, std::size_t strips) {
  if (origin == Op::select) {
    counts.selects_merged += strips;
  } else if (origin == Op::slice) {
    counts.pairs_cancelled += 1;
  } else if (origin != Op::cat) {
    counts.views_moved += strips;
  }
}

std::vector<Strip> merge_continuous(const std::vector<Strip>& strips, int axis, NormaliserCounts& counts) {
  std::vector<Strip> merged;
  for (std::size_t first = 0, end = 0; first < strips.size(); first = end) {
    Strip run = strips[first];
    for (end = first + 1; end < strips.size(); ++end) {
      auto both = join_continuous(run, strips[end], axis);
      if (!both) break;
      run = *std::move(both);
    }
    if (end - first > 1) count_merges(counts, run.origin, end - first);
    merged.push_back(std::move(run));
  }
  return merged;
}

std::vector<Strip> merge_evenly_spaced(const std::vector<Strip>& strips, int axis, NormaliserCounts& counts) {
  std::vector<Strip> merged;
  for (std::size_t first = 0, end = 0; first < strips.size(); first = end) {
    end = first + 1;
    const auto step = end < strips.size() ? displacement(strips[first], strips[end]) : std::nullopt;
    while (step && end < strips.size() && displacement(strips[end - 1], strips[end]) == step) ++end;
    if (step && is_pattern(strips[first], *step, end - first, axis)) {
      count_merges(counts, strips[first].origin, end - first);
      merged.push_back(repeated(strips[first], *step, end - first, axis));
    } else {
      end = first + 1;
      merged.push_back(strips[first]);
    }
  }
  return merged;
}

}  // namespace

std::vector<Strip> merge_strips(std::vector<Strip> strips, int axis, NormaliserCounts& counts) {
  for (std::size_t before = 0; before != strips.size();) {
    before = strips.size();
    strips = merge_evenly_spaced(merge_continuous(strips, axis, counts), axis, counts);
  }
  return strips;
}

}  // namespace kerf::codegen
