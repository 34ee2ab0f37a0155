// The files that the command writes.
#pragma once
#include "cli/io/model.hpp"

namespace kerf::cli {

/// Refuses, before any long work, a destination that cannot be written, or that is also the model, an input
/// or another destination.
void check_destinations(const CommandLine&, const Model&);

/// Writes into the file that is there rather than replacing it, since Polygraphy reads an export through a
/// handle that it opened beforehand.
void write_in_place(const std::filesystem::path&, std::string_view text);

/// NAME.npy, with %XX for each byte that could lead out of a folder. No two outputs get the same.
std::string output_file_name(std::string_view name, std::size_t index);

}  // namespace kerf::cli
