// Finding NVRTC, and calling it. It needs neither a GPU nor a driver.
#pragma once
#include <memory>
#include <set>
#include <vector>

#include "runtime/backends/cuda/versions.hpp"
#include "support/shared_library.hpp"

namespace kerf::runtime {

/// The files that are tried, in order. Those of a major version that the driver runs come first.
std::vector<std::string> nvrtc_candidates();

class NvrtcLibrary {
 public:
  /// Opens the first candidate that is recent enough. Throws a CompileError if there is none.
  NvrtcLibrary();

  std::string path() const { return library_->path(); }
  CudaVersion version() const { return version_; }
  /// Those that both it and kerf support.
  const std::set<int>& archs() const { return archs_; }

  struct Output {
    std::string cubin;
    std::string ptx;
  };
  /// The source may include the skeletons. Throws a CompileError that holds NVRTC's log.
  Output compile(const std::string& source, const std::vector<std::string>& options) const;

 private:
  /// Gives why this file will not do, or nothing.
  std::string open(const std::string& file);

  std::unique_ptr<SharedLibrary> library_;
  std::unique_ptr<SharedLibrary> builtins_;
  CudaVersion version_;
  std::set<int> archs_;
};

}  // namespace kerf::runtime
