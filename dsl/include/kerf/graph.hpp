// A computation: named inputs, ops on them, and named outputs.
#pragma once
#include <filesystem>
#include <initializer_list>
#include <string_view>

#include "kerf/value.hpp"

namespace KERF_API kerf {

/// Copies of a `Graph` refer to one graph. Build it from one thread at a time.
class Graph {
 public:
  Graph();

  /// A named size: one number across all inputs of a run. The same name gives the same size.
  Dim dim(std::string_view name, Where = Where::here());

  Value input(std::string_view name, DType, const Shape&, Where = Where::here());
  /// Inputs called name_0, name_1, ..., which a run may also pass as one list.
  Values input_list(std::string_view name, std::size_t count, DType, const Shape&, Where = Where::here());
  /// A host number given at each run, never compiled in.
  Value scalar(std::string_view name, DType, Where = Where::here());

  /// A tensor that comes with the program, in row-major order.
  template <Number T>
  Value constant(const std::vector<T>& data, const Shape& shape, Where where = Where::here()) {
    for (const T element : data) {
      if (detail::passes_i64(element))
        throw GraphError("constant: an element of 2^63 or more does not fit i64");
    }
    const std::vector<detail::Stored<T>> stored(data.begin(), data.end());
    return constant(stored.data(), stored.size(), dtype_of<T>(), shape, where);
  }
  template <Number T>
  Value constant(std::initializer_list<T> data, const Shape& shape, Where where = Where::here()) {
    return constant(std::vector<T>(data), shape, where);
  }
  /// The same from `count` raw elements of any dtype.
  Value constant(const void* data, std::size_t count, DType, const Shape&, Where = Where::here());

  /// 0, 1, ..., count - 1.
  Value iota(const Dim& count, DType = i32, Where = Where::here());
  Value full(DType, const Shape&, const Value& fill, Where = Where::here());

  void output(std::string_view name, const Value&, Where = Where::here());
  /// Outputs called name_0, name_1, ..., which a run may also take as one list.
  void output_list(std::string_view name, const Values&, Where = Where::here());

  /// After a run, the argument of `input` holds `next`, which has its dtype and shape. Every read in the
  /// graph sees the old contents. Where `next` is a chain of scatters into `input`, through any reshapes and
  /// permutes, only the indexed elements are touched.
  void update(const Value& input, const Value& next, Where = Where::here());

  /// Writes versioned JSON that keeps every bit. If it fails, an older file at the path stays whole.
  void save(const std::filesystem::path&) const;
  /// Checks the graph as building does. Any fault is a FileError.
  static Graph load(const std::filesystem::path&);

 private:
  friend dsl::ValueAccess;
  std::shared_ptr<dsl::GraphData> data_;
};

}  // namespace KERF_API kerf
