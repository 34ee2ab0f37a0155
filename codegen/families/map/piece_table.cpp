#include "codegen/families/map/piece_table.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/symbolic/bounds.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// An offset as a sum of products of indices, each with a coefficient that the host knows.
struct Monomial {
  Dim indices;
  Dim coefficient;
};

std::vector<Monomial> monomials_of(const Dim& offset) {
  std::vector<Monomial> monomials{{1, offset_of(offset)}};
  for (const Term& term : terms_of(offset)) {
    Term indices{1, {}};
    Term coefficient{term.coefficient, {}};
    for (const AtomRef& atom : term.factors)
      (atom->has_index ? indices : coefficient).factors.push_back(atom);
    auto same = std::ranges::find(monomials, from_term(indices), &Monomial::indices);
    if (same == monomials.end()) same = monomials.insert(same, {from_term(indices), 0});
    same->coefficient = same->coefficient + from_term(coefficient);
  }
  return monomials;
}

Exprs exprs_of(const Arguments& arguments, const std::vector<BoundStore>& stores) {
  std::vector<Store> plain;
  plain.reserve(stores.size());
  for (const BoundStore& store : stores) plain.push_back({0, store.target.indices, store.value, store.guard});
  return post_order(roots_of(arguments.context.pool, plain));
}

/// A stripe's column has the range of that stripe. In shared code it has them all.
Dim with_any_column(const Dim& indices) {
  return substitute_indices(indices, [](const Atom& symbol) {
    const bool is_column = symbol.name == "j" && range_of(symbol.right).high <= INT32_MAX;
    return is_column ? std::optional(index_symbol(symbol.slot, symbol.name, INT32_MAX)) : std::nullopt;
  });
}

/// What of an offset the pieces of one form must share: how it moves within a vector, and its divisions.
std::string form_of(const Source& source) {
  std::string form = std::to_string(hash(source.chosen));
  for (const auto& [own, coefficient] : monomials_of(source.indices[0])) {
    const Dim indices = with_any_column(own);
    const Atom* symbol = as_atom(indices);
    if (uses_index(indices, slot::element)) form += fmt::format("e{}*{}", hash(indices), hash(coefficient));
    const bool is_variable = symbol && symbol->is_symbol() && symbol->slot < slot::first_dynamic;
    if (indices != 1 && !is_variable) form += fmt::format("m{}", hash(indices));
  }
  return form;
}

bool all_equal(const auto& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

/// The product of sizes of which each value is a constant multiple, or 1.
Dim common_factor(const std::vector<Dim>& values) {
  const auto nonzero = std::ranges::find_if(values, [](const Dim& x) { return x != 0; });
  if (nonzero == values.end() || terms_of(*nonzero).size() != 1) return 1;
  const Dim factor = from_term({1, terms_of(*nonzero)[0].factors});
  const auto is_multiple = [&](const Dim& x) {
    return x == 0 || (!x.constant() && x == factor * terms_of(x)[0].coefficient);
  };
  return std::ranges::all_of(values, is_multiple) ? factor : 1;
}

}  // namespace

std::string form_of(const Arguments& arguments, const std::vector<BoundStore>& stores) {
  std::unordered_map<const Expr*, std::size_t> numbers;
  std::string form;
  const auto add_dims = [&](const std::vector<Dim>& dims) {
    for (const Dim& dim : dims) form += fmt::format("d{}", hash(dim));
  };
  for (const Expr* x : exprs_of(arguments, stores)) {
    numbers.emplace(x, numbers.size());
    form += fmt::format(";{} {} {} {} {}", static_cast<int>(x->kind), static_cast<int>(x->dtype),
                        static_cast<int>(x->function), x->kind == ExprKind::literal ? 0 : x->number,
                        x->node ? x->node->id : -1);
    for (const Expr* operand : x->operands) form += fmt::format(",{}", numbers.at(operand));
    for (const Source& source : x->sources) form += "r" + form_of(source);
    add_dims(x->dims);
    add_dims(x->guard);
  }
  for (const BoundStore& store : stores) {
    form += fmt::format(";s{} {} {} {}", numbers.at(store.value), static_cast<int>(store.mode),
                        store.loops.elements, form_of(store.target));
    add_dims(store.guard);
  }
  return form;
}

std::string PieceTable::array(const std::vector<std::int64_t>& values) {
  const auto [low, high] = std::ranges::minmax(values);
  const DType type = low >= 0 && high <= UINT8_MAX           ? u8
                     : low >= INT16_MIN && high <= INT16_MAX ? i16
                     : low >= INT32_MIN && high <= INT32_MAX ? i32
                                                             : i64;
  std::string name = tables_.fresh("table");
  const auto block = tables_.open(fmt::format("KERF_TABLE {} {}[] =", type_name(type), name), "};");
  std::string line;
  for (const std::int64_t value : values) {
    line += (value == INT64_MIN ? literal_text(Scalar::of_integer(value), i64) : std::to_string(value)) + ",";
    if (line.size() > 100) tables_.add(std::exchange(line, ""));
  }
  if (!line.empty()) tables_.add(line);
  return name;
}

std::string PieceTable::lookup(const std::vector<Dim>& values, const std::string& entry) {
  if (all_equal(values)) return arguments_.size(values[0]);
  if (values.size() <= few_entries) {
    std::string chain;
    for (std::size_t i = 0; i + 1 < values.size(); ++i) {
      if (values[i] != values[i + 1])
        chain += fmt::format("{} <= {} ? {} : ", entry, i, arguments_.size(values[i]));
    }
    return "(" + chain + arguments_.size(values.back()) + ")";
  }
  const bool is_constant = std::ranges::all_of(values, [](const Dim& x) { return x.constant().has_value(); });
  std::vector<std::int64_t> numbers;
  numbers.reserve(values.size());
  for (const Dim& x : values) numbers.push_back(is_constant ? offset_of(x) : arguments_.table_entry(x));
  const bool is_consecutive = std::ranges::adjacent_find(numbers, [](auto a, auto b) {
                                return a == INT64_MAX || b != a + 1;
                              }) == numbers.end();
  const std::string number = is_consecutive ? fmt::format("({} + {})", numbers[0], entry)
                                            : fmt::format("{}[{}]", array(numbers), entry);
  return is_constant ? number : fmt::format("args.table[{}]", number);
}

Dim PieceTable::variable(const std::vector<Dim>& values, const std::string& entry, Code& code) {
  if (all_equal(values)) return values[0];
  // What all values share stays in the expression, where it proves their alignment.
  std::int64_t divisor = 0;
  for (const Dim& x : values) divisor = std::gcd(divisor, known_divisor(x));
  const Dim factor = common_factor(values) * divisor;
  std::vector<Dim> rest;
  Interval range{0, 0};
  for (const Dim& x : values) {
    const Interval own = range_of(rest.emplace_back(x / factor));
    range = {std::min(range.low, own.low), std::max(range.high, own.high)};
  }
  const std::string name = code.fresh("k");
  const Dim symbol = size_symbol(first_table_slot + variables_++, name, range);
  code.line("const {} {} = {};", index_type(symbol), name, lookup(rest, entry));
  return symbol * factor;
}

Source PieceTable::generalise(const std::vector<const Source*>& sources, const std::string& entry, Code& code,
                              Body& body) {
  Source shared = *sources[0];
  std::vector<int> buffers;
  std::vector<Dim> addresses;
  std::vector<Dim> products;
  std::vector<std::vector<Dim>> coefficients;
  for (std::size_t piece = 0; piece < sources.size(); ++piece) {
    addresses.push_back(arguments_.address_of(buffers.emplace_back(sources[piece]->buffer)));
    for (const auto& [indices, coefficient] : monomials_of(sources[piece]->indices[0])) {
      const auto column = std::ranges::find(products, with_any_column(indices)) - products.begin();
      if (column == std::ssize(products)) {
        products.push_back(with_any_column(indices));
        coefficients.emplace_back(sources.size(), 0);
      }
      coefficients[column][piece] = coefficient;
    }
  }
  shared.indices = {0};
  for (std::size_t i = 0; i < products.size(); ++i)
    shared.indices[0] = shared.indices[0] + products[i] * variable(coefficients[i], entry, code);
  if (!all_equal(buffers)) {
    shared.pointer = code.fresh("p");
    code.line("const auto {} = reinterpret_cast<{}*>({});", shared.pointer,
              memory_type_name(arguments_.context.memory[buffers[0]].dtype), lookup(addresses, entry));
    body.table_pointers[shared.pointer] = buffers;
  }
  return shared;
}

std::vector<BoundStore> PieceTable::generalise(const std::vector<std::vector<BoundStore>>& pieces,
                                               const std::string& entry, Code& code, Body& body) {
  if (pieces.size() == 1) return pieces[0];
  ExprPool& pool = arguments_.context.pool;
  std::vector<Exprs> exprs;
  exprs.reserve(pieces.size());
  for (const auto& stores : pieces) exprs.push_back(exprs_of(arguments_, stores));

  ExprRewriter* rewriter = nullptr;
  const auto shared_source = [&](const std::function<const Source*(std::size_t piece)>& source_of) {
    std::vector<const Source*> sources;
    sources.reserve(pieces.size());
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) sources.push_back(source_of(piece));
    const Source shared = generalise(sources, entry, code, body);
    return Source{shared.node, rewriter->indices(shared.indices), (*rewriter)(shared.chosen), shared.buffer,
                  shared.pointer};
  };
  ExprRewriter rewrite(
      pool, [](const Atom&) { return std::nullopt; },
      [&](const Expr& old, Expr copy) {
        const auto number = std::ranges::find(exprs[0], &old) - exprs[0].begin();
        for (std::size_t i = 0; i < old.sources.size(); ++i) {
          copy.sources[i] =
              shared_source([&](std::size_t piece) { return &exprs[piece][number]->sources[i]; });
        }
        std::vector<Dim> literals;
        if (old.kind == ExprKind::literal)
          std::ranges::transform(exprs, std::back_inserter(literals),
                                 [&](const Exprs& own) { return Dim(own[number]->number); });
        if (all_equal(literals)) return pool.intern(std::move(copy));
        const std::string name = code.fresh("k");
        code.line("const {0} {1} = {0}(from_bits<{2}>(i64({3})));", type_name(old.dtype), name,
                  is_float(old.dtype) ? "double" : "i64", lookup(literals, entry));
        return pool.intern({.kind = ExprKind::code, .dtype = old.dtype, .text = name});
      });
  rewriter = &rewrite;

  std::vector<BoundStore> stores = pieces[0];
  for (std::size_t i = 0; i < stores.size(); ++i) {
    stores[i].value = rewrite(stores[i].value);
    stores[i].guard = rewrite.guard(stores[i].guard);
    stores[i].target = shared_source([&](std::size_t piece) { return &pieces[piece][i].target; });
  }
  return stores;
}

}  // namespace kerf::codegen
