#include "codegen/pass_log.hpp"

#include <fmt/core.h>

#include "codegen/schedule/draft.hpp"
#include "codegen/schedule/print.hpp"
#include "codegen/schedule/verify.hpp"
#include "dsl/ir/print.hpp"
#include "dsl/ir/verify.hpp"

namespace kerf::codegen {

void PassLog::add(std::string_view pass, const dsl::GraphData& graph) {
  dsl::verify(graph, pass);
  note(pass, to_string(graph));
}

void PassLog::add(const Draft& draft) {
  verify(draft.context, draft.launches);
  note("fuse", to_string(draft.context, draft.fusion));
  note("schedule", to_string(draft.context, draft.launches));
}

void PassLog::begin(std::string_view alternative) { text_ += fmt::format("==== {}\n\n", alternative); }

void PassLog::note(std::string_view pass, std::string form) {
  if (form == last_form_) return;
  text_ += fmt::format("-- after {}\n{}\n", pass, form);
  last_form_ = std::move(form);
}

}  // namespace kerf::codegen
