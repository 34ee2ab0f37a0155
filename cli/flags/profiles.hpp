// Profiles from --profile, --minShapes, --optShapes and --maxShapes.
#pragma once
#include "cli/flags/sizes.hpp"

namespace kerf::cli {

bool has_profile_flags(const CommandLine&);

/// For each input that has bounds, the sizes that are one number in all profiles, with -1 for the others. It
/// needs only the names of the model's inputs.
std::map<std::string, Sizes> pinned_shapes(const Model&, const CommandLine&);

/// As in trtexec, a given size that a profile does not range over is fixed in it. With no flags and no
/// given sizes there is no profile, so that the kernels take every size.
std::vector<Profile> make_profiles(const Model&, const CommandLine&, const NamedSizes& given);

}  // namespace kerf::cli
