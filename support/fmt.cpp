// fmt's own functions, compiled once: Debian has no static library, and header-only, fmt doubles the time of
// every other file. FMT_API marks just the functions that a library of fmt holds, and `used` emits them.
#define FMT_HEADER_ONLY
#define FMT_API __attribute__((used))
#include <fmt/format.h>
