// Binaries by the hash of the compiler's input, in memory and on disk.
#pragma once
#include <vector>

#include "kerf/options.hpp"
#include "runtime/backends/backend.hpp"

namespace kerf::runtime {

using Binary = std::shared_ptr<const std::string>;

struct CompileJob {
  const Toolchain* toolchain;
  const std::string* source;
};
/// The binary of each job. What is not cached is compiled, on all cores, and once however many threads ask.
std::vector<Binary> compile_all(const std::vector<CompileJob>&, const Options&);

/// Throws a CompileError that starts with `need` if the options or the environment forbid compiling.
void require_compiling(const Options&, std::string_view need);

/// Leaves only the disk to answer, as in a new process.
void forget_memory_cache();

}  // namespace kerf::runtime
