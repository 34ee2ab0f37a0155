// The handle that ops take and return.
#pragma once
#include <memory>
#include <utility>
#include <vector>

#include "kerf/dim.hpp"
#include "kerf/dtype.hpp"

namespace KERF_API kerf {
namespace dsl {
class GraphData;
struct Node;
struct ValueAccess;
enum class Tier : std::uint8_t;
}  // namespace dsl

/// A tensor in a graph: a cheap immutable handle that keeps its graph alive.
class Value {
 public:
  /// A literal. It takes its type from the other operand.
  template <Number T>
  Value(T number) : Value(detail::AnyNumber(number)) {}

  DType dtype() const;
  Shape shape() const;
  int rank() const;
  Dim size(int axis, Where = Where::here()) const;

 private:
  friend dsl::ValueAccess;
  explicit Value(detail::AnyNumber);
  Value(std::shared_ptr<dsl::GraphData>, const dsl::Node*, dsl::Tier);

  std::shared_ptr<dsl::GraphData> graph_;
  const dsl::Node* node_;
  dsl::Tier tier_;
};
using Values = std::vector<Value>;

/// A size as an i64 scalar.
Value as_value(const Dim&);

/// A `Value` or number together with the place where it was passed, which is how operators, having no
/// default arguments, still report their caller's line.
struct Operand {
  Operand(Value operand, Where place = Where::here()) : value(std::move(operand)), where(place) {}
  template <Number T>
  Operand(T number, Where place = Where::here()) : value(number), where(place) {}
  Value value;
  Where where;
};

}  // namespace KERF_API kerf
