// The flags of trtexec 8 to 11 that kerf has no use for. The help of each is the reason.
#pragma once
#include "cli/flags/flags.hpp"

namespace kerf::cli {

/// These change nothing that a user of kerf could see.
std::span<const Flag> tolerated_flags();
/// These ask for what kerf does not do.
std::span<const Flag> refused_flags();

/// The flag that an older or shorter name stands for, or else that name.
std::string_view current_name(std::string_view name);

}  // namespace kerf::cli
