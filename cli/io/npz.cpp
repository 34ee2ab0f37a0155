// A .npz file is a zip archive of .npy files, stored or deflated. The offsets here are those of the zip
// format.
#include <fmt/core.h>

#include <boost/beast/zlib/inflate_stream.hpp>
#include <boost/crc.hpp>
#include <cstring>

#include "cli/commands/memory.hpp"
#include "cli/io/archive.hpp"
#include "kerf/error.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

constexpr std::string_view member_mark = "PK\3\4";
constexpr std::string_view entry_mark = "PK\1\2";
constexpr std::string_view end_mark = "PK\5\6";
constexpr std::string_view wide_end_locator_mark = "PK\6\7";
/// In a field of four bytes: the number is in a wider field elsewhere.
constexpr std::uint64_t see_wide_field = 0xffffffff;

[[noreturn]] void damaged() { throw FileError("the archive is damaged or cut short"); }

std::string_view part(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) damaged();
  return bytes.substr(offset, size);
}

std::uint64_t number_at(std::string_view bytes, std::uint64_t offset, std::size_t width) {
  std::uint64_t number = 0;
  std::memcpy(&number, part(bytes, offset, width).data(), width);
  return number;
}

/// From the first entry of the directory to the end of the file.
std::string_view directory_of(std::string_view bytes) {
  const std::size_t end = bytes.rfind(end_mark);
  if (end == std::string_view::npos) damaged();
  const bool is_wide = end >= 20 && bytes.substr(end - 20).starts_with(wide_end_locator_mark);
  const std::uint64_t start = is_wide ? number_at(part(bytes, number_at(bytes, end - 12, 8), 56), 48, 8)
                                      : number_at(bytes, end + 16, 4);
  return part(bytes, start, bytes.size() - start);
}

struct Member {
  std::uint64_t method;
  std::uint64_t checksum;
  std::uint64_t size;
  std::uint64_t packed_size;
  std::uint64_t offset;
};

Member member_of(std::string_view entry, std::string_view extras) {
  constexpr std::uint64_t wide_fields_tag = 1;
  Member member{number_at(entry, 10, 2), number_at(entry, 16, 4), number_at(entry, 24, 4),
                number_at(entry, 20, 4), number_at(entry, 42, 4)};
  for (std::uint64_t at = 0; at + 4 <= extras.size(); at += 4 + number_at(extras, at + 2, 2)) {
    if (number_at(extras, at, 2) != wide_fields_tag) continue;
    for (std::uint64_t next = at + 4;
         std::uint64_t* field : {&member.size, &member.packed_size, &member.offset}) {
      if (*field == see_wide_field) *field = number_at(extras, std::exchange(next, next + 8), 8);
    }
  }
  return member;
}

std::string inflated(std::string_view packed, std::uint64_t size) {
  namespace zlib = boost::beast::zlib;
  constexpr std::uint64_t best_ratio_of_deflate = 1032;
  if (size / best_ratio_of_deflate > packed.size()) damaged();
  if (size > host_memory_bytes())
    throw FileError(fmt::format("it unpacks to {} bytes, more than the memory", size));
  std::string bytes(size, '\0');
  zlib::z_params stream{};
  stream.next_in = packed.data();
  stream.avail_in = packed.size();
  stream.next_out = bytes.data();
  stream.avail_out = bytes.size();
  boost::beast::error_code ignored;  // The checksum shows any fault.
  zlib::inflate_stream().write(stream, zlib::Flush::finish, ignored);
  return bytes;
}

std::string unpacked(std::string_view bytes, const Member& member) {
  constexpr std::uint64_t stored = 0;
  constexpr std::uint64_t deflated = 8;
  if (member.method != stored && member.method != deflated)
    throw FileError("it is compressed by another method than that of numpy.savez_compressed");
  const std::string_view header = part(bytes, member.offset, 30);
  const std::uint64_t start =
      member.offset + header.size() + number_at(header, 26, 2) + number_at(header, 28, 2);
  const std::string_view packed = part(bytes, start, member.packed_size);
  std::string content = member.method == stored ? std::string(packed) : inflated(packed, member.size);
  boost::crc_32_type checksum;
  checksum.process_bytes(content.data(), content.size());
  if (checksum.checksum() != member.checksum) damaged();
  return content;
}

}  // namespace

bool is_zip(std::string_view bytes) { return bytes.starts_with(member_mark) || bytes.starts_with(end_mark); }

Archive open_npz(std::string_view bytes) {
  constexpr std::size_t entry_size = 46;
  constexpr std::string_view extension = ".npy";
  Archive archive;
  for (std::string_view rest = directory_of(bytes); rest.starts_with(entry_mark);) {
    std::string_view name = part(rest, entry_size, number_at(rest, 28, 2));
    const std::string_view extras = part(rest, entry_size + name.size(), number_at(rest, 30, 2));
    const Member member = member_of(rest, extras);
    rest.remove_prefix(
        part(rest, 0, entry_size + name.size() + extras.size() + number_at(rest, 32, 2)).size());
    if (name.ends_with("data.pkl"))
      throw FileError("it was written by torch.save; save it with numpy.save or safetensors");
    if (!name.ends_with(extension)) continue;
    name.remove_suffix(extension.size());
    if (!archive.emplace(name, [bytes, member] { return unpacked(bytes, member); }).second)
      throw FileError("it has two tensors called " + quote(name));
  }
  return archive;
}

}  // namespace kerf::cli
