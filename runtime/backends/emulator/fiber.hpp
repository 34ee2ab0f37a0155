// A function on a stack of its own, which can hand control back and be resumed.
#pragma once
#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <span>

namespace kerf::runtime {

/// One that is restarted or destroyed before it ends is not unwound, so it must own nothing.
class Fiber {
 public:
  using Body = void (*)(void* argument);

  /// The body begins at the next `resume`.
  void start(std::span<std::byte> stack, Body body, void* argument);
  /// Returns when the fiber suspends or ends.
  void resume();
  /// From within the fiber.
  void suspend();

 private:
  static void enter(boost::context::detail::transfer_t);
  void arrive(boost::context::detail::transfer_t);
  void leave(bool for_good);

  /// The side that is not running.
  boost::context::detail::fcontext_t other_ = nullptr;
  Body body_ = nullptr;
  void* argument_ = nullptr;
  // For AddressSanitizer, which must be told of each change of stack.
  std::span<std::byte> stack_;
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_size_ = 0;
  void* fake_stack_ = nullptr;
};

/// Address space for the stacks of some fibers. Only what they touch takes memory.
class FiberStacks {
 public:
  explicit FiberStacks(std::size_t count);
  ~FiberStacks();
  FiberStacks(const FiberStacks&) = delete;
  FiberStacks& operator=(const FiberStacks&) = delete;

  std::span<std::byte> operator[](std::size_t index) const;

 private:
  std::span<std::byte> memory_;
};

}  // namespace kerf::runtime
