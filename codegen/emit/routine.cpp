#include "codegen/emit/routine.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace kerf::codegen {

std::string carry_word(Arguments& arguments, const ScheduledGroup& scheduled, const Dim& offset) {
  return fmt::format("{} + {}", arguments.pointer(scheduled.carry_buffer),
                     arguments.size(scheduled.carry_offset + offset));
}

Dim declare_variable(Code& code, int number, const std::string& name, const Dim& extent,
                     const std::string& value) {
  Dim symbol = dsl::index_symbol(slot::first_variable + number, name, extent);
  code.line("const {} {} = {};", index_type(symbol), name, value);
  return symbol;
}

std::string describe_ops(const Exprs& roots) {
  std::vector<std::string> names;
  for (const Expr* x : post_order(roots)) {
    const bool gathers = x->kind == ExprKind::read && !x->inputs.empty();
    if (x->kind != ExprKind::function && x->kind != ExprKind::search && !gathers) continue;
    const std::string name(gathers                       ? "gather"
                           : x->kind == ExprKind::search ? "search"
                                                         : dsl::info(x->function).name);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return join(names, ", ");
}

}  // namespace kerf::codegen
