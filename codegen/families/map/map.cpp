// The map family: each thread takes one vector column of a band, through a few rows.
#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/emit/routine.hpp"
#include "codegen/families/histogram/histogram.hpp"
#include "codegen/families/map/piece_table.hpp"
#include "codegen/families/map/transposition.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/division.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A stripe at least this many vectors wide fills warps by itself, and so may have code of its own.
constexpr std::int64_t warp_wide = 32;
constexpr std::int64_t max_direct_columns = 1 << 14;

/// Must hold for every stripe's start and not just for the end, since named widths can cancel in their sum.
bool fits_direct_table(const Dim& column) {
  return column.constant().value_or(INT64_MAX) <= max_direct_columns;
}

/// Loads that cannot be vectors take single elements, which the cache serves well. Stores are what must be
/// whole. Many stripes share their code, and that is smallest without vectors where strides are unknown.
std::int64_t vector_for(const Arguments& arguments, const Band& band, const Stripe& stripe,
                        std::int64_t multiple) {
  const bool are_few = band.stripes.size() <= few_entries;
  if (!are_few && !arguments.addressing.is_fast()) return 1;
  const Context& context = arguments.context;
  if (band.shares_divisions) {
    const std::int64_t bytes = bytes_of(context.memory[stripe.stores[0].buffer].dtype);
    multiple = std::gcd(multiple, divide_up(context.request.policy().map.sharing_bytes, bytes));
  }
  return stripe_vector(context, band.rows, stripe, multiple, are_few);
}

class MapEmitter {
 public:
  /// With `whole_rows`, a thread takes all of a row.
  MapEmitter(Arguments& arguments, const Band& band, int threads, bool whole_rows = false)
      : arguments_(arguments),
        context_(arguments.context),
        band_(band),
        threads_(threads),
        table_(arguments, tables_) {
    const Stripe& first = band.stripes[0];
    if (whole_rows || band.peels) {
      vectors_ = {whole_rows ? offset_of(first.width)
                             : per_vector(context_.memory[first.stores[0].buffer].dtype)};
      starts_.push_back(whole_rows ? 1 : ceil_div(first.width - 1, vectors_[0]) + 1);
    } else {
      choose_vectors();
    }
    if (!band.peels) choose_unroll();
  }

  Routine emit() {
    const Dim& columns = starts_.back();
    // Neighbouring threads take neighbouring rows until they fill a block, however narrow the band.
    const std::int64_t row_step =
        unroll_ == 1 ? 1 : (threads_ - 1) / std::max<std::int64_t>(context_.request.typical(columns), 1) + 1;
    const Dim row_groups = ceil_div(band_.rows, row_step * unroll_);
    const Dim blocks = ceil_div(row_groups * row_step * columns, threads_);
    {
      const auto function = code_.open(routine_head);
      Printer print(arguments_, code_);
      const Dim thread = declare_variable(
          code_, 0, "thread", blocks * threads_,
          fmt::format("{}(block) * {} + thread_index()", index_type(blocks * threads_), threads_));
      const Dim line = thread / columns;
      const Dim first = line / row_step * (row_step * unroll_) + line % row_step;
      const std::int64_t most = range_of(first).high;
      const Dim first_row = declare_variable(
          code_, 1, "first_row", most >= INT32_MAX ? Interval::unbounded : most + 1, print.index(first));
      declare_variable(code_, 2, "column", columns, print.index(thread % columns));
      emit_stripes(first_row + Loops{unroll_}.run() * row_step,
                   proves_less(first + (unroll_ - 1) * row_step, band_.rows));
    }
    const std::string staging =
        staged_vectors_ > 0 ? fmt::format(" Quad staging[{}]; ", threads_ * staged_vectors_) : "";
    return {fmt::format("{}struct Shared {{{}}};\n{}", tables_.text(), staging, code_.text()),
            blocks * band_.needed,
            staging.empty() ? std::vector<std::string>() : std::vector<std::string>{"warp_stores"},
            summary()};
  }

 private:
  void choose_vectors() {
    std::int64_t narrowest = vector_bytes;
    for (const Stripe& stripe : band_.stripes) {
      const std::int64_t width =
          vectors_.emplace_back(vector_for(arguments_, band_, stripe, known_divisor(stripe.width)));
      narrowest = std::min(narrowest, width);
    }
    for (std::size_t i = 0; i < vectors_.size(); ++i) {
      const Dim& width = band_.stripes[i].width;
      if (vectors_.size() > 1 && context_.request.typical(width) < warp_wide * vectors_[i])
        vectors_[i] = narrowest;
      starts_.push_back(starts_.back() + width / vectors_[i]);
    }
  }

  /// Enough rows to have its share of bytes in flight for each thread, as long as that leaves enough threads.
  void choose_unroll() {
    std::int64_t bytes = 1;
    std::int64_t ops = 1;
    for (std::size_t i = 0; i < vectors_.size(); ++i) {
      const Exprs exprs = post_order(roots_of(context_.pool, band_.stripes[i].stores));
      std::int64_t loaded = 0;
      for (const Expr* x : exprs)
        loaded += x->kind == ExprKind::read && x->sources[0].node->rank() > 0 ? bytes_of(x->dtype) : 0;
      // A row that is looked up first waits twice, with only its own elements in flight.
      const auto gather = std::ranges::find_if(exprs, [&](const Expr* x) {
        return x->kind == ExprKind::read && !x->inputs.empty() && !x->sources[0].indices.empty() &&
               uses_index(x->sources[0].indices.back(), slot::position);
      });
      if (gather != exprs.end()) loaded = std::min(loaded, bytes_of((*gather)->dtype));
      bytes = std::max(bytes, std::max<std::int64_t>(loaded, 2) * vectors_[i]);
      ops = std::max(ops, std::ssize(exprs) * vectors_[i]);
    }
    const std::int64_t rows = context_.request.typical(band_.rows);
    const std::int64_t wanted =
        std::min({context_.request.varied(context_.request.policy().map.bytes_in_flight) / bytes, 512 / ops,
                  rows, context_.request.typical(band_.rows * starts_.back()) / saturating_threads});
    unroll_ = static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(wanted, 1))));
  }

  /// The code for the number of the stripe that holds `column`.
  void declare_piece() {
    const std::size_t count = vectors_.size();
    const std::vector<Dim> starts(starts_.begin(), starts_.end() - 1);
    if (count <= few_entries) {
      std::vector<std::string> tests;
      for (std::size_t i = 1; i < count; ++i)
        tests.push_back(fmt::format("(column >= {})", arguments_.size(starts[i])));
      code_.line("const int piece = {};", join(tests, " + "));
    } else if (std::ranges::all_of(starts_, fits_direct_table)) {
      std::vector<Dim> pieces;
      for (std::size_t i = 0; i < count; ++i) pieces.resize(known(starts_[i + 1].constant()), i);
      code_.line("const int piece = {};", table_.lookup(pieces, "column"));
    } else {
      code_.add("int piece = 0;");
      const auto search =
          code_.open(fmt::format("for (int step = {}; step > 0; step /= 2)", std::bit_floor(count - 1)));
      code_.line("if (piece + step < {} && column >= {}) piece += step;", count,
                 table_.lookup(starts, "(piece + step)"));
    }
  }

  /// Moves the thread's elements back to where the first store is aligned.
  void peel(Placement& at) {
    const Stripe& stripe = band_.stripes[0];
    const Store& store = stripe.stores[0];
    const Dim start =
        substitute(flatten(store.indices, context_.memory[store.buffer].shape), slot::position, 0);
    const std::string place = Printer(arguments_, code_).index(substitute(start, slot::row, at.row));
    at.position = at.position - declare_variable(code_, 4, "skew", at.loops.elements,
                                                 fmt::format("u32({}) % {}", place, at.loops.elements));
    at.bounds.insert(at.bounds.end(), {at.position, stripe.width - 1 - at.position});
  }

  void emit_stripes(const Dim& row, bool all_rows_exist) {
    std::vector<std::vector<std::vector<BoundStore>>> forms;
    std::unordered_map<std::string, std::size_t> numbers;
    std::vector<Dim> form_of_piece;
    std::vector<Dim> entry_of_piece;
    Dim widest = 1;
    for (std::size_t i = 0; i < vectors_.size(); ++i) {
      const Loops loops{unroll_, static_cast<int>(vectors_[i])};
      const Dim columns = starts_[i + 1] - starts_[i];
      const Dim column = index_symbol(slot::first_variable + 3, "j", columns);
      if (widest == 1 || range_of(columns).high > range_of(widest).high) widest = columns;
      Placement at{.loops = loops,
                   .row = row,
                   .position = column * loops.elements + loops.element(),
                   .bounds = all_rows_exist ? Guard{} : Guard{band_.rows - 1 - row},
                   .folds = vectors_.size() == 1};
      if (band_.peels) peel(at);
      const MasksOfExprs limits =
          at.folds ? find_limits(roots_of(context_.pool, band_.stripes[i].stores), true) : MasksOfExprs();
      at.limits = &limits;
      Binder bind(arguments_, at);
      std::vector<BoundStore> stores;
      for (const Store& store : band_.stripes[i].stores) stores.push_back(bind(store));
      const std::size_t form = numbers.emplace(form_of(arguments_, stores), forms.size()).first->second;
      if (form == forms.size()) forms.emplace_back();
      form_of_piece.emplace_back(form);
      entry_of_piece.emplace_back(forms[form].size());
      forms[form].push_back(std::move(stores));
    }
    forms_ = forms.size();

    if (vectors_.size() > 1) declare_piece();
    if (widest != 1) {
      declare_variable(code_, 3, "j", widest,
                       vectors_.size() == 1
                           ? "column"
                           : "column - " + table_.lookup({starts_.begin(), starts_.end() - 1}, "piece"));
    }
    if (forms.size() > 1) code_.line("const int form = {};", table_.lookup(form_of_piece, "piece"));
    if (forms.size() > 1 && forms.size() < vectors_.size())
      code_.line("const int entry = {};", table_.lookup(entry_of_piece, "piece"));
    for (std::size_t form = 0; form < forms.size(); ++form) {
      const auto branch = code_.open_if(forms.size() > 1 ? fmt::format("form == {}", form) : "");
      Body body(arguments_, code_);
      body.expects_alignment = band_.peels;
      body.predicates = true;
      if (vectors_.size() == 1 && starts_.back() == 1) body.lane_slot = slot::first_variable + 1;
      body.store(table_.generalise(forms[form], forms.size() > 1 ? "entry" : "piece", code_, body));
      staged_vectors_ = body.staged_vectors;
    }
  }

  GroupSummary summary() const {
    Exprs roots;
    for (const Stripe& stripe : band_.stripes) {
      for (const Expr* root : roots_of(context_.pool, stripe.stores)) roots.push_back(root);
    }
    std::string ops = describe_ops(roots);
    if (is_scatter(band_.stripes[0].stores[0].mode)) ops += ops.empty() ? "scatter" : ", scatter";
    return {"map", ops.empty() ? "copy" : ops,
            fmt::format("{}{} in {}; a thread moves {} of up to {}{}",
                        band_.purpose.empty() ? "" : band_.purpose + "; ", counted(vectors_.size(), "piece"),
                        counted(forms_, "form"), counted(unroll_, "vector"),
                        counted(std::ranges::max(vectors_), "element"),
                        band_.shares_divisions ? ", in rows that share their divisions" : ""),
            vectors_.size()};
  }

  Arguments& arguments_;
  const Context& context_;
  const Band& band_;
  int threads_;
  Code code_;
  Code tables_;
  PieceTable table_;
  /// For each stripe: the elements of its vectors, and its first column, which counts vectors.
  std::vector<std::int64_t> vectors_;
  std::vector<Dim> starts_{0};
  int unroll_ = 1;
  std::int64_t staged_vectors_ = 0;
  std::size_t forms_ = 0;
};

/// `rows` rows of `width` elements of a flat band, from `start` on.
Band fold(const Arguments& arguments, const Band& flat, const Dim& start, const Dim& rows,
          std::int64_t width) {
  const Dim position = start + row_symbol(rows) * width + position_symbol(width);
  const auto replace = [&](const Atom& atom) {
    return atom.kind == AtomKind::index && atom.slot == slot::position ? std::optional(position)
                                                                       : std::nullopt;
  };
  return {rows,
          {{width, rewrite_stores(arguments.context.pool, flat.stripes[0].stores, replace)}},
          false,
          flat.needed,
          flat.purpose};
}

}  // namespace

std::vector<Routine> emit_map(Arguments& arguments, const Band& band, int threads) {
  if (is_histogram(band)) return {emit_histogram(arguments, band, threads)};
  if (band.channels != 1) return {emit_transposition(arguments, band, threads)};
  if (!band.is_flat) return {MapEmitter(arguments, band, threads).emit()};
  const Dim& count = band.stripes[0].width;
  std::int64_t width =
      period_of(arguments.context, band.stripes[0], vector_for(arguments, band, band.stripes[0], 0));
  if (range_of(count).high < width) width = 1;
  std::vector<Routine> routines{
      MapEmitter(arguments, fold(arguments, band, 0, count / width, width), threads, true).emit()};
  if (count % width != 0) {
    routines.push_back(
        MapEmitter(arguments, fold(arguments, band, count / width * width, count % width, 1), threads)
            .emit());
    routines.back().summary = {"map", "the same for the elements past the last whole vector", "", 0};
  }
  return routines;
}

}  // namespace kerf::codegen
