// One node as its operator's function sees it. All errors here are GraphErrors that name the node.
#pragma once
#include "dsl/ops/build.hpp"
#include "importer/folding/fold.hpp"
#include "importer/forecasts.hpp"
#include "importer/model.hpp"
#include "importer/operators.hpp"

namespace kerf::importer {

/// What a name in a model stands for: a tensor, or a sequence of them.
using Item = std::variant<Value, Values>;

/// What the nodes of a model share while its graph is built.
struct Translation {
  Graph graph;
  Folder folder{dsl::ValueAccess::graph(graph)};
  Assumptions assumptions;
  SlowProducts slow_products;
};

class Site {
 public:
  /// Checks the operands' dtypes. One that is left out is null.
  Site(const ModelNode&, const Operator&, std::vector<const Item*> operands, Translation&);

  const Operator& form() const { return form_; }
  std::int64_t opset() const { return node_.opset; }
  Graph graph() const { return shared_.graph; }
  Assumptions& assumptions() const { return shared_.assumptions; }
  SlowProducts& slow_products() const { return shared_.slow_products; }
  std::size_t result_count() const { return node_.outputs.size(); }

  // ---- operands ----

  bool has(std::size_t i) const { return i < operands_.size() && operands_[i]; }
  const Value& operator[](std::size_t i) const { return std::get<Value>(*operands_[i]); }
  const Values& sequence(std::size_t i) const { return std::get<Values>(*operands_[i]); }
  Values all() const;

  /// The elements of an integer tensor, which must fold. `role` is what messages call it.
  Shape fold(const Value&, std::string_view role) const;
  std::optional<Shape> try_fold(const Value&) const;
  /// The same for a float tensor, whose elements must be constants.
  std::vector<double> fold_reals(const Value&, std::string_view role) const;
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
  /// One that must lie between `least` and the limit on elements.
  std::int64_t amount(std::string_view name, std::int64_t least,
                      std::optional<std::int64_t> fallback = {}) const;
  /// A list of `length` such numbers, each of which is `least` if the list is not given.
  Sizes amounts(std::string_view name, std::int64_t least, std::size_t length) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback) != 0; }
  double real(std::string_view name, float fallback) const;
  /// One of `choices`, and the first if it is not given.
  std::string_view choice(std::string_view name, const std::vector<std::string_view>& choices) const;
  /// From a TensorProto.DataType. The fallback stands in for 0 too, which means undefined.
  DType dtype(std::string_view name, DType fallback) const;
  /// The attribute `axis`, as an axis of operand 0.
  int axis(std::optional<std::int64_t> fallback = {}) const;

 private:
  [[noreturn]] static void refuse_kind(std::string_view name, const Attribute& example);

  const ModelNode& node_;
  const Operator& form_;
  std::vector<const Item*> operands_;
  Translation& shared_;
};

}  // namespace kerf::importer
