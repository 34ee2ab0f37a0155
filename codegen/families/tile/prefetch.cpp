#include "codegen/families/tile/prefetch.hpp"

#include <algorithm>

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A buffer that tiles read from end to end.
struct Stream {
  int buffer;
  Dim start;
  Dim per_position;
  std::int64_t element_bytes;
  Guard guard = {};
  /// The read's own guard, which is likely to hold further on too.
  Guard masks = {};
  bool operator==(const Stream&) const = default;
};

std::optional<Stream> as_stream(const Context& context, const Expr& read, const ScheduledGroup& scheduled,
                                const Atom& first) {
  if (read.sources.size() != 1 || (read.loops & (element_loop | run_loop)) == 0) return std::nullopt;
  const int elements = scheduled.layout.elements;
  const Source& source = read.sources[0];
  const auto linear = linear_in_index(at_first_steps(source.indices[0], 0), first.slot);
  const std::int64_t per_run = linear ? linear->slope.constant().value_or(0) : 0;
  const auto channels = linear_in_index(source.indices[0], slot::lane_channel);
  if (!linear || has_index(linear->rest) || per_run <= 0 || per_run % elements != 0 || !channels)
    return std::nullopt;
  // With several elements to a position, the read must take them all.
  if (per_run != elements && (channels->slope != 1 || per_run > elements * max_narrow_channels))
    return std::nullopt;
  Stream stream{source.buffer, linear->rest, per_run / elements, bytes_of(read.dtype)};
  if (read.guard.empty()) return stream;
  // A guard may be what keeps the read within its buffer.
  const Extents& extents = scheduled.group->extents;
  if (stream.start != 0 ||
      product(context.memory[source.buffer].shape) != extents.rows * extents.length * stream.per_position)
    return std::nullopt;
  stream.masks = read.guard;
  return stream;
}

/// A wide tile lies in one piece only where it has all channels, and their rows have no gaps between them.
std::optional<Stream> as_wide_stream(const Context& context, const Expr& read,
                                     const ScheduledGroup& scheduled, const TilePlace& place) {
  const auto& [rows, length, channels] = scheduled.group->extents;
  const int width = scheduled.layout.slice_width();
  if (read.sources.size() != 1 || context.request.typical(channels) > width) return std::nullopt;
  const Source& source = read.sources[0];
  const auto linear = linear_in_index(source.indices[0], as_atom(place.first)->slot);
  const Dim stride = linear ? linear->slope / scheduled.layout.elements : 0;
  if (source.indices[0] != place.position * stride + place.channel ||
      product(context.memory[source.buffer].shape) != rows * length * channels)
    return std::nullopt;
  Stream stream{source.buffer, 0, channels, bytes_of(read.dtype)};
  for (const Dim& condition : {width - channels, stride - channels, channels - stride})
    add_condition(stream.guard, condition);
  std::ranges::copy_if(read.guard, std::back_inserter(stream.masks),
                       [&](const Dim& condition) { return !context.pool.behind({condition}).empty(); });
  return stream;
}

bool is_aligned(Arguments& arguments, const Stream& stream) {
  const std::int64_t width = vector_bytes / stream.element_bytes;
  return arguments.access_width({stream.buffer}, stream.start, width) == width;
}

std::vector<Stream> streams_among(Arguments& arguments, const ScheduledGroup& scheduled, const Exprs& reads,
                                  const TilePlace& place) {
  std::vector<Stream> streams;
  const Group& group = *scheduled.group;
  for (const Expr* x : reads) {
    const auto stream = group.is_wide() ? as_wide_stream(arguments.context, *x, scheduled, place)
                                        : as_stream(arguments.context, *x, scheduled, *as_atom(place.first));
    if (stream && is_aligned(arguments, *stream) && std::ranges::count(streams, *stream) == 0)
      streams.push_back(*stream);
  }
  return streams;
}

/// The stream's guard, and its masks for the thread's first element. Empty if those cannot be tested by now.
std::optional<Guard> condition_of(const Stream& stream, ExprPool& pool, const Body& body) {
  ExprRewriter at_first(
      pool, [](const Atom& atom) { return is_loop_counter(atom) ? std::optional(Dim(0)) : std::nullopt; },
      [&](const Expr& /*old*/, Expr copy) { return pool.intern(std::move(copy)); });
  const auto is_missing = [&](const Expr* x) { return x->kind == ExprKind::read && !body.has_loaded(x); };
  Guard guard = stream.guard;
  for (const Dim& mask : at_first.guard(stream.masks)) add_condition(guard, mask);
  if (std::ranges::any_of(post_order(pool.behind(guard)), is_missing)) return std::nullopt;
  return guard;
}

/// For the whole tile that starts at the position `base`.
void prefetch(Arguments& arguments, Code& code, Body& body, const std::vector<Stream>& streams,
              std::string_view base, int tile) {
  for (const Stream& stream : streams) {
    const std::optional<Guard> guard = condition_of(stream, arguments.context.pool, body);
    if (!guard) continue;
    const auto guarded = code.open_if(body.printer().condition(*guard));
    code.line("prefetch({} + ({} * {} + {}), {});", arguments.pointer(stream.buffer), base,
              arguments.size(stream.per_position), arguments.size(stream.start),
              arguments.size(stream.per_position * (stream.element_bytes * tile)));
  }
}

}  // namespace

void prefetch_for_later_tile(Arguments& arguments, Code& code, Body& body, const ScheduledGroup& scheduled,
                             const Exprs& reads, const TilePlace& place) {
  const Group& group = *scheduled.group;
  const int tile = scheduled.layout.positions();
  const std::vector<Stream> streams = streams_among(arguments, scheduled, reads, place);
  if (streams.empty()) return;
  std::int64_t bytes = 0;
  for (const Stream& stream : streams)
    bytes += std::max<std::int64_t>(arguments.context.request.typical(stream.per_position), 1) *
             stream.element_bytes * tile;

  const Request& request = arguments.context.request;
  const std::int64_t distance =
      (request.small_tiles ? 2 : request.policy().tile.bytes_ahead / bytes + 1) * tile;
  const std::string n = arguments.size(group.extents.rows * group.extents.length);
  const auto guard =
      code.open(fmt::format("if (const i64 ahead = base {} {}; ahead >= 0 && ahead + {} <= {}{})",
                            group.reverse.value_or(false) ? '-' : '+', distance, tile, n,
                            group.has_gaps() ? " && ahead < used" : ""));
  prefetch(arguments, code, body, streams, "ahead", tile);
  if (group.form == SegmentForm::offsets) {
    code.line("prefetch_offsets<Mine>(ahead, {}, {});", n,
              arguments.column(arguments.context.memory.buffer_of(group.descriptor)));
  }
}

void prefetch_for_own_tile(Arguments& arguments, Code& code, Body& body, const ScheduledGroup& scheduled,
                           const Exprs& reads, const TilePlace& place, const std::string& condition) {
  if (!loads_for_stores_late(*scheduled.group)) return;
  const std::vector<Stream> streams = streams_among(arguments, scheduled, reads, place);
  if (streams.empty()) return;
  const auto guard = code.open_if(condition.empty() ? "whole" : "whole && " + condition);
  prefetch(arguments, code, body, streams, "base", scheduled.layout.positions());
}

}  // namespace kerf::codegen
