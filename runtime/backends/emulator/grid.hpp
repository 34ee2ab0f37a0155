// Runs a grid on the host. A resident block or cluster is an OS thread, and its CUDA threads are fibers.
//
// The number of resident blocks and the order of blocks, warps and lanes change from launch to
// launch, so that code that depends on any of them goes wrong here too.
#pragma once
#include "runtime/backends/emulator/hooks.hpp"

namespace kerf::runtime {

using KernelEntry = void(const void* parameters);

/// Throws a DeviceError for a misaligned access, a divergent shuffle or barrier, or a wait that does not end.
void run_grid(KernelEntry*, const void* parameters, unsigned blocks, int threads, int cluster_blocks);

EmulatorHooks emulator_hooks();

}  // namespace kerf::runtime
