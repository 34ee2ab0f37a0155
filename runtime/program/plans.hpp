// A graph's plans, one for each profile, and their binaries.
#pragma once
#include "codegen/plan.hpp"
#include "codegen/request.hpp"
#include "dsl/ir/graph_data.hpp"
#include "runtime/backends/cuda/nvrtc.hpp"
#include "runtime/cache/kernel_cache.hpp"

namespace kerf::runtime {

using Plans = std::vector<codegen::Plan>;

Plans make_plans(const dsl::GraphData&, const std::vector<codegen::Request>&);

/// The fast and then the general variant of each kernel of each plan. Binaries come in this order too.
std::vector<CompileJob> compile_jobs(const Plans&, const Toolchain&);
std::size_t variant_count(const Plans&);

/// The cubin or the PTX of each of NVRTC's binaries.
std::vector<Binary> parts_of(std::span<const Binary>, std::string_view GpuCode::* part);

/// A sentence for each kernel whose code is not optimised. `code` starts in the order of `compile_jobs`.
std::vector<std::string> unoptimised_kernels(const Plans&, std::span<const Binary> code);

/// For any sizes within the request. Throws an ArgumentError if that leaves it unbounded.
std::size_t max_workspace_bytes(const dsl::GraphData&, const codegen::Plan&, const codegen::Request&);

std::string explain(const dsl::GraphData&, const std::vector<codegen::Request>&, const Plans&,
                    bool with_source);

}  // namespace kerf::runtime
