#include "cli/io/sniffing.hpp"

#include <algorithm>
#include <utility>

namespace kerf::cli {
using namespace std::string_view_literals;
namespace {

bool is_list_of_numbers(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  return bytes.find_first_not_of("0123456789+-.eE,;[] \t\r\n") == std::string_view::npos &&
         bytes.find_first_of("0123456789") != std::string_view::npos && bytes.size() >= 4;
}

/// Raw numbers may happen to be printable, but not with the line breaks of a text as well.
bool is_lines(std::string_view bytes) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\r' && c != '\n'; };
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  if (bytes.size() < 8 || std::ranges::any_of(bytes, is_control)) return false;
  const std::size_t last_break = bytes.find_last_of("\r\n");
  return last_break == bytes.size() - 1 ||
         (last_break != std::string_view::npos && bytes.size() >= 16 && std::ranges::all_of(bytes, is_ascii));
}

}  // namespace

std::string_view foreign_kind(std::string_view bytes) {
  constexpr std::pair<std::string_view, std::string_view> kinds_by_start[] = {
      {"\x1f\x8b\x08", "compressed by gzip"},
      {"\xfd"
       "7zXZ",
       "compressed by xz"},
      {"\x28\xb5\x2f\xfd", "compressed by zstd"},
      {"BZh91AY", "compressed by bzip2"},
      {"\x89HDF", "an HDF5 file"},
      {"MATLAB ", "a MATLAB file"},
      {"PAR1", "a Parquet file"},
      {"ARROW1", "an Arrow file"},
      {"GGUF", "a GGUF file"},
      {"\x89PNG", "a PNG image"},
      {"\xff\xd8\xff\xe0\0\x10JFIF"sv, "a JPEG image"},
      {"\xff\xd8\xff\xe1", "a JPEG image"},
      {"RIFF", "a sound, image or video file"},
      {"version https://git-lfs", "a Git LFS pointer"},
  };
  for (const auto& [start, kind] : kinds_by_start) {
    if (bytes.starts_with(start)) return kind;
  }
  // A pickle starts with its protocol and a frame or a first object, and ends with a full stop. What
  // torch.save wrote before it used zip goes on after a pickle of one number.
  const bool starts_as_pickle = bytes.size() > 3 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5;
  if (starts_as_pickle && bytes.ends_with('.') &&
      "\x95"
      "c]}(G"sv.find(bytes[2]) != std::string_view::npos)
    return "a pickle";
  if (bytes.starts_with("\x80\2\x8a\x0a\x6c\xfc")) return "a pickle";
  const std::string_view text = bytes.substr(0, bytes.find_last_not_of("\r\n") + 1);
  return text.starts_with("{\"") && text.ends_with('}') ? "JSON" : "";
}

bool is_text(std::string_view bytes) {
  const bool is_utf16 = (bytes.starts_with("\xff\xfe") && bytes.ends_with("\n\0"sv)) ||
                        (bytes.starts_with("\xfe\xff") && bytes.ends_with("\0\n"sv));
  return is_utf16 || is_list_of_numbers(bytes) || is_lines(bytes);
}

}  // namespace kerf::cli
