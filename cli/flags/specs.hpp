// Flag values of the form NAME:VALUE,NAME:VALUE.
#pragma once
#include <map>

#include "cli/flags/command_line.hpp"
#include "kerf/tensor.hpp"

namespace kerf::cli {

/// The parts between separators, without the space around them. Single quotes hide a separator.
std::vector<std::string> split_list(std::string_view text, char separator = ',');

/// Without the space and single quotes around it.
std::string_view unquoted(std::string_view);
/// The first few in quotes, or "none", for a message.
std::string listed(std::vector<std::string> names);

using Assignments = std::map<std::string, std::string, std::less<>>;

/// The value that a flag gives to each of `names`. A name may hold colons, stand in single quotes, or
/// stand for several by one `*`. `kind` says in errors what the names are.
Assignments parse_assignments(const GivenFlag&, const std::vector<std::string>& names, std::string_view kind);
/// The same for every use of a flag. A later value replaces an earlier one.
Assignments all_assignments(const CommandLine&, std::string_view flag, const std::vector<std::string>& names,
                            std::string_view kind);

/// From "8x1024", or "scalar" or nothing for rank 0.
Sizes parse_shape(std::string_view flag, std::string_view text);
/// "8x1024", and nothing for rank 0.
std::string dimensions_text(const Sizes&);

}  // namespace kerf::cli
