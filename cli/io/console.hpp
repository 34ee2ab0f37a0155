// Results go to standard output, and remarks to standard error.
#pragma once
#include <fmt/core.h>

#include <cstdio>

namespace kerf::cli {

template <class... Parts>
void say(fmt::format_string<Parts...> format, Parts&&... parts) {
  fmt::print("{}\n", fmt::format(format, std::forward<Parts>(parts)...));
}

template <class... Parts>
void note(fmt::format_string<Parts...> format, Parts&&... parts) {
  std::fflush(stdout);
  std::fputs(("kerf: note: " + fmt::format(format, std::forward<Parts>(parts)...) + '\n').c_str(), stderr);
}

}  // namespace kerf::cli
