// NumPy's .npy format, on bytes in memory.
#pragma once
#include <string>
#include <string_view>

#include "kerf/tensor.hpp"

namespace kerf::runtime {

bool is_npy(std::string_view bytes);

/// A tensor on the cpu device, from either order, either byte order and header versions 1 to 3. Unsigned
/// types past 8 bits become a signed type that holds them. Throws a FileError.
Tensor parse_npy(std::string_view bytes);

/// NumPy has no bf16 or 8-bit floats, so those are written as f32, which holds them exactly.
std::string to_npy(const Tensor&);

}  // namespace kerf::runtime
