// From ONNX's indices, which lie in [-size, size), to kerf's, where -1 means "no element" and all other
// negative ones are bad data.
#pragma once
#include "importer/site.hpp"

namespace kerf::importer {

/// Indices into one axis of `data`. Those that are known now are checked now. A bad one never becomes -1.
Value wrapped_indices(const Site&, const Value& indices, const Value& data, int axis);

/// The same as i64, for arithmetic that would hide a bad index from the gather or scatter that it leads to.
Value verified_indices(const Site&, const Value& indices, const Value& data, int axis);

/// The operands of GatherND or ScatterND, with the axes that the tuples index merged into one.
struct Tuples {
  /// The first `batch_rank` axes of both are matched and not indexed.
  Tuples(const Site&, const Value& data, const Value& indices, int batch_rank);

  /// How many of the data's axes are merged, with those of the batch.
  int depth;
  /// [rows, the remaining axes...].
  Value rows;
  /// The row of each tuple.
  Value row_indices;
};

/// Refuses the indices of GatherElements or ScatterElements if they have another rank than the data, or are
/// larger on another axis than the indexed one. Gives the data.
Value check_element_indices(Value data, const Value& indices, int axis);

}  // namespace kerf::importer
