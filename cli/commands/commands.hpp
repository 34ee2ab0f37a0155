// Each command does its work or throws.
#pragma once
#include "cli/flags/command_line.hpp"

namespace kerf::cli {

void run_command(const CommandLine&);
void precompile_command(const CommandLine&);
void explain_command(const CommandLine&);
void cache_command(const CommandLine&);
void doctor_command(const CommandLine&);

}  // namespace kerf::cli
