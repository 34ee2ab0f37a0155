#pragma once
#include "importer/site.hpp"

namespace kerf::importer {

/// ONNX's Resize and Upsample, one axis after the other.
Value resized(const Site&);

}  // namespace kerf::importer
