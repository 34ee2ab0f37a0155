// The routines of a radix sort.
#include "codegen/emit/routine.hpp"

namespace kerf::codegen {

Routine emit_radix_step(Arguments& arguments, const RadixStep& step) {
  const Memory& memory = arguments.context.memory;
  const auto pointer = [&](int buffer) { return buffer < 0 ? "nullptr" : arguments.pointer(buffer); };
  Code code;
  code.line("using Pass = RadixPass<{}, {}, {}>;", type_name(memory[step.keys].dtype),
            type_name(memory[step.counts].dtype), step.rounds);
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
          {"sort", fmt::format("{} by byte {}", step.moves ? "moving" : "counting", step.shift / 8), "", 0}};
}

}  // namespace kerf::codegen
