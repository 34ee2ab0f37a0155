#pragma once
#include <cstdlib>
#include <string>
namespace kerf::codegen {
inline int tune(const char* name, int fallback) {
  const char* v = std::getenv((std::string("KT_") + name).c_str());
  return v ? std::atoi(v) : fallback;
}
}
