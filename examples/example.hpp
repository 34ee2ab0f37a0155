// What the examples share: the choice of device, random data, and checking.
#pragma once
#include <algorithm>
#include <cmath>
#include <iostream>
#include <kerf/kerf.hpp>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace example {

/// A reproducible source of test data.
class Random {
 public:
  std::vector<float> floats(int count, float low = -1, float high = 1) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution(low, high)(engine_);
    return values;
  }

  /// Each from 0 to limit - 1.
  std::vector<int> integers(int count, int limit) {
    std::vector<int> values(count);
    for (int& value : values) value = std::uniform_int_distribution(0, limit - 1)(engine_);
    return values;
  }

  /// The count + 1 bounds of segments whose lengths run from 0 to `longest`.
  std::vector<int> offsets(int count, int longest) {
    std::vector<int> bounds{0};
    for (const int length : integers(count, longest + 1)) bounds.push_back(bounds.back() + length);
    return bounds;
  }

 private:
  std::mt19937 engine_{1};
};

/// Throws unless each element is within `tolerance` of the expected one, relatively so above 1.
inline void check(const std::string& what, const kerf::Tensor& result, const std::vector<double>& expected,
                  double tolerance = 1e-5) {
  const auto actual = result.to_vector<double>();
  if (actual.size() != expected.size()) throw std::runtime_error(what + " has the wrong size");
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]) / std::max(1.0, std::abs(expected[i]));
    if (std::isnan(error) || error > tolerance) {
      throw std::runtime_error(what + "[" + std::to_string(i) + "] is " + std::to_string(actual[i]) +
                               ", not " + std::to_string(expected[i]));
    }
    worst = std::max(worst, error);
  }
  std::cout << "  " << what << ": " << actual.size() << " values match plain loops, largest error " << worst
            << '\n';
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
