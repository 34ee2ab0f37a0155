// What the import concludes from the values that named sizes are likely to have.
#pragma once
#include "kerf/value.hpp"

namespace kerf::importer {

/// A graph has one structure for all runs. Where that depends on a named size, as the branch of PyTorch's
/// `squeeze` depends on whether a size is 1, it is built for large sizes, and other runs are refused.
class Assumptions {
 public:
  /// The value that `size` has whenever the named sizes are large. Throws a GraphError if there is none.
  /// `role` is what messages call it.
  std::int64_t settle(const Dim& size, std::string_view role);
  /// `x`, on the condition that all that was assumed holds.
  Value guard(Value x) const;

 private:
  struct Assumption {
    std::string node;
    /// Must be zero.
    Dim excess;
    std::string text;
  };
  std::vector<Assumption> assumptions_;
};

/// kerf computes a matrix product as a product and a sum, which is far slower than a library's once that is
/// bound by arithmetic rather than by memory.
class SlowProducts {
 public:
  /// Notes the current node if its product, of this shape before the sum, is large and reuses what it reads.
  void note(const Shape& product, const Values& operands_and_result);
  /// One text for the whole model, or nothing.
  std::optional<std::string> warning() const;

 private:
  std::size_t count_ = 0;
  double most_work_ = 0;
  std::string largest_;
};

}  // namespace kerf::importer
