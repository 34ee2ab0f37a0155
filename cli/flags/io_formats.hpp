// --inputIOFormats and --outputIOFormats, which may only say what the model already has.
#pragma once
#include "cli/io/model.hpp"

namespace kerf::cli {

void check_io_formats(const Model&, const CommandLine&);

}  // namespace kerf::cli
