#pragma once
#include <string_view>

namespace kerf::runtime {

/// Passes the message to the host's handler, if there is one.
void warn(std::string_view message);
/// The same, unless this very message was passed before.
void warn_once(std::string_view message);

}  // namespace kerf::runtime
