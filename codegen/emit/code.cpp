#include "codegen/emit/code.hpp"

#include <utility>

namespace kerf::codegen {

std::string Code::body_of(const std::function<void()>& emit) {
  std::string around = std::exchange(text_, {});
  ++depth_;
  emit();
  --depth_;
  return std::exchange(text_, std::move(around));
}

void Code::choose(const std::string& condition, const std::function<void()>& emit_first,
                  const std::string& other_condition, const std::function<void()>& emit_other) {
  const Choice before = std::exchange(last_choice_, {});
  Choice now{condition, other_condition, body_of(emit_first), body_of(emit_other)};
  if (before.end == text_.size() && before.condition == condition &&
      before.other_condition == other_condition) {
    text_.resize(before.start);
    now.first.insert(0, before.first);
    now.other.insert(0, before.other);
  }
  now.start = text_.size();
  {
    const auto first = open_if(condition);
    text_ += now.first;
  }
  if (!now.other.empty()) {
    const auto other = open(other_condition.empty() ? "else" : "else if (" + other_condition + ")");
    text_ += now.other;
  }
  now.end = text_.size();
  last_choice_ = std::move(now);
}

}  // namespace kerf::codegen
