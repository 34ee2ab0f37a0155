// What the examples share: the choice of device, and checking against plain loops.
#pragma once
#include <algorithm>
#include <cmath>
#include <iostream>
#include <kerf/testing.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace example {

/// The elements of one input.
template <class T = float>
std::vector<T> elements(const kerf::Args& inputs, std::string_view name) {
  return kerf::testing::tensor_in(inputs, name).to_vector<T>();
}

inline const kerf::testing::Check exactly{.rtol = 0, .atol = 0};

/// Throws unless each element is near the expected one.
inline void check(const std::string& what, const kerf::Tensor& result, const std::vector<double>& expected,
                  const kerf::testing::Check& tolerance = {.rtol = 5e-6, .atol = 5e-6}) {
  const auto wanted = kerf::Tensor::from(expected, result.shape(), kerf::Device::cpu());
  const kerf::Status status = kerf::testing::compare(result, wanted, tolerance);
  if (!status) throw std::runtime_error(what + ": " + status.message());
  std::cout << "  " << what << ": " << result.size() << " values match plain loops\n";
}

inline std::string launches(const kerf::Program& program, const kerf::Args& inputs) {
  if (program.device() == kerf::Device::cpu()) return "interpreted, with no kernels";
  const std::size_t count = program.kernel_count(inputs);
  return std::to_string(count) + (count == 1 ? " launch" : " launches");
}

/// Runs `body` on the device that the command line names, or on the best one, and gives the exit status.
inline int run(int argc, char** argv, void (*body)(kerf::Device)) try {
  using kerf::Device;
  const std::string_view name = argc > 1 ? argv[1] : "best";
  if (argc > 2 || (name != "best" && name != "cuda" && name != "emulator" && name != "cpu")) {
    std::cerr << "usage: " << argv[0] << " [best | cuda | emulator | cpu]\n";
    return name == "--help" ? 0 : 2;
  }
  if (name == "cuda" && Device::cuda_count() == 0) {
    std::cerr << "No GPU was found. The devices emulator and cpu need none.\n";
    return 77;  // Test drivers take this as "skipped".
  }
  const Device device = name == "emulator" ? Device::emulator()
                        : name == "cpu"    ? Device::cpu()
                                           : Device::best();
  std::cout.precision(3);
  std::cout << "Device: " << device.name() << '\n';
  body(device);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

}  // namespace example
