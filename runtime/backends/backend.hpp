// The one interface behind the three devices.
#pragma once
#include <atomic>
#include <memory>
#include <span>
#include <string>

#include "kerf/device.hpp"

namespace kerf::runtime {

/// Turns kernel source into a binary.
class Toolchain {
 public:
  virtual ~Toolchain() = default;
  /// All that decides the binary, beside the source and the skeletons. It holds no path, time or user.
  virtual std::string identity() const = 0;
  virtual std::string compile(const std::string& source) const = 0;
};

class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;
  virtual void launch(unsigned blocks, int threads, std::span<const std::int64_t> parameters,
                      void* stream) const = 0;
};

struct KernelCall {
  const LoadedKernel* kernel;
  unsigned blocks;
  int threads;
  std::span<const std::int64_t> parameters;
};

/// What `KernelRunner::load` throws for code that does not suit the device. Other code may.
struct CodeRefused : DeviceError {
  using DeviceError::DeviceError;
};

/// A device that runs generated kernels.
class KernelRunner {
 public:
  virtual ~KernelRunner() = default;
  virtual std::unique_ptr<Toolchain> toolchain() const = 0;
  virtual std::unique_ptr<LoadedKernel> load(const std::string& binary, const std::string& name) const = 0;
  /// Launches kernels that it loaded, in order.
  virtual void enqueue(std::span<const KernelCall>, void* stream) const;
};

/// Backends live until the process ends, so that handles in static storage may outlive `main`.
class Backend {
 public:
  static constexpr int host = -1;

  virtual ~Backend() = default;
  virtual std::string name() const = 0;
  /// 90 for sm_90, and 0 for a host device.
  virtual int arch() const { return 0; }
  /// The GPU's number, or `host`.
  virtual int ordinal() const { return host; }
  /// Null for the device that interprets the graph.
  virtual const KernelRunner* runner() const { return nullptr; }

  /// These serve the host devices as they stand. Memory is aligned to 256 bytes.
  virtual void* allocate(std::size_t bytes) const;
  virtual void release(void* data) const noexcept;
  /// It does not wait for work that uses the target.
  virtual void upload(void* target, const void* host, std::size_t bytes) const;
  /// Waits for all work on the device first.
  virtual void download(void* host, const void* source, std::size_t bytes) const;
  virtual void synchronize(void* /*stream*/) const {}
  virtual bool is_capturing(void* /*stream*/) const { return false; }
};

struct Allocation {
  Allocation(Device, std::size_t bytes);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  Device device;
  /// Null for no bytes.
  void* data;
  /// The number of the `Reporter` whose faults reading it throws, or 0.
  mutable std::atomic<std::uint32_t> writer = 0;
};

}  // namespace kerf::runtime
