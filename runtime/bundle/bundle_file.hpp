// Bundle files in memory. docs/formats.md describes them.
#pragma once
#include "runtime/bundle/bundle_data.hpp"

namespace kerf::runtime {

inline constexpr std::uint64_t bundle_file_version = 1;

/// Whether these bytes start as a bundle does, however damaged the rest.
bool looks_like_bundle(std::string_view bytes);

/// The frame around a bundle's sections: magic, version, sizes and checksum.
std::string join_sections(const std::vector<std::string_view>& sections,
                          std::uint64_t version = bundle_file_version);
/// Throws a FileError if the frame is damaged or of a later version.
std::vector<std::string_view> split_sections(std::string_view bytes);

/// The options that a bundle keeps, as text that is equal when they are.
std::string kept_options(const Options&);

std::string write_bundle(const BundleData&);
/// Throws a FileError, whatever the bytes. `site` gives the options that a bundle does not keep.
BundleData read_bundle(std::string_view bytes, const Options& site = {});

}  // namespace kerf::runtime
