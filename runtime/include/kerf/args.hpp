// What goes into a run, and what comes out.
#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "kerf/tensor.hpp"

namespace KERF_API kerf {
namespace runtime {
struct Results;
}

class Arg {
 public:
  Arg(std::string_view name, View view) : name_(name), view_(std::move(view)) {}
  Arg(std::string_view name, const Tensor& tensor) : Arg(name, View(tensor)) {}
  Arg(std::string_view name, const std::vector<View>& list) : name_(name), list_(list) {}
  Arg(std::string_view name, const std::vector<Tensor>& list)
      : name_(name), list_(list.begin(), list.end()) {}
  Arg(std::string_view name, std::initializer_list<Tensor> list) : Arg(name, std::vector<Tensor>(list)) {}
  /// A scalar, or a named size that no shape gives.
  template <Number T>
  Arg(std::string_view name, T number) : name_(name), number_(detail::AnyNumber(number)) {}

  const std::string& name() const { return name_; }

 private:
  friend runtime::Access;
  std::string name_;
  /// With neither of these, the argument is a list.
  std::optional<View> view_;
  std::optional<detail::AnyNumber> number_;
  std::vector<View> list_;
};
using Args = std::vector<Arg>;

class Outputs {
 public:
  Tensor operator[](std::string_view name) const;
  std::vector<Tensor> list(std::string_view name) const;

 private:
  friend runtime::Access;
  explicit Outputs(std::shared_ptr<const runtime::Results> results) : results_(std::move(results)) {}
  std::shared_ptr<const runtime::Results> results_;
};

}  // namespace KERF_API kerf
