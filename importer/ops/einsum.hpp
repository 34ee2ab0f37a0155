#pragma once
#include "importer/site.hpp"

namespace kerf::importer {

/// ONNX's Einsum. The operands are multiplied from the left, and each axis is summed as soon as it can be.
Value einsum(const Site&);

}  // namespace kerf::importer
