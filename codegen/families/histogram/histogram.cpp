#include "codegen/families/histogram/histogram.hpp"

#include <algorithm>

#include "codegen/emit/body.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {

using namespace dsl;

namespace {

constexpr std::int64_t most_shared_bins = 2048;
constexpr std::int64_t shortest_histogram_row = 2048;
/// About as many as a GPU runs at once.
constexpr std::int64_t wanted_histogram_blocks = 1024;
constexpr int elements_per_step = 8;
constexpr std::int64_t most_steps = 32;

/// Whether only the last index of the store changes along a row, and that comes from data.
bool adds_to_few_bins(const std::vector<Store>& stores, const Dim& length, int position_slot) {
  if (stores.size() != 1 || stores[0].mode != StoreMode::add ||
      range_of(length).high < shortest_histogram_row)
    return false;
  const Indices& indices = stores[0].indices;
  bool is_one_line = true;
  for (const Dim& index : std::span(indices).first(indices.size() - 1)) {
    for_each_index(index, [&](const Atom& x) {
      is_one_line &= x.slot != position_slot && x.slot < slot::first_dynamic;
    });
  }
  const Atom* bin = as_atom(indices.back());
  return is_one_line && bin && bin->kind == AtomKind::index && bin->slot >= slot::first_dynamic &&
         range_of(indices.back()).high < most_shared_bins;
}

/// Adds the elements of one step to the block's histogram.
void emit_counting(Arguments& arguments, Code& code, const Store& store, const Placement& at) {
  Binder bind(arguments, at);
  Body body(arguments, code);
  const BoundStore bound = bind(store);
  const Expr* bin = bind(arguments.context.pool.behind(*as_atom(store.indices.back())));
  body.fetch({body.need_of(bound)});
  const auto runs = code.open_loop("r", at.loops.runs);
  const auto elements = code.open_loop("e", at.loops.elements);
  Printer print = body.printer();
  const std::string place = print.value(bin);
  const auto guarded = code.open_if(print.condition(bound.guard));
  code.line("shared.sums.add({}, {});", place, print.value(bound.value));
}

/// Adds the bins that are not zero to the row's own.
void emit_handing_over(Arguments& arguments, Code& code, Store store, const Dim& row, int threads) {
  ExprPool& pool = arguments.context.pool;
  const std::int64_t bins = range_of(store.indices.back()).high + 1;
  const DType type = arguments.context.memory[store.buffer].dtype;
  const auto loop =
      code.open(fmt::format("for (int bin = thread_index(); bin < {}; bin += {})", bins, threads));
  code.add("if (shared.sums.total(bin) == 0) continue;");
  store.indices.back() = index_symbol(slot::first_variable + 4, "bin", bins);
  store.value = pool.intern({.kind = ExprKind::code, .dtype = type, .text = "shared.sums.total(bin)"});
  store.guard.clear();
  Body(arguments, code).store({Binder(arguments, {{}, row})(store)});
}

}  // namespace

bool is_histogram(const Piece& piece) {
  return !piece.extents.empty() &&
         adds_to_few_bins(piece.stores, piece.extents.back(), std::ssize(piece.extents) - 1);
}

bool is_histogram(const Band& band) {
  return band.stripes.size() == 1 &&
         adds_to_few_bins(band.stripes[0].stores, band.stripes[0].width, slot::position);
}

Routine emit_histogram(Arguments& arguments, const Band& band, int threads) {
  const Context& context = arguments.context;
  const Dim& length = band.stripes[0].width;
  const Store& store = band.stripes[0].stores[0];
  const auto streams = arguments.addressing.streams(roots_of(context.pool, store), {}, band.rows * length);
  const auto width = static_cast<int>(std::min<std::int64_t>(
      arguments.addressing.vector_width(streams, slot::position, length, known_divisor(length)),
      elements_per_step));
  const Loops loops{elements_per_step / width, width};
  const std::int64_t per_step = std::int64_t{threads} * elements_per_step;
  // Integers add in any order, so the run's own sizes can say how much a block takes.
  const Dim steps = max(min(band.rows * length / (per_step * wanted_histogram_blocks), most_steps), 1);
  const Dim spans = ceil_div(length, per_step * steps);

  Code code;
  code.line("struct Shared {{ SharedBins<{}, {}> sums; }};", type_name(context.memory[store.buffer].dtype),
            range_of(store.indices.back()).high + 1);
  {
    const auto function = code.open(routine_head);
    const std::string count = arguments.size(spans);
    const Dim row = declare_variable(code, 0, "own_row", band.rows, fmt::format("block / u32({})", count));
    const Dim span = declare_variable(code, 1, "span", spans, fmt::format("block % u32({})", count));
    const Dim thread = declare_variable(code, 2, "thread", threads, "thread_index()");
    code.line("shared.sums.clear({});", threads);
    code.add("sync_block();");
    {
      const auto loop =
          code.open(fmt::format("KERF_ROLLED for (int step = 0; step < {}; ++step)", arguments.size(steps)));
      const Dim step = span * steps + index_symbol(slot::first_variable + 3, "step", steps);
      const Dim position = ((step * loops.runs + loops.run()) * threads + thread) * width + loops.element();
      emit_counting(arguments, code, store, {loops, row, position, 0, {length - 1 - position}});
    }
    code.add("sync_block();");
    emit_handing_over(arguments, code, store, row, threads);
  }
  return {
      code.text(),
      band.rows * spans * band.needed,
      {"histogram"},
      {"histogram", "scatter_add",
       fmt::format("a block sums {} elements in shared memory", context.request.typical(per_step * steps)),
       1}};
}

}  // namespace kerf::codegen
