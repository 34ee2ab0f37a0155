// Whole files, read within a limit and replaced all at once.
#pragma once
#include <filesystem>
#include <string>
#include <string_view>

#include "kerf/error.hpp"

namespace kerf {

/// The limit for graph files and bundles.
inline constexpr std::size_t max_file_bytes = std::size_t{2} << 30;
/// In the name of a file that is still being written, between its final name and a number.
inline constexpr std::string_view draft_mark = ".draft-";

/// Reads a file or a pipe. Throws a FileError that names it and the cause.
std::string load_file(const std::filesystem::path&, std::size_t max_bytes = max_file_bytes);

/// Whenever the process dies, readers see the old file or the whole new one. Throws a FileError.
void replace_file(const std::filesystem::path&, std::string_view bytes);
/// The same for a file that the user named. It follows links, keeps an old file's permissions, writes to a
/// pipe or device as it is, and waits for the disk.
void save_file(const std::filesystem::path&, std::string_view bytes);

[[noreturn]] void throw_in_context(std::string_view context, const Error&);

/// Runs a reader, and makes any Error a FileError that starts with `context()`.
template <class Context, class Read>
auto reading(const Context& context, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw_in_context(context(), error);
  }
}

}  // namespace kerf
