#include "codegen/families/map/transposition.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "codegen/emit/body.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// Each has a tile of shared memory. Any further ones are loaded as they come.
constexpr std::size_t max_staged_reads = 4;
constexpr std::int64_t max_tile_bytes = 32 << 10;

/// The large reads that are dense along one index symbol, and not along the other.
Exprs reads_across(const Context& context, const Exprs& roots, const Dim& elements, int along, int across) {
  Exprs reads = post_order(roots);
  std::erase_if(reads, [&](const Expr* x) {
    return x->kind != ExprKind::read || step_along(context, *x, along) != 1 ||
           step_along(context, *x, across) <= 1 ||
           !Addressing(context, true).is_stream(context.memory.buffer_of(x->sources[0].node), elements);
  });
  if (reads.size() > max_staged_reads) reads.resize(max_staged_reads);
  return reads;
}

Exprs staged_reads(const Context& context, const Band& band) {
  return reads_across(context, roots_of(context.pool, band.stripes[0].stores),
                      band.rows * band.stripes[0].width * band.channels, slot::position, slot::channel);
}

struct TileSides {
  int positions;
  int channels;
};

/// A side is no longer than its axis, and the other side takes what that leaves.
TileSides tile_sides(const Context& context, const Band& band, int threads) {
  const Request& request = context.request;
  const Policy::Map& policy = request.policy().map;
  const Exprs staged = staged_reads(context, band);
  std::int64_t bytes = 0;
  for (const Expr* read : staged) bytes += bytes_of(read->dtype);
  // Where the rows of the result start anywhere, a tile shares the sectors at their ends with its neighbours,
  // and so takes longer stretches of them.
  const std::int64_t row_bytes =
      request.typical(band.channels) * bytes_of(context.memory[band.stripes[0].stores[0].buffer].dtype);
  const int stretch = row_bytes % vector_bytes != 0 ? 2 : 1;
  const int elements =
      std::max(std::min({policy.tile_elements * stretch, 32 * threads,
                         power_at_most(max_tile_bytes / std::max<std::int64_t>(bytes, 1) * 4 / 5)}),
               threads);
  const auto most_of = [&](const Dim& extent) { return power_at_least(request.typical(extent)); };
  const std::int64_t element_bytes = staged.empty() ? 4 : bytes_of(staged[0]->dtype);
  const int positions = std::min(
      {most_of(band.stripes[0].width), power_at_most(policy.tile_row_bytes / element_bytes), 64 / stretch});
  const int channels = std::min(most_of(band.channels), elements / positions);
  return {elements / channels, channels};
}

class TranspositionEmitter {
 public:
  TranspositionEmitter(Arguments& arguments, const Band& band, int threads)
      : arguments_(arguments),
        context_(arguments.context),
        band_(band),
        stripe_(band.stripes[0]),
        threads_(threads),
        elements_(band.rows * stripe_.width * band.channels),
        staged_(staged_reads(context_, band)),
        tile_(tile_sides(context_, band, threads)) {}

  Routine emit() {
    const Dim along = ceil_div(stripe_.width, tile_.positions);
    const Dim across = ceil_div(band_.channels, tile_.channels);
    const Dim blocks = band_.rows * along * across;
    Code types;
    {
      const auto shared = types.open("struct Shared", "};");
      for (std::size_t i = 0; i < staged_.size(); ++i)
        types.line("{} tile{}[{}];", memory_type_name(staged_[i]->dtype), i, tile_.channels * pitch());
    }
    {
      const auto function = code_.open(routine_head);
      const Dim block = declare_variable(code_, 0, "tile", min(blocks, INT32_MAX), "block");
      Printer print(arguments_, code_);
      row_ = declare_variable(code_, 1, "row", band_.rows, print.index(block / across / along));
      first_position_ =
          declare_variable(code_, 2, "along", along, print.index(block / across % along)) * tile_.positions;
      first_channel_ =
          declare_variable(code_, 3, "across", across, print.index(block % across)) * tile_.channels;
      thread_ = declare_variable(code_, 4, "thread", threads_, "thread_index()");
      load_tile();
      code_.add("sync_block();");
      store_tile();
    }
    const std::string ops = describe_ops(roots_of(context_.pool, stripe_.stores));
    return {types.text() + code_.text(),
            blocks * band_.needed,
            {},
            {"transposition", ops.empty() ? "copy" : ops,
             fmt::format("tiles of {} by {}", tile_.positions, tile_.channels), stripe_.stores.size()}};
  }

 private:
  /// A thread's current element within the tile.
  struct Slot {
    Loops loops;
    Dim position;
    Dim channel;
  };

  /// A word of padding spreads a column of the tile over the banks of shared memory.
  int pitch() const {
    const auto narrowest = staged_.empty() ? 4 : static_cast<int>(bytes_of(staged_[0]->dtype));
    return tile_.positions +
           (tile_.positions <= 2 ? 0 : std::min(std::max(4 / narrowest, 1), tile_.positions / 4));
  }

  /// Neighbouring threads take neighbouring vectors along one side of the tile.
  Slot slot_of(bool along_positions, const std::vector<Access>& accesses) const {
    const int side = along_positions ? tile_.positions : tile_.channels;
    const Dim& extent = along_positions ? stripe_.width : band_.channels;
    const int each = tile_.positions * tile_.channels / threads_;
    const auto width =
        static_cast<int>(Addressing(context_, true)
                             .vector_width(accesses, along_positions ? slot::position : slot::channel, extent,
                                           std::gcd(known_divisor(extent), std::min(side, each))));
    const Loops loops{each / width, width};
    const Dim vector = thread_ + loops.run() * threads_;
    const Dim near = vector % (side / width) * width + loops.element();
    const Dim far = vector / (side / width);
    return {loops, along_positions ? near : far, along_positions ? far : near};
  }

  Placement place(const Slot& slot) const {
    Placement at{slot.loops, row_, first_position_ + slot.position, first_channel_ + slot.channel};
    at.bounds = {stripe_.width - 1 - at.position, band_.channels - 1 - at.channel};
    return at;
  }

  Body new_body() {
    Body body(arguments_, code_);
    body.predicates = true;
    return body;
  }

  void load_tile() {
    const Slot slot = slot_of(true, Addressing(context_, true).streams(staged_, {}, elements_));
    const MasksOfExprs limits = find_limits(roots_of(context_.pool, stripe_.stores), true);
    Placement at = place(slot);
    at.limits = &limits;
    Binder bind(arguments_, at);
    Need need{{}, slot.loops};
    for (const Expr* read : staged_) need.roots.push_back(bind(read));
    Body body = new_body();
    body.fetch({need});
    const auto runs = code_.open_loop("r", slot.loops.runs);
    const auto elements = code_.open_loop("e", slot.loops.elements);
    Printer print = body.printer();
    const std::string place = print.index(slot.channel * pitch() + slot.position);
    for (std::size_t i = 0; i < staged_.size(); ++i)
      code_.line("shared.tile{}[{}] = {};", i, place, print.value(need.roots[i]));
  }

  void store_tile() {
    const Slot slot = slot_of(false, Addressing(context_, true).streams({}, stripe_.stores, elements_));
    ExprPool& pool = context_.pool;
    ExprRewriter from_tile(
        pool, [](const Atom&) { return std::nullopt; },
        [&](const Expr& old, Expr copy) {
          const auto staged = std::ranges::find(staged_, &old);
          if (staged == staged_.end()) return pool.intern(std::move(copy));
          return pool.intern({.kind = ExprKind::code,
                              .dtype = old.dtype,
                              .dims = {slot.channel * pitch() + slot.position},
                              .text = fmt::format("shared.tile{}[{{}}]", staged - staged_.begin())});
        });
    Binder bind(arguments_, place(slot));
    std::vector<BoundStore> stores;
    stores.reserve(stripe_.stores.size());
    for (const Store& store : stripe_.stores) stores.push_back(bind(rewritten(from_tile, store)));
    new_body().store(stores);
  }

  Arguments& arguments_;
  const Context& context_;
  const Band& band_;
  const Stripe& stripe_;
  int threads_;
  Dim elements_;
  Exprs staged_;
  TileSides tile_;
  Code code_;
  Dim row_ = 0;
  Dim first_position_ = 0;
  Dim first_channel_ = 0;
  Dim thread_ = 0;
};

}  // namespace

Routine emit_transposition(Arguments& arguments, const Band& band, int threads) {
  return TranspositionEmitter(arguments, band, threads).emit();
}

Dim fills_tiles(const Context& context, const Band& band) {
  const auto [positions, channels] = tile_sides(context, band, map_threads);
  const Dim used = min(band.stripes[0].width, positions) * min(band.channels, channels);
  return min(used / std::max<std::int64_t>(
                        context.request.typical(used) / context.request.policy().map.emptiest_tile, 1),
             1);
}

std::optional<Band> as_transposition(const Context& context, const Piece& piece) {
  const Request& request = context.request;
  const Dim elements = product(piece.extents);
  const std::span<const Dim> extents(piece.extents);
  int last = static_cast<int>(extents.size()) - 1;
  while (last > 0 && extents[last] == 1) --last;
  const auto is_plain = [](const Store& store) { return store.mode == StoreMode::assign; };
  if (last < 1 || !std::ranges::all_of(piece.stores, is_plain) ||
      (!request.small_tiles && request.typical(elements) < request.policy().large_job_elements / 16))
    return std::nullopt;

  for (int axis = last - 1; axis >= 0; --axis) {
    const Exprs reads = reads_across(context, roots_of(context.pool, piece.stores), elements, axis, last);
    if (reads.empty()) continue;
    // The axes before it join it for as long as the input goes on without a gap.
    int first = axis;
    while (first > 0 && step_along(context, *reads[0], first - 1) ==
                            request.typical(product(extents.subspan(first, axis + 1 - first))))
      --first;
    const std::array parts{extents.first(first), extents.subspan(first, axis + 1 - first),
                           extents.subspan(axis + 1)};
    const std::array symbols{row_symbol(product(parts[0])), position_symbol(product(parts[1])),
                             channel_symbol(product(parts[2]))};
    // With a few channels, a warp that stores a line reads from as many lines, and uses all of each.
    if (request.typical(product(parts[2])) <= max_narrow_channels) return std::nullopt;
    const std::int64_t matrix_bytes =
        request.typical(product(extents.subspan(first))) * bytes_of(reads[0]->dtype);
    if (matrix_bytes < request.policy().map.smallest_tiled_bytes) return std::nullopt;
    Indices axes;
    for (std::size_t i = 0; i < parts.size(); ++i)
      std::ranges::copy(unflatten(symbols[i], parts[i]), std::back_inserter(axes));
    return Band{
        .rows = product(parts[0]),
        .stripes = {{product(parts[1]), rewrite_stores(context.pool, piece.stores, replace_axes(axes))}},
        .needed = piece.needed,
        .has_full_vectors = product(parts[1]).constant() && product(parts[2]).constant(),
        .channels = product(parts[2])};
  }
  return std::nullopt;
}

}  // namespace kerf::codegen
