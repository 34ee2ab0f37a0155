// Describes and runs the bundle that is embedded in it.
#include <iostream>
#include <kerf/kerf.hpp>

#include "scaled_bundle.h"

int main() {
  std::cout << "kerf " << KERF_VERSION_MAJOR << '.' << KERF_VERSION_MINOR << '.' << KERF_VERSION_PATCH;
  const kerf::Bundle bundle = kerf::Bundle::from_bytes(scaled_bundle());
  for (const std::string& arch : bundle.archs()) std::cout << ", " << arch;
  for (const kerf::Options options = bundle.options(); const kerf::Profile& profile : options.profiles)
    std::cout << ", n " << profile[0].min << '/' << profile[0].opt << '/' << profile[0].max;
  const auto device = kerf::Device::cpu();
  const kerf::Outputs outputs = bundle.program(device)({{"x", kerf::Tensor::from({7}, {1}, device)}});
  std::cout << ", gives " << outputs["y"].to_vector<int>()[0] << '\n';
}
