// Graph files in memory. docs/formats.md describes them.
#pragma once
#include "dsl/ir/graph_data.hpp"

namespace kerf::dsl {

inline constexpr int graph_file_version = 2;
inline constexpr std::size_t max_file_nodes = 500'000;
/// The first bytes of a bundle, by which the reader of graph files can say what it was given.
inline constexpr std::string_view bundle_magic = "\x89kerf\r\n\x1a";

/// Keys of caches leave out the files and lines of the calls, so that moving code does not change them.
enum class Places : std::uint8_t { kept, left_out };

/// Equal graphs give equal text. Throws a FileError for a graph past the reader's limits.
std::string write_graph(const GraphData&, Places = Places::kept);
/// Throws a FileError, whatever the bytes.
GraphRef read_graph(std::string_view text);

}  // namespace kerf::dsl
