#include "runtime/bundle/bundle_file.hpp"

#include <fmt/core.h>
#include <llvm/Support/Endian.h>

#include <algorithm>

#include "dsl/file/graph_file.hpp"
#include "runtime/bundle/plan_json.hpp"
#include "runtime/program/profiles.hpp"
#include "support/disk.hpp"
#include "support/files.hpp"

namespace kerf::runtime {
namespace {

constexpr std::size_t word_size = 8;
/// The magic, the version and the file's size.
constexpr std::size_t header_size = 3 * word_size;
constexpr std::size_t max_sections = 1 << 20;
constexpr std::size_t max_profiles = 1 << 10;
enum Section { manifest_section, graph_section, plans_section, first_code_section };

void append_word(std::string& bytes, std::uint64_t word) {
  bytes.resize(bytes.size() + word_size);
  llvm::support::endian::write64le(bytes.data() + bytes.size() - word_size, word);
}

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  return llvm::support::endian::read64le(bytes.data() + offset);
}

[[noreturn]] void damaged(std::string_view why) {
  throw FileError(
      fmt::format("the bundle is damaged: {}; copy it again as a binary file, or precompile it again", why));
}

// ---- options ----

Json options_to_json(const Options& options) {
  const auto range = [](const DimRange& r) {
    return Json::Object{{"size", r.dim}, {"min", r.min}, {"opt", r.opt}, {"max", r.max}};
  };
  Json::Object json{{"profiles", Json::array_of(options.profiles,
                                                [&](const Profile& p) { return Json::array_of(p, range); })},
                    {"checked", options.checked},
                    {"fast_math", options.fast_math},
                    {"tiles_only", options.schedule.tiles_only},
                    {"small_tiles", options.schedule.small_tiles}};
  if (options.batch_invariant) json.emplace_back("batch_invariant", true);
  if (!options.schedule.family.empty()) json.emplace_back("family", options.schedule.family);
  if (const auto& tuning = options.tuning)
    json.emplace_back("tuning",
                      Json::Object{{"min_timing", tuning->min_timing}, {"avg_timing", tuning->avg_timing}});
  return json;
}

Options options_from_json(const Json& json, Options options) {
  options.profiles.clear();
  if (json["profiles"].array().size() > max_profiles)
    throw FileError(fmt::format("it has more than {} profiles", max_profiles));
  for (const Json& ranges : json["profiles"].array()) {
    Profile& profile = options.profiles.emplace_back();
    for (const Json& r : ranges.array())
      profile.push_back({r["size"].string(), r["min"].integer(), r["opt"].integer(), r["max"].integer()});
  }
  options.checked = json["checked"].boolean();
  options.fast_math = json["fast_math"].boolean();
  options.schedule = {json["tiles_only"].boolean(), json["small_tiles"].boolean()};
  options.batch_invariant = json.find("batch_invariant") && json["batch_invariant"].boolean();
  if (const Json* family = json.find("family")) options.schedule.family = family->string();
  options.tuning.reset();
  if (const Json* tuning = json.find("tuning")) {
    const auto count = [&](std::string_view key) {
      return static_cast<int>((*tuning)[key].integer(1, INT32_MAX));
    };
    options.tuning = Tuning{count("min_timing"), count("avg_timing")};
  }
  return options;
}

// ---- code ----

/// Equal binaries share a section, whichever thread made them and wherever they came from.
class CodeWriter {
 public:
  explicit CodeWriter(std::vector<std::string_view>& sections) : sections_(sections) {}

  Json add(const CodeByArch& code) {
    Json::Object json;
    for (const auto& [arch, binaries] : code)
      json.emplace_back(arch_name(arch),
                        Json::array_of(binaries, [&](const Binary& binary) { return section_of(*binary); }));
    return json;
  }

 private:
  std::size_t section_of(std::string_view binary) {
    const auto [entry, is_new] = numbers_.emplace(binary, sections_.size());
    if (is_new) sections_.push_back(binary);
    return entry->second;
  }

  std::vector<std::string_view>& sections_;
  std::map<std::string_view, std::size_t> numbers_;
};

CodeByArch code_from_json(const Json& json, const std::vector<Binary>& binaries, const BundleData& data) {
  CodeByArch code;
  for (const auto& [name, sections] : json.object()) {
    const int arch = parse_arch(name);
    if (!data.plans.contains(codegen::target_for(arch).first_arch))
      throw FileError(fmt::format("it has code for {}, but no plans", name));
    const std::size_t count = variant_count(data.plans_for(arch));
    std::vector<Binary>& own = code[arch];
    for (const Json& section : sections.array())
      own.push_back(
          binaries[section.integer(first_code_section, first_code_section + std::ssize(binaries) - 1) -
                   first_code_section]);
    if (own.size() != count)
      throw FileError(fmt::format("its plans have {} kernels, but {} has {}", count, name, own.size()));
  }
  return code;
}

void read_plans_and_code(const Json& manifest, const std::vector<std::string_view>& sections,
                         BundleData& data) {
  const Json plans = Json::parse(sections[plans_section]);
  for (const auto& [target, own] : plans["plans"].object())
    data.plans[parse_arch(target)] = plans_from_json(own, *data.graph);
  const Json::Array& schedules = plans["schedules"].array();
  const std::size_t profiles = data.requests.size();
  const auto is_complete = [&](const auto& entry) { return entry.second.size() == profiles; };
  if (data.plans.empty() || !std::ranges::all_of(data.plans, is_complete) || schedules.size() != profiles)
    throw FileError("it does not have one plan for each profile");
  for (std::size_t i = 0; i < profiles; ++i)
    data.requests[i].variation = static_cast<int>(schedules[i].index(codegen::Request::variations));

  std::vector<Binary> binaries;
  for (const std::string_view section : std::span(sections).subspan(first_code_section))
    binaries.push_back(std::make_shared<const std::string>(section));
  data.cubins = code_from_json(manifest["cubins"], binaries, data);
  data.ptx = code_from_json(manifest["ptx"], binaries, data);
}

BundleData read_sections(std::string_view bytes, const std::vector<std::string_view>& sections,
                         const Options& site) {
  if (sections.size() < first_code_section) throw FileError("it has too few sections");
  const Json manifest = Json::parse(sections[manifest_section]);
  BundleData data;
  data.graph_text = sections[graph_section];
  data.graph = reading([] { return "its graph"; }, [&] { return dsl::read_graph(data.graph_text); });
  if (data.graph->outputs.empty() && data.graph->updates.empty()) throw FileError("its graph has no outputs");
  data.options = options_from_json(manifest["options"], site);
  data.requests = make_requests(*data.graph, data.options);
  if (const Json* nvrtc = manifest.find("nvrtc")) data.nvrtc_version = nvrtc->string();
  if (manifest["plan_version"].integer() == plan_version) {
    read_plans_and_code(manifest, sections, data);
  } else {
    data.outdated_file = bytes;
    for (const auto& arch : manifest["cubins"].object()) data.cubins[parse_arch(arch.first)] = {};
  }
  return data;
}

}  // namespace

bool looks_like_bundle(std::string_view bytes) {
  // The rest of the magic is there to be changed by a transfer as text.
  constexpr std::string_view start = dsl::bundle_magic.substr(0, 5);
  return !bytes.empty() && start.starts_with(bytes.substr(0, start.size()));
}

std::string join_sections(const std::vector<std::string_view>& sections, std::uint64_t version) {
  std::size_t size = header_size + checksum_size;
  for (const std::string_view section : sections) size += word_size + section.size();
  if (size > max_file_bytes || sections.size() > max_sections)
    throw FileError(fmt::format("the bundle would pass the limit of {} bytes or {} sections", max_file_bytes,
                                max_sections));
  std::string bytes(dsl::bundle_magic);
  bytes.reserve(size);
  append_word(bytes, version);
  append_word(bytes, size);
  for (const std::string_view section : sections) {
    append_word(bytes, section.size());
    bytes += section;
  }
  bytes += checksum(bytes);
  return bytes;
}

std::vector<std::string_view> split_sections(std::string_view bytes) {
  if (bytes.empty()) damaged("it is empty");
  if (bytes.size() > max_file_bytes)
    throw FileError(fmt::format("it is larger than the limit of {} bytes", max_file_bytes));
  if (!looks_like_bundle(bytes))
    throw FileError("it is no kerf bundle; Bundle::save writes those, and Graph::load reads graph files");
  if (bytes.size() < header_size + checksum_size) damaged("it is cut short");
  if (!bytes.starts_with(dsl::bundle_magic)) damaged("its line ends were converted");
  if (const std::uint64_t size = word_at(bytes, 2 * word_size); size != bytes.size())
    damaged(fmt::format("it has {} bytes, but should have {}", bytes.size(), size));
  std::string_view rest = bytes.substr(0, bytes.size() - checksum_size);
  if (!bytes.ends_with(checksum(rest))) damaged("its checksum does not match");
  if (const std::uint64_t version = word_at(bytes, word_size); version != bundle_file_version) {
    throw FileError(
        fmt::format("it is a bundle of version {}, and this kerf reads version {}; use a newer kerf, or "
                    "precompile it with this one",
                    version, bundle_file_version));
  }
  std::vector<std::string_view> sections;
  for (rest.remove_prefix(header_size); !rest.empty();
       rest.remove_prefix(word_size + sections.back().size())) {
    if (rest.size() < word_size || word_at(rest, 0) > rest.size() - word_size ||
        sections.size() == max_sections)
      damaged("its sections do not fit it");
    sections.push_back(rest.substr(word_size, word_at(rest, 0)));
  }
  return sections;
}

std::string kept_options(const Options& options) { return options_to_json(options).dump(); }

std::string write_bundle(const BundleData& data) {
  if (data.is_outdated()) return data.outdated_file;
  if (data.requests.size() > max_profiles)
    throw FileError(fmt::format("a bundle holds at most {} profiles", max_profiles));
  std::vector<std::string_view> sections(first_code_section);
  CodeWriter code(sections);
  const std::string manifest = Json(Json::Object{{"plan_version", plan_version},
                                                 {"nvrtc", data.nvrtc_version},
                                                 {"options", options_to_json(data.options)},
                                                 {"cubins", code.add(data.cubins)},
                                                 {"ptx", code.add(data.ptx)}})
                                   .dump(1);
  const std::string graph = data.graph_text.empty() ? dsl::write_graph(*data.graph) : data.graph_text;
  Json::Object by_target;
  for (const auto& [arch, own] : data.plans)
    by_target.emplace_back(arch_name(arch), plans_to_json(own, *data.graph));
  const Json plans =
      Json::Object{{"schedules", Json::array_of(data.requests, std::mem_fn(&codegen::Request::variation))},
                   {"plans", by_target}};
  if (!plans.is_within_limits())
    throw FileError("the plans pass the limits on nesting and values in a bundle");
  const std::string plans_text = plans.dump(1);
  sections[manifest_section] = manifest;
  sections[graph_section] = graph;
  sections[plans_section] = plans_text;
  return join_sections(sections);
}

BundleData read_bundle(std::string_view bytes, const Options& site) {
  const std::vector<std::string_view> sections = split_sections(bytes);
  return reading([] { return "the bundle is whole, but not one that this kerf can read"; },
                 [&] { return read_sections(bytes, sections, site); });
}

}  // namespace kerf::runtime
