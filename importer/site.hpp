// One node as its operator's function sees it. All errors here are GraphErrors that name the node.
#pragma once
#include "dsl/ops/build.hpp"
#include "importer/fold.hpp"
#include "importer/model.hpp"
#include "importer/operators.hpp"

namespace kerf::importer {

class Site {
 public:
  /// Checks the operands' dtypes.
  Site(const ModelNode&, const Operator&, std::vector<std::optional<Value>> operands, std::int64_t opset,
       Graph, Folder&);

  std::int64_t opset() const { return opset_; }
  Graph graph() const { return graph_; }
  std::size_t result_count() const { return node_.outputs.size(); }

  // ---- operands ----

  bool has(std::size_t i) const { return i < operands_.size() && operands_[i]; }
  const Value& operator[](std::size_t i) const { return *operands_[i]; }
  Values all() const;

  /// The elements of an integer tensor, which must fold. `role` is what messages call it.
  Shape fold(const Value&, std::string_view role) const;
  std::optional<Shape> try_fold(const Value&) const;
  /// A list that is an attribute in early opsets and operand `i` in later ones, if it is given.
  std::optional<Shape> find_list(std::string_view name, std::size_t i) const;
  Shape list(std::string_view name, std::size_t i) const;
  /// The same for one number.
  Dim single(std::string_view name, std::size_t i) const;

  // ---- attributes ----

  const auto& attributes() const { return node_.attributes; }
  /// Nothing if it is not given, and an error if it is of another kind.
  template <class T>
  const T* find(std::string_view name) const {
    const auto found = node_.attributes.find(name);
    if (found == node_.attributes.end()) return nullptr;
    if (!std::holds_alternative<T>(found->second)) refuse_kind(name, T());
    return &std::get<T>(found->second);
  }
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback) != 0; }
  double real(std::string_view name, float fallback) const;
  /// One of `choices`, and the first if it is not given.
  std::string_view choice(std::string_view name, const std::vector<std::string_view>& choices) const;
  /// The attribute `axis`, as an axis of operand 0.
  int axis(std::optional<std::int64_t> fallback = {}) const;

 private:
  [[noreturn]] static void refuse_kind(std::string_view name, const Attribute& example);

  const ModelNode& node_;
  std::vector<std::optional<Value>> operands_;
  std::int64_t opset_;
  Graph graph_;
  Folder& folder_;
};

}  // namespace kerf::importer
