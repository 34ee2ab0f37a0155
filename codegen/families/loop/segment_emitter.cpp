#include "codegen/families/loop/segment_emitter.hpp"

#include "codegen/fuse/locality.hpp"

namespace kerf::codegen {
using namespace dsl;

SegmentEmitter::SegmentEmitter(Arguments& arguments, const ScheduledGroup& scheduled)
    : LoopEmitter(arguments, scheduled),
      offsets_(arguments.column(context_.memory.buffer_of(group_.descriptor))),
      positions_(arguments.size(group_.extents.length)),
      index_(index_type(group_.extents.length + 1)) {}

void SegmentEmitter::declare_stretch(const std::string& skipped) {
  const Dim places = group_.extents.length + 1;
  stretch_.start = declare_variable(code_, start_variable, "start", places, "bounds.start");
  stretch_.end = declare_variable(code_, end_variable, "end", places, "bounds.end");
  stretch_.origin = stretch_.start;
  if (!layout_.peels && skipped.empty()) return;
  const int unit = layout_.alignment();
  std::string origin = fmt::format("quotient<{}>(bounds.start, {})", index_, unit);
  if (!skipped.empty()) origin += fmt::format(" + {}({}) * {}", index_, skipped, layout_.positions() / unit);
  stretch_.origin = declare_variable(code_, origin_variable, "origin", places / unit + 1, origin) * unit;
}

void SegmentEmitter::declare_segment(const std::string& segment, const std::string& skipped) {
  stretch_.owner = declare_variable(code_, segment_variable, "segment", group_.segment_count, segment);
  stretch_.known = known_in_segments(context_.pool, group_);
  declare_stretch(skipped);
}

Expr SegmentEmitter::provide(Expr x, const Placement& at) {
  if (x.node->op != Op::membership) return LoopEmitter::provide(std::move(x), at);
  ExprPool& pool = context_.pool;
  switch (x.node->fact) {
    case SegmentFact::id: return *pool.convert(pool.index(stretch_.owner), x.dtype);
    case SegmentFact::first:
      return {.kind = ExprKind::test, .dtype = boolean, .dims = {stretch_.start - at.position}};
    case SegmentFact::last:
      return {.kind = ExprKind::test, .dtype = boolean, .dims = {at.position + 1 - stretch_.end}};
    default: return *pool.literal(Scalar::of_integer(1), boolean);
  }
}

KnownValues known_in_segments(ExprPool& pool, const Group& group) {
  KnownValues known;
  for (const Expr* x : post_order(roots_of(pool, group))) {
    if (tests_first_offset(group, *x) || tests_last_offset(group, *x))
      known[x] = pool.literal(Scalar::of_integer(1), boolean);
  }
  return known;
}

}  // namespace kerf::codegen
