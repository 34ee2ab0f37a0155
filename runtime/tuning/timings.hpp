// The winners of tuning, kept in the cache's folder and in `Tuning::timing_cache`.
//
// The first winner that a file is given for a key stays, so that processes which tune at once agree.
#pragma once
#include <map>

#include "kerf/options.hpp"

namespace kerf::runtime {

/// The winning `Request::variation` by key.
using Winners = std::map<std::string, int>;

/// Throws a FileError, whatever the bytes.
Winners parse_winners(std::string_view text);

/// From the user's file, the cache and its read-only layers. The earlier of these has the say.
Winners known_winners(const Options&);
/// Adds these to the user's file, which is made if it is missing, and the cache. Gives those that now hold.
Winners keep_winners(Winners, const Options&);

}  // namespace kerf::runtime
