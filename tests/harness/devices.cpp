#include "harness/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

namespace kerf::test {
namespace {

std::vector<Device> choose_kernel_devices() {
  const char* const chosen = std::getenv("KERF_TEST_DEVICES");
  const char* const present = Device::cuda_count() > 0 ? "emulator,cuda" : "emulator";
  std::istringstream names(chosen && *chosen ? chosen : present);
  std::vector<Device> devices;
  for (std::string name; std::getline(names, name, ',');) {
    if (name != "cuda" && name != "emulator") {
      throw std::runtime_error("KERF_TEST_DEVICES may name cuda and emulator, but names " + name);
    }
    devices.push_back(name == "cuda" ? Device::cuda() : Device::emulator());
  }
  return devices;
}

}  // namespace

const std::vector<Device>& kernel_devices() {
  static const std::vector<Device> devices = choose_kernel_devices();
  return devices;
}

const std::vector<Device>& all_devices() {
  static const std::vector<Device> devices = [] {
    std::vector<Device> all = kernel_devices();
    all.insert(all.begin(), Device::cpu());
    return all;
  }();
  return devices;
}

bool has_gpu() { return std::ranges::any_of(kernel_devices(), &Device::is_cuda); }

}  // namespace kerf::test
