// A GPU of any architecture, for tests of what a bundle gives one.
#pragma once
#include <map>
#include <set>

#include "kerf/bundle.hpp"
#include "runtime/backends/backend.hpp"

namespace kerf::test {

/// Given a cubin or PTX, it finds the source from which NVRTC makes those bytes, and emulates that.
class EmulatedGpu final : public runtime::Backend, public runtime::KernelRunner {
 public:
  /// It refuses the code that has one of these labels.
  explicit EmulatedGpu(int arch, std::set<std::string> refused = {})
      : arch_(arch), refused_(std::move(refused)) {}
  /// The kernels that it will be able to run.
  void learn(const Bundle&);
  Device device();
  /// Such as "sm_80 cubin", for the last kernel loaded.
  const std::string& last_loaded() const { return last_loaded_; }

  std::string name() const override { return "the GPU"; }
  int arch() const override { return arch_; }
  const KernelRunner* runner() const override { return this; }
  std::unique_ptr<runtime::Toolchain> toolchain() const override;
  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary,
                                              const std::string& name) const override;

 private:
  struct Origin {
    std::string source;
    std::string label;
  };
  int arch_;
  std::set<std::string> refused_;
  std::map<std::string, Origin, std::less<>> origins_;
  mutable std::string last_loaded_;
};

}  // namespace kerf::test
