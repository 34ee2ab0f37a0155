// Results as JSON with trtexec's keys. Unlike trtexec's, it is always valid and keeps every digit.
#pragma once
#include "cli/commands/timing.hpp"

namespace kerf::cli {

std::string times_json(const Trace&);
std::string outputs_json(const NamedTensors&);
std::string profile_json(const std::vector<LayerTimes>&, std::int64_t iterations);

enum class Verbosity : std::uint8_t { none, layer_names_only, detailed };
/// A size that `sizes` does not decide is written as -1.
std::string layer_info_json(const codegen::Plan&, const Sizes& sizes, Verbosity);

}  // namespace kerf::cli
