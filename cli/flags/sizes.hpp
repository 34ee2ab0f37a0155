// The named sizes and scalars of a run, from flags, files and defaults.
#pragma once
#include "cli/io/model.hpp"
#include "kerf/args.hpp"

namespace kerf::cli {

/// By slot, with `unknown_size` for one that is not known.
using NamedSizes = Sizes;
inline constexpr std::int64_t unknown_size = -1;

/// What --shapes, --set and the input files say.
NamedSizes given_sizes(const Model&, const CommandLine&);

/// The unknown sizes that the profile ranges over become its `opt`.
NamedSizes with_opts(const Model&, NamedSizes, const Profile&);
/// The names of the unknown sizes that a run needs, as a list for a message.
std::string missing_sizes(const Model&, const NamedSizes&);

/// The one that --useProfile names, or else the first that takes the sizes that are known.
std::size_t chosen_profile(const Model&, const NamedSizes&, const Options&,
                           std::optional<std::size_t> wanted);

/// Fills in the rest from the `opt` of the chosen profile, or else with 1, and checks that the graph and
/// that profile take them.
NamedSizes complete_sizes(const Model&, NamedSizes given, const Options&, std::optional<std::size_t> wanted);

/// The scalars, which are 1 unless --set gives them, and the named sizes.
Args number_arguments(const Model&, const CommandLine&, const NamedSizes&);

}  // namespace kerf::cli
