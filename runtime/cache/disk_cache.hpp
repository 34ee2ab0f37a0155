// The cache's files. An entry is one checksummed file, published by rename, so no process needs a lock.
// Any fault in reading one is a miss, and any in writing one a warning.
#pragma once
#include "kerf/cache.hpp"

namespace kerf::runtime {

inline constexpr std::string_view entry_format_line = "kerf kernel 1\n";
/// In each cache folder, the winners of tuning. Pruning spares it.
inline constexpr std::string_view timings_file_name = "timings.json";

/// From "1000000", "500M" or "2G", in powers of 1024.
std::optional<std::uint64_t> parse_byte_count(const std::string&);

std::string encode_entry(std::string_view key, std::string_view binary);
/// The binary, if these bytes are a whole entry for this key.
std::optional<std::string_view> decode_entry(std::string_view key, std::string_view entry);

/// From the first folder that has it.
std::optional<std::string> read_entry(const Cache&, const std::string& key);
/// Prunes when the folder has grown past its limit.
void write_entry(const Cache&, const std::string& key, std::string_view binary);

/// Warns once for each folder.
void warn_unwritable(const Cache&, const FileError&);

}  // namespace kerf::runtime
