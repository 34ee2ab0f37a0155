// The routines of the sorts that work through memory.
#include "codegen/emit/routine.hpp"

namespace kerf::codegen {
namespace {

Routine emit_radix_step(Arguments& arguments, const RadixStep& step) {
  const Memory& memory = arguments.context.memory;
  const auto pointer = [&](int buffer) { return buffer < 0 ? "nullptr" : arguments.pointer(buffer); };
  Code code;
  code.line("using Pass = RadixPass<{}, {}, {}, Keys::{}>;", type_name(memory[step.keys].dtype),
            type_name(memory[step.counts].dtype), step.rounds,
            step.sort->index == 0 ? "labelled"
            : step.sort->largest  ? "falling_floats"
                                  : "rising_floats");
  code.line("using Shared = Pass::{};", step.moves ? "Shared" : "Histogram");
  {
    const auto function = code.open(routine_head);
    const std::string keys = pointer(step.keys);
    const std::string length = arguments.size(step.length);
    code.line("const Pass pass{{{}, {}, {}, {}, block}};", keys, length, arguments.size(step.spans),
              step.shift);
    const std::string counts = pointer(step.counts);
    if (step.moves) {
      const std::string labels = pointer(step.labels);
      const std::string moved_keys = pointer(step.moved_keys);
      code.line("pass.move({}, {}, {}, {}, shared);", labels, counts, moved_keys, pointer(step.moved_labels));
    } else {
      code.line("{}[i64(block) * digits + thread_index()] = pass.count(shared);", counts);
    }
  }
  return {code.text(),
          step.rows * step.spans * min(step.length, 1),
          {"radix_sort"},
          {"sort", fmt::format("{} by byte {}", step.moves ? "moving" : "counting", step.shift / 8), "", 0},
          arguments.context.request.policy().sort.radix_blocks};
}

Routine emit_merge_step(Arguments& arguments, const MergeStep& step) {
  const Memory& memory = arguments.context.memory;
  const dsl::Node& sort = *step.sort;
  const int values = memory.buffer_of(sort.operands[0]);
  const Dim rows = sort.rank() == 1 ? 1 : sort.shape[0];
  // Most merges have little or nothing to do, so one wave of blocks shares the tiles.
  const Request& request = arguments.context.request;
  const int wave = request.target->multiprocessors * request.policy().sort.merging_blocks;
  const Dim blocks = step.width == 0 ? rows * step.tiles : min(rows * step.tiles, wave);
  Code code;
  code.line("using Sort = MergeSort<{}, {}, {}, {}, /*MovesValues*/ {}, /*Largest*/ {}, {}, {}>;",
            memory_type_name(memory[values].dtype), type_name(step.key), type_name(step.label),
            memory_type_name(memory[step.result].dtype), sort.index == 1, sort.largest, step.held,
            step.stride);
  code.add("using Shared = Sort::Shared;");
  {
    const auto function = code.open(routine_head);
    const std::array members{arguments.rows(values), arguments.rows(step.result),
                             arguments.size(sort.shape.back()), arguments.size(step.tiles)};
    code.line("const Sort sort{{{}, {}, {}, {}}};", members[0], members[1], members[2], members[3]);
    code.line("auto* const cuts = reinterpret_cast<Sort::Cut*>({});", arguments.pointer(step.cuts));
    code.line("auto* const to = reinterpret_cast<Sort::Item*>({});", arguments.pointer(step.to));
    if (step.width == 0) {
      code.line("sort.sort_tile({}, cuts, to, shared, block);",
                arguments.column(memory.buffer_of(sort.operands[1])));
    } else {
      code.line("const auto* const from = reinterpret_cast<Sort::Item*>({});", arguments.pointer(step.from));
      // As a parameter, so that all merges are one kernel.
      code.line("const i64 width = args.table[{}];", arguments.table_entry(step.width));
      code.line("const u32 blocks = {};", arguments.size(blocks));
      code.line("sort.merge_pieces(cuts, from, to, width, {}, blocks, shared, block);", arguments.size(rows));
    }
  }
  return {code.text(),
          blocks * step.needed,
          {"merge_sort"},
          {"sort", step.width == 0 ? "sorting tiles" : "merging the segments that cross tiles", "", 0},
          request.policy().sort.merging_blocks};
}

}  // namespace

Routine emit_sort_step(Arguments& arguments, const SortStep& step) {
  if (const auto* select = std::get_if<SelectStep>(&step.work))
    return emit_select_step(arguments, *select, step.threads);
  const auto* radix = std::get_if<RadixStep>(&step.work);
  return radix ? emit_radix_step(arguments, *radix)
               : emit_merge_step(arguments, std::get<MergeStep>(step.work));
}

}  // namespace kerf::codegen
