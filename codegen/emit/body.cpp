#include "codegen/emit/body.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "dsl/symbolic/bounds.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

Loops restricted(const Loops& loops, unsigned varies) {
  return {(varies & run_loop) != 0 ? loops.runs : 1, (varies & element_loop) != 0 ? loops.elements : 1,
          (varies & channel_loop) != 0 ? loops.channels : 1};
}

/// The terms that are multiples of a loop's counter. The compiler shares the sum of the others between steps.
Dim stepping_part(const Dim& x) {
  Dim part = 0;
  for (const Term& term : terms_of(x)) {
    if (std::ranges::any_of(term.factors, [](const AtomRef& factor) { return is_loop_counter(*factor); }))
      part = part + from_term(term);
  }
  return part;
}

/// Whether its place may rest on a value that is computed after the plain loads.
bool needs_floats(const Expr& read) {
  return std::ranges::any_of(post_order(read.inputs), [](const Expr* x) {
    return x->kind == ExprKind::function && is_float(x->dtype);
  });
}

}  // namespace

Transfer Body::plan(const std::vector<Source>& sources, Guard guard, unsigned varies, const Loops& loops,
                    bool at_edge) {
  if (at_edge && edge) add_condition(guard, coarsen(at_first_steps(*edge, varies)));
  std::vector<std::vector<int>> buffers;
  buffers.reserve(sources.size());
  for (const Source& source : sources) buffers.push_back(buffers_of(source));
  Transfer transfer =
      plan_transfer(arguments_, sources, buffers, std::move(guard), restricted(loops, varies));
  // Only the last tile is at the edge, which is not worth more code.
  if (at_edge || is_rare() || sources.size() > 1) return transfer;
  transfer.attempt = plan_attempt(arguments_, transfer, buffers[0], expects_alignment);
  if (!transfer.attempt) transfer.strands = plan_strands(arguments_, transfer, buffers[0]);
  return transfer;
}

std::vector<int> Body::buffers_of(const Source& source) const {
  return source.pointer.empty() ? std::vector{source.buffer} : table_pointers.at(source.pointer);
}

bool Body::is_any_written(const std::vector<Source>& sources) const {
  const auto is_written = [&](int buffer) { return arguments_.context.memory[buffer].is_written(); };
  return std::ranges::any_of(
      sources, [&](const Source& source) { return std::ranges::any_of(buffers_of(source), is_written); });
}

std::string Body::address(Printer& print, const Transfer& transfer, const std::vector<Source>& sources) {
  std::string text;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    const bool is_last = i + 1 == sources.size() || proves_nonnegative(source.chosen);
    if (!is_last) text += print.condition({source.chosen}) + " ? ";
    std::string start = source.pointer.empty() ? arguments_.pointer(source.buffer) : source.pointer;
    const Dim steps = stepping_part(transfer.offsets[i]);
    if (steps != transfer.offsets[i]) start += " + (" + print.index(transfer.offsets[i] - steps) + ")";
    // The compiler would rather multiply each whole index by its stride.
    text += uses_predicates() && steps != unrolled_part(steps) ? "opaque(" + start + ")" : start;
    if (steps != 0) text += " + (" + print.index(steps) + ")";
    if (is_last) break;
    text += " : ";
  }
  return text;
}

void Body::move(const Transfer& transfer, const std::vector<Source>& sources, const std::string& registers,
                std::string_view how) {
  if (transfer.attempt && (how == "load" || how == "store"))
    return try_vectors(transfer, sources, registers, how);
  if (transfer.strands && how == "load") return load_strands(transfer, sources, registers);
  // Under one condition for all elements, they share the arithmetic of their addresses.
  Guard guard = transfer.guard;
  const bool is_shared = transfer.around.elements * transfer.around.channels > 1 &&
                         std::ranges::all_of(guard, [&](const Dim& x) {
                           return (arguments_.context.pool.loops_of(x) & (element_loop | channel_loop)) == 0;
                         });
  const auto all = code_.open_if(is_shared ? printer().condition(std::exchange(guard, {})) : "");
  const auto elements = code_.open_loop("e", transfer.around.elements);
  const auto channels = code_.open_loop("c", transfer.around.channels);
  Printer print = printer();
  const std::int64_t bytes =
      transfer.count * bytes_of(arguments_.context.memory[buffers_of(sources[0])[0]].dtype);
  const bool is_predicated = uses_predicates() && !guard.empty() && transfer.count == transfer.width &&
                             bytes <= 8 && (how == "store" || (how == "load" && !is_any_written(sources)));
  const std::string wanted = print.condition(guard, is_predicated);
  const auto guarded = code_.open_if(is_predicated ? "" : wanted);
  const std::string memory = address(print, transfer, sources);
  const std::string first = print.index(transfer.first_register);
  const std::string own = first == "0" ? registers : registers + " + " + first;
  if (is_predicated) {
    return code_.line("{}_if<u{}>({}, {}, {});", how, 8 * bytes, wanted, how == "load" ? own : memory,
                      how == "load" ? memory : own);
  }
  const std::string shape =
      transfer.count == 1 ? "" : fmt::format("<{}, {}>", transfer.count, transfer.width);
  if (how == "load") {
    code_.line("load{}{}({}, {});", is_any_written(sources) ? "_written" : "", shape, own, memory);
  } else if (how == "store") {
    code_.line("store{}({}, {});", shape, memory, own);
  } else {
    code_.line("KERF_FOR(i, {}) atomic_{}({} + i, {}[{} + i]);", transfer.count, how, memory, registers,
               first);
  }
}

void Body::try_vectors(const Transfer& transfer, const std::vector<Source>& sources,
                       const std::string& registers, std::string_view how) {
  const Attempt& attempt = known(transfer.attempt);
  Transfer otherwise = transfer;
  otherwise.attempt.reset();
  if (attempt.spacing > 1 && how != "load") return move(otherwise, sources, registers, how);
  const auto elements =
      code_.open_loop("e", attempt.along == channel_loop ? std::exchange(otherwise.around.elements, 1) : 1);
  Printer print = printer();
  const std::string memory = address(print, {.around = {}, .offsets = {attempt.offset}}, sources);
  const std::string own = fmt::format("{} + {}", registers, print.index(attempt.first_register));
  // Nearly every run of a peeled row has an element.
  const std::string any =
      attempt.is_certain || expects_alignment ? "" : print.condition(attempt.guard_of_any);
  std::vector<std::string> tests;
  if (!attempt.guard.empty()) tests.push_back(print.condition(attempt.guard));
  if (attempt.tests_alignment) tests.push_back(fmt::format("is_aligned<{}>({})", attempt.width, memory));
  const auto as_vectors = [&] {
    if (how == "store") {
      code_.line("store<{}, {}>({}, {});", attempt.count, attempt.width, memory, own);
    } else if (attempt.spacing > 1) {
      code_.line("load_spaced<{}, {}, {}, {}, {}>({}, {});", attempt.count, attempt.width, attempt.spacing,
                 attempt.phase, is_any_written(sources), own, memory);
    } else {
      code_.line("load<{}, {}, {}>({}, {});", attempt.count, attempt.width, is_any_written(sources), own,
                 memory);
    }
  };
  if (tests.empty()) return as_vectors();
  // Narrow elements that met one by one after the branch would be unpacked in it, which waits for the load.
  const std::int64_t bytes = bytes_of(arguments_.context.memory[buffers_of(sources[0])[0]].dtype);
  const bool meets_in_words = how == "load" && bytes < 4 && !attempt.is_certain;
  const std::string words = meets_in_words ? code_.fresh("words") : "";
  const auto pack = [&] {
    if (meets_in_words) code_.line("pack({}, {});", words, own);
  };
  if (meets_in_words) code_.line("u32 {}[{}] = {{}};", words, attempt.count * bytes / 4);
  code_.choose(
      join(tests, " && "),
      [&] {
        as_vectors();
        pack();
      },
      any,
      [&] {
        if (!attempt.is_certain) move(otherwise, sources, registers, how);
        pack();
      });
  if (meets_in_words) code_.line("memcpy({1}, {0}, sizeof {0});", words, own);
}

void Body::load_strands(const Transfer& transfer, const std::vector<Source>& sources,
                        const std::string& registers) {
  const auto& [offsets, width] = known(transfer.strands);
  Printer print = printer();
  const auto guarded = code_.open_if(print.condition(transfer.guard));
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const std::string memory = address(print, {.around = {}, .offsets = {offsets[i]}}, sources);
    code_.line("load_strand<{}, {}, {}, {}>({} + {}, {});", transfer.around.elements / offsets.size(), width,
               offsets.size(), is_any_written(sources), registers, i, memory);
  }
}

void Body::for_whole_and_edge(const std::function<void(bool)>& emit, const std::string& condition) {
  const bool has_edge = edge && !proves_nonnegative(*edge);
  if (!has_edge || is_rare()) {
    const auto guarded = code_.open_if(condition);
    return emit(has_edge);
  }
  const std::array<std::string, 2> branches =
      condition.empty() ? std::array<std::string, 2>{"if (whole)", "else"}
                        : std::array{"if (whole && " + condition + ")", "else if (" + condition + ")"};
  for (const bool at_edge : {false, true}) {
    const auto branch = code_.open(branches.at(at_edge ? 1 : 0));
    emit(at_edge);
  }
}

std::vector<Body::Fragment> Body::declare(const std::vector<Need>& needs, const Wanted& wanted,
                                          std::string_view suffix) {
  std::vector<Fragment> fragments;
  Exprs every_root;
  for (const Need& need : needs) every_root.insert(every_root.end(), need.roots.begin(), need.roots.end());
  const ExprSet hoisted = wanted ? ExprSet() : values_to_hoist(every_root);
  const auto is_fragment = [&](const Expr* x) {
    return x->kind == ExprKind::read || (!wanted && (hoisted.contains(x) || kept.contains(x)));
  };
  for (const auto& [roots, all] : needs) {
    Exprs chosen = post_order(roots);
    std::erase_if(chosen, [&](const Expr* x) { return !is_fragment(x) || (wanted && !wanted(x)); });
    for (const Expr* x : post_order(chosen)) {
      if (!is_fragment(x) || fragments_.contains(x)) continue;
      const Loops loops = restricted(all, x->loops);
      const std::string name = code_.fresh("x");
      code_.line("{} {}{}[{}][{}] = {{}};", memory_type_name(x->dtype), name, suffix, loops.runs,
                 loops.elements * loops.channels);
      fragments_[x] =
          fmt::format("{}[{}][{}]", name, to_string(loops.run()), to_string(loops.register_index()));
      fragments.push_back(declared_.emplace_back(Fragment{x, loops, name}));
    }
  }
  return fragments;
}

void Body::load(std::vector<Fragment> fragments, const std::string& condition) {
  const auto load_one = [&](const Fragment& fragment, bool at_edge) {
    const auto& [read, loops, name] = fragment;
    const auto runs = code_.open_loop("r", loops.runs);
    if (read->kind != ExprKind::read) {
      const auto elements = code_.open_loop("e", loops.elements);
      const auto channels = code_.open_loop("c", loops.channels);
      return code_.line("{} = {};", fragments_.at(read), printer().formula(*read));
    }
    move(plan(read->sources, read->guard, read->loops, loops, at_edge), read->sources,
         fmt::format("{}[{}]", name, to_string(loops.run())), "load");
  };
  // A gather by the kernel's own results has a guard for each element anyway, so one copy of it will do.
  const auto late = std::ranges::stable_partition(fragments, [](const Fragment& x) {
                      return x.value->kind == ExprKind::read && !x.value->is_late && !needs_floats(*x.value);
                    }).begin();
  if (late != fragments.begin()) {
    for_whole_and_edge(
        [&](bool at_edge) {
          for (const Fragment& fragment : std::span(fragments.begin(), late)) load_one(fragment, at_edge);
        },
        condition);
  }
  const auto guarded = code_.open_if(late == fragments.end() ? "" : condition);
  for (const Fragment& fragment : std::span(late, fragments.end())) {
    load_one(fragment, edge.has_value());
    // Each exact division is a branch. Between those the compiler would start on what follows, and spill it.
    const Expr& x = *fragment.value;
    if (x.is(Function::divide) && x.number == 0 && (x.loops & element_loop) != 0)
      code_.line("make_opaque({});", fragment.name);
  }
}

void Body::fetch(const std::vector<Need>& needs, const Wanted& wanted, const std::string& condition) {
  load(declare(needs, wanted, ""), condition);
}

std::vector<Body::Fragment> Body::declare_ahead(const std::vector<Need>& needs, const Wanted& wanted) {
  return declare(needs, wanted, "_ahead");
}

void Body::take_ahead(const std::vector<Fragment>& fragments) {
  for (const Fragment& fragment : fragments) code_.line("decltype({0}_ahead) {0};", fragment.name);
  for (const Fragment& fragment : fragments) code_.line("take_over({0}, {0}_ahead);", fragment.name);
}

void Body::load_ahead(std::vector<Fragment> fragments) {
  for (Fragment& fragment : fragments) fragment.name += "_ahead";
  load(std::move(fragments));
}

void Body::keep_packed() {
  for (const auto& [read, loops, name] : declared_) {
    if (read->kind == ExprKind::read && is_half(read->dtype) && loops.elements * loops.channels % 2 == 0)
      code_.line("make_opaque({});", name);
  }
}

void Body::forget() {
  fragments_.clear();
  declared_.clear();
}

void Body::fetch_run(std::vector<Need> needs) {
  for (Need& need : needs) need.loops.runs = 1;
  fetch(needs);
}

Need Body::need_of(const BoundStore& store) const {
  return {roots_of(arguments_.context.pool, Store{0, store.target.indices, store.value, store.guard}),
          store.loops};
}

bool Body::try_store_by_warp(const Transfer& transfer, const Source& target, const std::string& registers) {
  const Context& context = arguments_.context;
  const std::int64_t vectors = transfer.count / transfer.width;
  const auto linear = lane_slot ? linear_in_index(transfer.offsets[0], *lane_slot) : std::nullopt;
  if (!linear || linear->slope != transfer.count || !context.pool.behind(target.indices).empty() ||
      transfer.around.elements * transfer.around.channels > 1 ||
      transfer.width != per_vector(context.memory[target.buffer].dtype) || vectors < 2 ||
      vectors > context.request.policy().map.most_staged_vectors)
    return false;
  staged_vectors = std::max(staged_vectors, vectors);
  Printer print = printer();
  const std::string wanted = print.condition(transfer.guard);
  code_.line("store_by_warp<{}>({}, {}, {}, shared.staging);", transfer.count,
             wanted.empty() ? "true" : wanted, address(print, transfer, {target}), registers);
  return true;
}

void Body::store_run(const BoundStore& store, const std::string& registers, bool at_edge) {
  const Transfer transfer =
      plan({store.target}, store.guard, run_loop | element_loop | channel_loop, store.loops, at_edge);
  if (store.mode == StoreMode::assign && try_store_by_warp(transfer, store.target, registers)) return;
  move(transfer, {store.target}, registers,
       store.mode == StoreMode::add   ? "add"
       : store.mode == StoreMode::max ? "max"
       : store.mode == StoreMode::min ? "min"
                                      : "store");
}

std::string Body::check(const BoundStore& store) {
  std::string found = code_.fresh("found");
  code_.line("Finding {};", found);
  {
    const auto runs = code_.open_loop("r", store.loops.runs);
    const auto elements = code_.open_loop("e", store.loops.elements);
    const auto channels = code_.open_loop("c", store.loops.channels);
    Printer print = printer();
    Guard exists = store.guard;
    if (edge) add_condition(exists, *edge);
    std::vector<std::string> operands;
    for (const Expr* operand : store.value->operands) operands.push_back(print.value(operand));
    const auto guarded = code_.open_if(print.condition(exists));
    code_.line("{}.keep_if({}, {});", found, store.value->number, join(operands, ", "));
  }
  return found;
}

void Body::store(std::vector<BoundStore> stores) {
  const auto reports = std::ranges::stable_partition(
      stores, [](const BoundStore& one) { return one.mode != StoreMode::report; });
  // Checks come before any store, behind which the compiler would compute what they share again.
  std::vector<Need> needs;
  for (const BoundStore& one : reports.empty() ? std::span<BoundStore>() : stores)
    needs.push_back(need_of(one));
  fetch(needs);
  std::vector<std::string> findings;
  for (const BoundStore& one : reports) findings.push_back(check(one));
  write({stores.begin(), reports.begin()});
  for (const std::string& found : findings)
    code_.line("{}.report({});", found, arguments_.fault_record(reports.front().target.buffer));
}

void Body::write(const std::vector<BoundStore>& stores) {
  if (stores.empty()) return;
  const auto is_as_long = [&](const BoundStore& store) { return store.loops.runs == stores[0].loops.runs; };
  if (!std::ranges::all_of(stores, is_as_long)) {
    std::vector<BoundStore> parts[2];
    for (const BoundStore& one : stores) parts[is_as_long(one) ? 0 : 1].push_back(one);
    write(parts[0]);
    return write(parts[1]);
  }
  std::vector<Need> needs;
  std::vector<Loops> nests;
  for (const BoundStore& store : stores) {
    needs.push_back(need_of(store));
    if (std::ranges::count(nests, store.loops) == 0) nests.push_back(store.loops);
  }
  fetch(needs);

  // One run at a time, so that only one run's results are live.
  const auto runs = code_.open_loop("r", stores[0].loops.runs);
  std::vector<std::string> names;
  for (const BoundStore& store : stores) {
    code_.line("{} {}[{}];", memory_type_name(store.value->dtype), names.emplace_back(code_.fresh("y")),
               store.loops.elements * store.loops.channels);
  }
  for (const Loops& loops : nests) {
    const auto elements = code_.open_loop("e", loops.elements);
    const auto channels = code_.open_loop("c", loops.channels);
    Printer print = printer();
    for (std::size_t i = 0; i < stores.size(); ++i) {
      if (stores[i].loops == loops)
        code_.line("{}[{}] = {};", names[i], to_string(loops.register_index()), print.value(stores[i].value));
    }
  }
  for_whole_and_edge([&](bool at_edge) {
    for (std::size_t i = 0; i < stores.size(); ++i) store_run(stores[i], names[i], at_edge);
  });
}

}  // namespace kerf::codegen
