#include "importer/operators.hpp"

#include <map>

namespace kerf::importer {
namespace {

const Operators& forms_of(std::string_view name) {
  static const Operators none;
  static const auto by_name = [] {
    std::map<std::string_view, Operators> forms;
    for (const Operators& table : {pointwise_operators(), source_operators(), view_operators(),
                                   piece_operators(), collective_operators()}) {
      for (const Operator& form : table) forms[form.name].push_back(form);
    }
    return forms;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? none : found->second;
}

}  // namespace

const Operator* find_operator(std::string_view name, std::int64_t opset) {
  const Operator* latest = nullptr;
  for (const Operator& form : forms_of(name)) {
    if (form.since <= opset) latest = &form;
  }
  return latest;
}

const Operator* first_form(std::string_view name) {
  const Operators& forms = forms_of(name);
  return forms.empty() ? nullptr : forms.data();
}

}  // namespace kerf::importer
