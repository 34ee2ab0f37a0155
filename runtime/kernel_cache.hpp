// Binaries by the hash of the compiler's input, in memory and on disk.
//
// An entry is one checksummed file, published by rename. Any fault in reading one is a miss, and any
// in writing one a warning.
#pragma once
#include <filesystem>
#include <vector>

#include "runtime/backend.hpp"

namespace kerf::runtime {

using Binary = std::shared_ptr<const std::string>;

/// The folder to use for `Options::cache_dir`, or an empty path if there is none.
std::filesystem::path resolve_cache_dir(const std::filesystem::path& option);

struct CompileJob {
  const Toolchain* toolchain;
  const std::string* source;
};
/// The binary of each job. What is not cached is compiled, on all cores.
std::vector<Binary> compile_all(const std::vector<CompileJob>&, const std::filesystem::path& cache_dir);

/// Leaves only the disk to answer, as in a new process.
void forget_memory_cache();

}  // namespace kerf::runtime
