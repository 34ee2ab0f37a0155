// The routine that summarises a packed_info for the tiles that search it.
#include "codegen/emit/routine.hpp"

namespace kerf::codegen {

std::string packed_rows(Arguments& arguments, int buffer) {
  const std::string starts = arguments.column(buffer, 0);
  return fmt::format("PackedRows<{}>{{{}, {}}}", type_name(arguments.context.memory[buffer].dtype), starts,
                     arguments.column(buffer, 1));
}

Routine emit_summary(Arguments& arguments, const Summary& summary, int threads) {
  Code code;
  code.add("struct Shared { Span chunks[summary_fan_out]; };");
  {
    const auto function = code.open(routine_head);
    code.line("summarise<{}>({}, {}, block, shared.chunks);", threads,
              packed_rows(arguments, arguments.context.memory.buffer_of(summary.descriptor)),
              arguments.pointer(summary.buffer));
  }
  return {code.text(),
          ceil_div(summary.descriptor->shape[0], summary_fan_out * summary_fan_out),
          {"packed"},
          {"summary", "the spans of chunks of packed_info", "", 0}};
}

}  // namespace kerf::codegen
