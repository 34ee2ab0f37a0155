#include "codegen/emit/prefetch.hpp"

#include <algorithm>

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Enough to cover the latency of memory, and little beside the cache.
constexpr std::int64_t bytes_ahead = 4 << 20;

/// A buffer that tiles read from end to end.
struct Stream {
  int buffer;
  Dim start;
  std::int64_t per_position;
  std::int64_t bytes_per_position;
  bool operator==(const Stream&) const = default;
};

std::optional<Stream> as_stream(Arguments& arguments, const Expr& read, const Atom& first, int elements) {
  if (read.sources.size() != 1 || !read.guard.empty() || (read.loops & element_loop) == 0)
    return std::nullopt;
  const Source& source = read.sources[0];
  const auto linear = linear_in_index(at_first_steps(source.indices[0], 0), first.slot);
  const std::int64_t per_run = linear ? linear->slope.constant().value_or(0) : 0;
  const auto channels = linear_in_index(source.indices[0], slot::lane_channel);
  if (!linear || has_index(linear->rest) || per_run <= 0 || per_run % elements != 0 || !channels)
    return std::nullopt;
  // With several elements to a position, the read must take them all.
  if (per_run != elements && (channels->slope != 1 || per_run > elements * max_narrow_channels))
    return std::nullopt;
  const std::int64_t size = bytes_of(read.dtype);
  if (arguments.access_width({source.buffer}, linear->rest, vector_bytes / size) * size != vector_bytes)
    return std::nullopt;
  return Stream{source.buffer, linear->rest, per_run / elements, per_run / elements * size};
}

std::vector<Stream> streams_among(Arguments& arguments, const ScheduledGroup& scheduled, const Exprs& reads,
                                  const Dim& first) {
  std::vector<Stream> streams;
  if (scheduled.group->is_wide()) return streams;
  for (const Expr* x : reads) {
    const auto stream = as_stream(arguments, *x, *as_atom(first), scheduled.layout.elements);
    if (stream && std::ranges::count(streams, *stream) == 0) streams.push_back(*stream);
  }
  return streams;
}

/// For the whole tile that starts at the position `base`.
void prefetch(Arguments& arguments, Code& code, const std::vector<Stream>& streams, std::string_view base,
              int tile) {
  for (const auto& [buffer, start, per_position, bytes_per_position] : streams) {
    code.line("prefetch({} + ({} * {} + {}), {});", arguments.pointer(buffer), base, per_position,
              arguments.size(start), bytes_per_position * tile);
  }
}

}  // namespace

void prefetch_for_later_tile(Arguments& arguments, Code& code, const ScheduledGroup& scheduled,
                             const Exprs& reads, const Dim& first) {
  const Group& group = *scheduled.group;
  const int tile = scheduled.layout.positions();
  const std::vector<Stream> streams = streams_among(arguments, scheduled, reads, first);
  if (streams.empty()) return;
  std::int64_t bytes = 0;
  for (const Stream& stream : streams) bytes += stream.bytes_per_position * tile;

  const std::int64_t distance = (arguments.context.request.small_tiles ? 2 : bytes_ahead / bytes + 1) * tile;
  const std::string n = arguments.size(group.extents.rows * group.extents.length);
  const auto guard =
      code.open(fmt::format("if (const i64 ahead = base {} {}; ahead >= 0 && ahead + {} <= {})",
                            group.reverse.value_or(false) ? '-' : '+', distance, tile, n));
  prefetch(arguments, code, streams, "ahead", tile);
  if (group.form == SegmentForm::offsets) {
    code.line("prefetch_offsets<Mine>(ahead, {}, {});", n,
              arguments.column(arguments.context.memory.buffer_of(group.descriptor)));
  }
}

void prefetch_for_own_tile(Arguments& arguments, Code& code, const ScheduledGroup& scheduled,
                           const Exprs& reads, const Dim& first) {
  const std::vector<Stream> streams = streams_among(arguments, scheduled, reads, first);
  if (streams.empty()) return;
  const auto guard = code.open_if("whole");
  prefetch(arguments, code, streams, "base", scheduled.layout.positions());
}

}  // namespace kerf::codegen
