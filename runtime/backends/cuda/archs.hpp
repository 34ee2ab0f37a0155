// GPU architectures, as numbers: 90 stands for sm_90.
#pragma once
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace kerf::runtime {

/// The kernels use instructions that older GPUs lack.
inline constexpr int oldest_arch = 75;

/// 90 for "sm_90". Throws an ArgumentError for any other form.
int parse_arch(const std::string& name);
/// "sm_90" for 90.
std::string arch_name(int arch);
std::vector<std::string> arch_names(const std::set<int>&);

/// Those of `offered` whose cubins should run on this GPU, the nearest first.
std::vector<int> cubin_archs_for(int gpu, const std::set<int>& offered);
/// The nearest of `offered` whose PTX the driver can compile for this GPU.
std::optional<int> ptx_arch_for(int gpu, const std::set<int>& offered);

}  // namespace kerf::runtime
