#include "codegen/emit/kernel.hpp"

#include <algorithm>

#include "codegen/families/family.hpp"

namespace kerf::codegen {
namespace {

std::vector<Routine> emit_routines(Arguments& arguments, const PlannedLaunch& launch) {
  std::vector<Routine> routines;
  for (const Job& job : launch.jobs) {
    if (const auto* band = std::get_if<Band>(&job)) {
      std::ranges::move(emit_map(arguments, *band, launch.threads), std::back_inserter(routines));
    } else if (const auto* scheduled = std::get_if<ScheduledGroup>(&job)) {
      std::ranges::move(scheduled->group->family->emit(arguments, *scheduled), std::back_inserter(routines));
    } else if (const auto* giants = std::get_if<GiantWalks>(&job)) {
      routines.push_back(emit_giants(arguments, *giants));
    } else if (const auto* step = std::get_if<SortStep>(&job)) {
      routines.push_back(emit_sort_step(arguments, *step));
    } else {
      routines.push_back(emit_summary(arguments, std::get<Summary>(job), launch.threads));
    }
  }
  return routines;
}

/// The routine that needs the most registers decides.
int resident_blocks(const std::vector<Routine>& routines) {
  std::optional<int> least;
  for (const Routine& routine : routines) {
    if (routine.resident_blocks && (!least || routine.resident_blocks < least))
      least = routine.resident_blocks;
  }
  return least.value_or(0);
}

/// Hands each routine its range of blocks. Gives their number.
Dim emit_dispatch(Arguments& arguments, Code& code, const std::vector<Routine>& routines, int cluster) {
  Dim blocks = 0;
  for (std::size_t i = 0; i < routines.size(); ++i) {
    const std::string call = fmt::format("group{0}::run(args, arena.group{0}, block{1});", i,
                                         i == 0 ? "" : " - " + arguments.size(blocks));
    blocks = blocks + routines[i].blocks;
    // The last cluster may have blocks to spare.
    const bool takes_the_rest = i + 1 == routines.size() && blocks % cluster == 0;
    code.add(takes_the_rest ? call : fmt::format("if (block < {}) return {}", arguments.size(blocks), call));
  }
  return ceil_div(blocks, cluster) * cluster;
}

std::string emit_entry(Arguments& arguments, const std::vector<Routine>& routines, const Kernel& kernel,
                       const Neighbours& neighbours, int cluster, Dim& blocks) {
  Code code;
  {
    const auto arena = code.open("union Arena", "};");
    for (std::size_t i = 0; i < routines.size(); ++i) code.line("group{0}::Shared group{0};", i);
  }
  {
    const int resident = resident_blocks(routines);
    const auto function =
        code.open(fmt::format("KERF_{}KERNEL({}, {}{}{})", cluster > 1 ? "CLUSTER_" : "", kernel.name,
                              cluster > 1 ? fmt::format("/*blocks*/ {}, ", cluster) : "", kernel.threads,
                              resident > 0 ? fmt::format(", /*blocks to an SM*/ {}", resident) : ""));
    code.add("KERF_SHARED(Arena, arena);");
    if (neighbours.next) code.add("let_next_kernel_start();");
    if (neighbours.previous) code.add("wait_for_previous_kernel();");
    code.add("const u32 block = block_index();");
    blocks = emit_dispatch(arguments, code, routines, cluster);
  }
  return code.text();
}

Variant assemble(Arguments& arguments, const std::vector<Routine>& routines, const Kernel& kernel,
                 const Neighbours& neighbours, int cluster) {
  Variant variant;
  const std::string entry = emit_entry(arguments, routines, kernel, neighbours, cluster, variant.blocks);
  std::set<std::string> headers{"access"};
  if (arguments.reports_faults()) headers.insert("faults");
  for (const Routine& routine : routines) headers.insert(routine.headers.begin(), routine.headers.end());
  Code head;
  for (const std::string& header : headers) head.line("#include \"kerf/{}.cuh\"", header);
  head.add("using namespace kerf;\n");
  arguments.declare(head);
  variant.source = head.text();
  for (std::size_t i = 0; i < routines.size(); ++i) {
    const GroupSummary& summary = routines[i].summary;
    variant.source += fmt::format("\n// {}: {}\nnamespace group{} {{\n{}}}\n", summary.family, summary.ops, i,
                                  routines[i].source);
  }
  variant.source += "\n" + entry;
  variant.parameters = arguments.parameters();
  return variant;
}

}  // namespace

Kernel emit_kernel(const Context& context, const PlannedLaunch& launch, const Neighbours& neighbours) {
  Arguments fast(context, true);
  const std::vector<Routine> routines = emit_routines(fast, launch);
  Kernel kernel;
  kernel.name = "kerf_" + routines[0].summary.family;
  kernel.threads = launch.threads;
  kernel.boundary = launch.reason;
  for (const Routine& routine : routines) kernel.groups.push_back(routine.summary);
  kernel.fast = assemble(fast, routines, kernel, neighbours, launch.cluster);

  auto [buffers, writes] = traffic_of(context, launch.jobs);
  kernel.reads.assign(buffers.begin(), buffers.end());
  kernel.writes.assign(writes.begin(), writes.end());
  buffers.merge(writes);
  for (const int buffer : buffers) {
    const auto alignment = fast.alignments().find(buffer);
    if (context.memory[buffer].is_callers())
      kernel.requirements.push_back({buffer, alignment == fast.alignments().end() ? 1 : alignment->second});
  }
  // No run takes the general variant of a kernel that asks nothing of the caller's tensors.
  Arguments general(context, false);
  kernel.general = kernel.requirements.empty() ? kernel.fast
                                               : assemble(general, emit_routines(general, launch), kernel,
                                                          neighbours, launch.cluster);
  return kernel;
}

}  // namespace kerf::codegen
