// The skeletons of device/, embedded when kerf is built.
#pragma once
#include <span>

namespace kerf::codegen {

struct EmbeddedFile {
  /// As generated source includes it.
  const char* name;
  const char* text;
};

std::span<const EmbeddedFile> device_headers();

}  // namespace kerf::codegen
