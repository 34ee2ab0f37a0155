// A host that links only the C library, and opens kerf with dlopen. An emulated kernel can then count on no
// symbol of libm or libgcc from the process. The graph gives the two largest of log(x) for four values of x.
#include <dlfcn.h>
#include <kerf/kerf.h>

#include <array>
#include <cstdint>
#include <cstdio>

#define FIND(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

namespace {

int fail(const char* why) {
  std::fprintf(stderr, "%s\n", why);
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return fail("usage: kerf-plugin-host LIBRARY GRAPH");
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (!library) return fail(dlerror());
  if (dlsym(RTLD_DEFAULT, "logf") || dlsym(RTLD_DEFAULT, "__popcountdi2"))
    return fail("this host has libm or libgcc, and so proves nothing");

  std::array<float, 4> x{0.5F, 4, 0.25F, 1};
  std::array<float, 2> y{};
  std::array<std::int64_t, 2> sizes{x.size(), y.size()};
  const DLTensor input{x.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &sizes.front(), nullptr, 0};
  const DLTensor output{y.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &sizes.back(), nullptr, 0};
  const std::array<kerf_arg, 2> args{{{"x", &input}, {"y", &output}}};
  kerf_program* program = nullptr;
  if (FIND(kerf_load)(argv[2], "emulator", &program) != KERF_SUCCESS ||
      FIND(kerf_run)(program, args.data(), args.size(), nullptr, nullptr, 0) != KERF_SUCCESS)
    return fail(FIND(kerf_last_error)());
  FIND(kerf_free)(program);
  return y[0] > 1.386F && y[0] < 1.387F && y[1] == 0 ? 0 : fail("the results are wrong");
}
