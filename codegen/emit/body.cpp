#include "codegen/emit/body.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/symbolic/bounds.hpp"
#include "support/text.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

Loops restricted(const Loops& loops, unsigned varies) {
  return {(varies & run_loop) != 0 ? loops.runs : 1, (varies & element_loop) != 0 ? loops.elements : 1,
          (varies & channel_loop) != 0 ? loops.channels : 1};
}

/// The place in a run's registers of the current element and channel.
Dim register_index(const Loops& loops) { return loops.element() * loops.channels + loops.channel(); }

bool has_slope(const Dim& offset, int slot, std::int64_t slope) {
  const auto linear = linear_in_index(offset, slot);
  return linear && linear->slope == slope;
}

}  // namespace

/// How one run of a read or store moves between memory and registers.
struct Body::Transfer {
  /// The loops that remain around each call, and the number of neighbours that a call moves.
  Loops around;
  int count = 1;
  std::int64_t width = 1;
  Dim first_register = 0;
  std::vector<Dim> offsets = {};
  Guard guard = {};
};

Body::Transfer Body::plan(const std::vector<Source>& sources, Guard guard, unsigned varies, const Loops& all,
                          bool at_edge) {
  const ExprPool& pool = arguments_.context.pool;
  const Loops loops = restricted(all, varies);
  if (at_edge && edge) add_condition(guard, coarsen(at_first_steps(*edge, varies)));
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
  unsigned kept = run_loop | element_loop | channel_loop;
  if (is_contiguous(channel_loop, slot::lane_channel, loops.channels, 1)) {
    transfer.count = std::exchange(transfer.around.channels, 1);
    kept &= ~unsigned{channel_loop};
    if (is_contiguous(element_loop, slot::element, loops.elements, loops.channels)) {
      transfer.count *= std::exchange(transfer.around.elements, 1);
      kept &= ~unsigned{element_loop};
    }
  }
  transfer.first_register = at_first_steps(register_index(loops), kept);
  transfer.width = transfer.count;
  for (const Source& source : sources) {
    const Dim& offset = transfer.offsets.emplace_back(at_first_steps(source.indices[0], kept));
    transfer.width = arguments_.access_width(buffers_of(source), offset, transfer.width);
  }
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
    text += source.pointer.empty() ? arguments_.pointer(source.buffer) : source.pointer;
    const Dim steps = unrolled_part(transfer.offsets[i]);
    for (const Dim& part : {transfer.offsets[i] - steps, steps}) {
      if (part != 0) text += " + (" + print.index(part) + ")";
    }
    if (is_last) break;
    text += " : ";
  }
  return text;
}

void Body::move(const Transfer& transfer, const std::vector<Source>& sources, const std::string& registers,
                std::string_view how) {
  const auto elements = code_.open_loop("e", transfer.around.elements);
  const auto channels = code_.open_loop("c", transfer.around.channels);
  Printer print = printer();
  const auto guarded = code_.open_if(print.condition(transfer.guard));
  const std::string memory = address(print, transfer, sources);
  const std::string first = print.index(transfer.first_register);
  const std::string own = first == "0" ? registers : registers + " + " + first;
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

void Body::for_whole_and_edge(const std::function<void(bool)>& emit) {
  if (!edge || proves_nonnegative(*edge)) return emit(false);
  for (const bool at_edge : {false, true}) {
    const auto branch = code_.open(at_edge ? "else" : "if (whole)");
    emit(at_edge);
  }
}

void Body::fetch(const std::vector<Need>& needs, const std::function<bool(const Expr*)>& wanted) {
  struct Pending {
    const Expr* read;
    Loops loops;
    std::string name;
  };
  std::vector<Pending> pending;
  for (const auto& [roots, all] : needs) {
    Exprs chosen = post_order(roots);
    std::erase_if(chosen, [&](const Expr* x) { return x->kind != ExprKind::read || (wanted && !wanted(x)); });
    for (const Expr* x : post_order(chosen)) {
      if (x->kind != ExprKind::read || fragments_.contains(x)) continue;
      const Loops loops = restricted(all, x->loops);
      const std::string name = code_.fresh("x");
      code_.line("{} {}[{}][{}] = {{}};", memory_type_name(x->dtype), name, loops.runs,
                 loops.elements * loops.channels);
      fragments_[x] =
          fmt::format("{}[{}][{}]", name, to_string(loops.run()), to_string(register_index(loops)));
      pending.push_back({x, loops, name});
    }
  }
  if (pending.empty()) return;
  for_whole_and_edge([&](bool at_edge) {
    for (const auto& [read, loops, name] : pending) {
      const auto runs = code_.open_loop("r", loops.runs);
      move(plan(read->sources, read->guard, read->loops, loops, at_edge), read->sources,
           fmt::format("{}[{}]", name, to_string(loops.run())), "load");
    }
  });
}

void Body::fetch_run(std::vector<Need> needs) {
  for (Need& need : needs) need.loops.runs = 1;
  fetch(needs);
}

Need Body::need_of(const BoundStore& store) const {
  return {roots_of(arguments_.context.pool, Store{0, store.target.indices, store.value, store.guard}),
          store.loops};
}

void Body::store_run(const BoundStore& store, const std::string& registers, bool at_edge) {
  move(plan({store.target}, store.guard, run_loop | element_loop | channel_loop, store.loops, at_edge),
       {store.target}, registers,
       store.mode == StoreMode::add   ? "add"
       : store.mode == StoreMode::max ? "max"
       : store.mode == StoreMode::min ? "min"
                                      : "store");
}

void Body::report(const BoundStore& store) {
  fetch({need_of(store)});
  const std::string found = code_.fresh("found");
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
  code_.line("{}.report({});", found, arguments_.fault_record(store.target.buffer));
}

void Body::store(std::vector<BoundStore> stores) {
  const auto reports = std::ranges::stable_partition(
      stores, [](const BoundStore& one) { return one.mode != StoreMode::report; });
  write({stores.begin(), reports.begin()});
  for (const BoundStore& one : reports) report(one);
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
        code_.line("{}[{}] = {};", names[i], to_string(register_index(loops)), print.value(stores[i].value));
    }
  }
  for_whole_and_edge([&](bool at_edge) {
    for (std::size_t i = 0; i < stores.size(); ++i) store_run(stores[i], names[i], at_edge);
  });
}

}  // namespace kerf::codegen
