#include "runtime/backends/emulator/fiber.hpp"

#include <sys/mman.h>

#include "kerf/error.hpp"

// These exist only in a process that runs under AddressSanitizer.
extern "C" {
[[gnu::weak]] void asan_start_switch(void** fake_stack, const void* bottom,
                                     std::size_t size) __asm__("__sanitizer_start_switch_fiber");
[[gnu::weak]] void asan_finish_switch(void* fake_stack, const void** bottom,
                                      std::size_t* size) __asm__("__sanitizer_finish_switch_fiber");
[[gnu::weak]] void asan_unpoison(const volatile void* start,
                                 std::size_t size) __asm__("__asan_unpoison_memory_region");
}

// ThreadSanitizer keeps a stack of the calls under way, which those that never return would overflow.
#ifdef __clang__
#define KERF_MAY_NOT_RETURN __attribute__((disable_sanitizer_instrumentation))
#else
#define KERF_MAY_NOT_RETURN __attribute__((no_sanitize_thread))
#endif

namespace kerf::runtime {
using namespace boost::context::detail;
namespace {

// Not a multiple of the page size, so that the tops of the stacks do not all share cache sets.
constexpr std::size_t stack_bytes = (256 << 10) + 320;

bool is_sanitized() { return &asan_start_switch != nullptr; }

}  // namespace

void Fiber::start(std::span<std::byte> stack, Body body, void* argument) {
  stack_ = stack;
  body_ = body;
  argument_ = argument;
  fake_stack_ = nullptr;
  other_ = make_fcontext(stack.data() + stack.size(), stack.size(), enter);
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  if (is_sanitized()) asan_start_switch(&fake_stack, stack_.data(), stack_.size());
  other_ = jump_fcontext(other_, this).fctx;
  if (is_sanitized()) asan_finish_switch(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() { leave(false); }

void Fiber::arrive(transfer_t from) {
  other_ = from.fctx;
  if (is_sanitized()) asan_finish_switch(fake_stack_, &caller_stack_, &caller_stack_size_);
}

KERF_MAY_NOT_RETURN void Fiber::leave(bool for_good) {
  if (is_sanitized()) asan_start_switch(for_good ? nullptr : &fake_stack_, caller_stack_, caller_stack_size_);
  arrive(jump_fcontext(other_, nullptr));
}

KERF_MAY_NOT_RETURN void Fiber::enter(transfer_t from) {
  Fiber& self = *static_cast<Fiber*>(from.data);
  self.arrive(from);
  self.body_(self.argument_);
  self.leave(true);
}

FiberStacks::FiberStacks(std::size_t count) {
  void* memory = ::mmap(nullptr, count * stack_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw DeviceError("emulator: out of address space for the stacks of a block");
  memory_ = {static_cast<std::byte*>(memory), count * stack_bytes};
}

FiberStacks::~FiberStacks() {
  // Frames that never returned are still marked, and whoever maps this range next would inherit that.
  if (is_sanitized()) asan_unpoison(memory_.data(), memory_.size());
  ::munmap(memory_.data(), memory_.size());
}

std::span<std::byte> FiberStacks::operator[](std::size_t index) const {
  return memory_.subspan(index * stack_bytes, stack_bytes);
}

}  // namespace kerf::runtime
