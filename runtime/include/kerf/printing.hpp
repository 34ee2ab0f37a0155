// Printing, for people to read.
#pragma once
#include <iosfwd>

#include "kerf/graph.hpp"
#include "kerf/status.hpp"
#include "kerf/tensor.hpp"

namespace KERF_API kerf {

/// As NumPy prints it. Past 1,000 elements, only the first and last three along each axis are shown. It waits
/// for the tensor's device.
std::ostream& operator<<(std::ostream&, const Tensor&);
/// Its type, and the op and line that made it.
std::ostream& operator<<(std::ostream&, const Value&);
/// The inputs, a line for each op that the user wrote and an output needs, and the outputs.
std::ostream& operator<<(std::ostream&, const Graph&);
std::ostream& operator<<(std::ostream&, const Dim&);
std::ostream& operator<<(std::ostream&, DType);
/// "success", or the message.
std::ostream& operator<<(std::ostream&, const Status&);

}  // namespace KERF_API kerf
