// Where an element lies in its buffer, and how wide an access to it can be. This is all in which a
// kernel's fast and general variants differ.
#pragma once
#include "codegen/ir/context.hpp"
#include "codegen/ir/group.hpp"

namespace kerf::codegen {

struct Access {
  int buffer;
  /// In elements.
  Dim offset;
  Indices indices;
};

/// The typical distance in a dense tensor between the elements at two neighbouring values of an index symbol.
std::int64_t step_along(const Request&, const Indices&, const Shape&, int slot);
/// The same for a read. It is 0 for one whose place comes from data.
std::int64_t step_along(const Context&, const Expr& read, int slot);

class Addressing {
 public:
  Addressing(const Context& context, bool fast) : context_(context), fast_(fast) {}

  bool is_fast() const { return fast_; }
  Dim stride(int buffer, int axis) const;
  Dim offset(int buffer, const Indices&) const;
  /// How many elements, up to a vector's, the address of this offset is known to be a multiple of.
  std::int64_t alignment(int buffer, const Dim& offset) const;

  /// The reads behind `roots` and these stores, for the buffers that are not small beside `elements`.
  /// They are the ones that decide a kernel's speed.
  std::vector<Access> streams(const Exprs& roots, const std::vector<Store>& stores,
                              const Dim& elements) const;
  bool is_stream(int buffer, const Dim& elements) const;

  /// The widest power of two, dividing `multiple`, for which all accesses are vectors along an index symbol.
  std::int64_t vector_width(const std::vector<Access>&, int slot, const Dim& extent,
                            std::int64_t multiple) const;
  /// The width at which the narrowest of these accesses would be a whole vector.
  std::int64_t full_width(const std::vector<Access>&) const;

 private:
  const Context& context_;
  bool fast_;
};

}  // namespace kerf::codegen
