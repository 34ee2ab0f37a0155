// Watches this thread's use of `operator new`, which the test program replaces.
#pragma once
#include <cstddef>

namespace kerf::test {

extern thread_local std::size_t heap_allocations;
/// While set, every allocation fails.
extern thread_local bool heap_is_full;

}  // namespace kerf::test
