#include "codegen/families/select/segment_selection.hpp"

#include <algorithm>

#include "codegen/emit/routine.hpp"
#include "codegen/families/loop/loop_layout.hpp"
#include "codegen/families/select/selection.hpp"
#include "codegen/schedule/demand.hpp"
#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

constexpr int elements_of_run = 4;
constexpr int most_selecting_threads = 1024;

Dim rows_of(const Node& select) { return select.rank() == 1 ? 1 : select.shape[0]; }

}  // namespace

bool selects_in_segments(const Node& top_k, const Request& request) {
  const Node& x = *top_k.operands[0];
  const Dim& k = top_k.dims[1];
  const std::int64_t most = range_of(request.within_profile(k)).high;
  const DType label = label_type_for(request.within_profile(x.shape[0]), top_k.dtype);
  if (most > 2 * most_selecting_threads || !fits_selection(most, key_type_for(x.dtype), label)) return false;
  const Dim& count = top_k.dims[0];
  const std::int64_t usual =
      std::max(usual_segment_length(request, x.shape[0], count), 2 * request.typical(k));
  // A few segments take a sort's many launches longer than a block each.
  return usual >= request.policy().sort.shortest_selected ||
         request.typical(count) <= request.target->multiprocessors;
}

std::vector<SortStep> plan_segment_selection(const Node& select, int result, int first,
                                             const Request& request, Memory& memory) {
  const Policy::Sort& policy = request.policy().sort;
  const Node& values = *select.operands[0];
  const Dim& length = values.shape.back();
  const Dim& count = select.dims[0];
  const Dim rows = rows_of(select);
  SelectStep step{.select = &select,
                  .key = key_type_for(values.dtype),
                  .label = label_type_for(length, select.dtype),
                  .capacity = power_at_least(std::max<std::int64_t>(range_of(select.dims[1]).high, 4)),
                  .runs = 0,
                  .spans = 0,
                  .pieces = -1};

  // One round should take a segment of twice the usual length, and mostly bring new elements.
  const std::int64_t usual = usual_segment_length(request, length, count);
  const int most_runs = std::max(policy.selected_runs / (step.key == i32 && step.label == i32 ? 1 : 2), 1);
  const bool are_few = request.typical(rows * count) <= request.target->multiprocessors;
  const std::int64_t for_length = std::min<std::int64_t>(2 * usual / (most_runs * elements_of_run),
                                                         policy.selecting_threads * (are_few ? 4 : 1));
  const int threads = std::clamp(power_at_least(std::max(2 * step.capacity, for_length)), 2 * warp_size,
                                 most_selecting_threads);
  step.runs = std::min(power_at_least(divide_up(std::max(2 * usual, 8 * step.capacity),
                                                std::int64_t{threads} * elements_of_run)),
                       most_runs);

  const std::int64_t narrowest_span = std::int64_t{threads} * step.runs * elements_of_run;
  const std::int64_t wave =
      std::min(policy.most_spans, request.target->multiprocessors * (most_selecting_threads / threads));
  const Dim any = min(min(count, select.dims[1]), 1);
  step.spans = min((max(length, 1) - 1) / narrowest_span * 2, ceil_div(wave, max(rows, 1))) * any;
  step.pieces =
      memory.add_workspace("pieces", step.label, {rows * step.spans * 2 * (step.capacity * 3 / 2 + 2)});

  const int x = memory.buffer_of(&values);
  const int offsets = memory.buffer_of(select.operands[1]);
  std::vector<SortStep> steps;
  if (range_of(step.spans).high > 0)
    steps.push_back({first++, step, {x, offsets}, {step.pieces}, usual <= narrowest_span, threads});
  step.result = result;
  steps.push_back({first, step, {x, offsets, step.pieces}, {result}, false, threads});
  return steps;
}

Routine emit_select_step(Arguments& arguments, const SelectStep& step, int threads) {
  const Memory& memory = arguments.context.memory;
  const Node& select = *step.select;
  const int values = memory.buffer_of(select.operands[0]);
  const int offsets = memory.buffer_of(select.operands[1]);
  Code code;
  code.line("using Select = SegmentSelect<{}, {}, {}, {}, /*Largest*/ {}, /*Spare*/ {}, {}, {}, {}>;",
            memory_type_name(memory[values].dtype), type_name(step.key), type_name(step.label),
            memory_type_name(memory[offsets].dtype), select.largest, select.spare_bits, threads, step.runs,
            step.capacity);
  code.add("using Shared = Select::Shared;");
  {
    const auto function = code.open(routine_head);
    const std::array members{arguments.rows(values), arguments.column(offsets),
                             arguments.size(select.operands[0]->shape.back()), arguments.size(select.dims[1]),
                             arguments.size(step.spans)};
    code.line("const Select select{{{}, {}, {}, int({}), u32({})}};", members[0], members[1], members[2],
              members[3], members[4]);
    code.line("auto* const pieces = reinterpret_cast<Select::Piece*>({});", arguments.pointer(step.pieces));
    if (step.result < 0) {
      code.add("select.select_in_span(pieces, shared, block);");
    } else {
      code.line("select.select_in_segment</*Sorted*/ {}, {}>(pieces, {}, shared, block);", select.sorted,
                memory_type_name(memory[step.result].dtype), arguments.rows(step.result));
    }
  }
  return {
      code.text(),
      rows_of(select) * (step.result < 0 ? step.spans : select.dims[0] * min(select.dims[1], 1)),
      {"segment_select"},
      {"select", step.result < 0 ? "within pieces of the longest segments" : "a block to a segment", "", 0},
      most_selecting_threads / threads};
}

}  // namespace kerf::codegen
