#include "guest/heap.hpp"

#include <cstdlib>
#include <new>

thread_local std::size_t kerf::test::heap_allocations = 0;
thread_local bool kerf::test::heap_is_full = false;

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++kerf::test::heap_allocations;
  return kerf::test::heap_is_full ? nullptr : std::malloc(bytes);
}

void* operator new(std::size_t bytes) {
  void* data = operator new(bytes, std::nothrow);
  if (!data) throw std::bad_alloc();
  return data;
}

void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, std::size_t /*bytes*/) noexcept { std::free(data); }
