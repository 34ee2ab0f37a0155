#include "importer/operators.hpp"

#include <map>

namespace kerf::importer {
namespace {

const Operators& forms_of(std::string_view name) {
  static const Operators none;
  static const auto by_name = [] {
    std::map<std::string_view, Operators> forms;
    for (const Operators& table :
         {activation_operators(), attention_operators(), collective_operators(), convolution_operators(),
          indexing_operators(), loss_operators(), norm_operators(), piece_operators(), pointwise_operators(),
          pool_operators(), product_operators(), quantisation_operators(), resampling_operators(),
          scatter_operators(), sequence_operators(), source_operators(), view_operators()}) {
      for (const Operator& form : table) forms[form.name].push_back(form);
    }
    return forms;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? none : found->second;
}

}  // namespace

Operator Operator::from(int opset, const std::vector<std::string_view>& more_attributes) const {
  Operator later = *this;
  later.since = opset;
  later.attributes.insert(later.attributes.end(), more_attributes.begin(), more_attributes.end());
  return later;
}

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
