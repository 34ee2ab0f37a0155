// Streams, events, CUDA graphs and pinned memory, for kerf's own tools. A host brings its own.
//
// Each works from any thread, and on the host devices too, where all work is done at once.
#pragma once
#include <chrono>
#include <functional>
#include <memory>

#include "kerf/device.hpp"

namespace kerf::runtime {

class Event;

/// It does not wait for the default stream.
class Stream {
 public:
  explicit Stream(Device);

  Device device() const { return device_; }
  /// For `Launch::stream`. Null on a host device.
  void* get() const { return handle_.get(); }
  void synchronize() const { device_.synchronize(get()); }
  /// Later work of this stream waits for the event's last `record`.
  void wait(const Event&) const;
  /// These only enqueue, if the host memory is pinned.
  void upload(void* target, const void* host, std::size_t bytes) const;
  void download(void* host, const void* source, std::size_t bytes) const;

 private:
  Device device_;
  std::shared_ptr<void> handle_;
};

class Event {
 public:
  explicit Event(Device);

  void record(const Stream&);
  void synchronize() const;
  /// Waits for both events.
  double milliseconds_since(const Event& start) const;

 private:
  friend Stream;
  Device device_;
  std::shared_ptr<void> handle_;
  std::chrono::steady_clock::time_point host_time_;
};

/// The work that `enqueue` puts on the stream, as a CUDA graph. A host device calls `enqueue` at each replay
/// instead, so what it refers to must outlive this.
class CapturedGraph {
 public:
  CapturedGraph(const Stream&, std::function<void()> enqueue);

  void replay(const Stream&) const;
  /// 0 on a host device.
  std::size_t node_count() const { return node_count_; }

 private:
  std::function<void()> enqueue_;
  std::shared_ptr<void> handle_;
  std::size_t node_count_ = 0;
};

/// Host memory that the device can copy to and from while the host goes on. Copies share it.
class PinnedBuffer {
 public:
  PinnedBuffer(Device, std::size_t bytes);

  void* data() const { return memory_.get(); }
  std::size_t size() const { return size_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

}  // namespace kerf::runtime
