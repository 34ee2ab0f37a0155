// The devices that the tests run on.
#pragma once
#include <vector>

#include "kerf/device.hpp"

namespace kerf::test {

/// The emulator, and cuda if there is a GPU. KERF_TEST_DEVICES, such as "cuda,emulator", restricts them.
const std::vector<Device>& kernel_devices();
/// The reference, then the kernel devices.
const std::vector<Device>& all_devices();
/// Whether cuda is among them.
bool has_gpu();

}  // namespace kerf::test
