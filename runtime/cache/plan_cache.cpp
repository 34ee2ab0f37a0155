#include "runtime/cache/plan_cache.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>

#include "dsl/file/graph_file.hpp"
#include "runtime/bundle/bundle_file.hpp"
#include "runtime/bundle/plan_json.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "support/files.hpp"

namespace kerf::runtime {
namespace {

/// Fewer nodes are planned in a few milliseconds, and more constants take longer than that to hash.
constexpr std::size_t least_nodes = 64;
constexpr std::size_t most_constant_bytes = 256 << 10;

std::string build_id_among(std::string_view notes, std::size_t alignment) {
  const auto padded = [&](std::size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes.size();) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes.data() + at, sizeof note);
    const std::size_t content = padded(at + sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(at + sizeof note).starts_with("GNU"))
      return std::string(notes.substr(content, note.n_descsz));
    at = padded(content + note.n_descsz);
  }
  return "";
}

int find_own_build_id(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto here = reinterpret_cast<std::uintptr_t>(&find_own_build_id) - object->dlpi_addr;
  const auto holds_this_code = [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this_code)) return 0;
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    const auto* notes = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    *static_cast<std::string*>(result) +=
        build_id_among({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
  }
  return 1;
}

/// The linker's hash of the library or program that holds kerf, or nothing if it made none.
std::string build_id() {
  std::string id;
  ::dl_iterate_phdr(find_own_build_id, &id);
  return id;
}

/// Nothing if these plans are not to be cached.
std::optional<std::string> key_of(const dsl::GraphData& graph, const std::vector<codegen::Request>& requests,
                                  const Options& options) {
  std::size_t constant_bytes = 0;
  for (const auto& constant : graph.declarations.constants) constant_bytes += constant->size();
  if (graph.size() < least_nodes || constant_bytes > most_constant_bytes) return std::nullopt;
  std::string input = build_id();
  if (input.empty()) return std::nullopt;
  for (const codegen::Request& request : requests) input += std::to_string(request.variation);
  try {
    return sha256(input + kept_options(options) + dsl::write_graph(graph));
  } catch (const FileError&) {
    return std::nullopt;  // The graph passes the limits of a file.
  }
}

std::optional<Plans> read_plans(const Cache& cache, const std::string& key, const dsl::GraphData& graph) {
  const auto text = read_entry(cache, key);
  try {
    return text ? std::optional(plans_from_json(Json::parse(*text), graph)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Plans cached_plans(const dsl::GraphData& graph, const std::vector<codegen::Request>& requests,
                   const Options& options) {
  const auto key = key_of(graph, requests, options);
  if (!key) return make_plans(graph, requests);
  const Cache cache(options);
  if (auto plans = read_plans(cache, *key, graph)) return *std::move(plans);
  Plans plans = make_plans(graph, requests);
  write_entry(cache, *key, plans_to_json(plans).dump());
  return plans;
}

}  // namespace kerf::runtime
