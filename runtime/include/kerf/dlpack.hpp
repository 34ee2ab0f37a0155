// Views to and from DLPack. Neither way copies or owns any data.
#pragma once
#include "kerf/dltensor.h"
#include "kerf/tensor.hpp"

namespace KERF_API kerf {

/// The view knows its device, so a program on another one refuses it. Pinned and managed memory suit all.
View from_dlpack(const DLTensor&);
/// Describes a view of memory on this device. Its shape and strides last as long as any copy of the view.
DLTensor to_dlpack(const View&, Device);
DLDataType to_dlpack(DType);

}  // namespace KERF_API kerf
