// The files that --loadInputs and --loadRefOutputs name.
#pragma once
#include <map>

#include "cli/flags/command_line.hpp"
#include "cli/io/tensor_file.hpp"

namespace kerf::cli {

using TensorFiles = std::map<std::string, TensorFile, std::less<>>;

/// The flag lists NAME:FILE, and archives by themselves, whose tensors go to those of `names` that match
/// theirs. A name that is spelled out wins over those. `kind` says in messages what the names are, such as
/// "input".
TensorFiles load_tensor_files(const CommandLine&, std::string_view flag,
                              const std::vector<std::string>& names, std::string_view kind);

}  // namespace kerf::cli
