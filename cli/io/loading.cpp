#include "cli/io/loading.hpp"

#include <algorithm>

#include "cli/commands/memory.hpp"
#include "cli/flags/specs.hpp"
#include "cli/io/archive.hpp"
#include "cli/io/console.hpp"
#include "cli/onnx.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace fs = std::filesystem;
namespace {

bool is_named_as_archive(const fs::path& path) { return has_extension(path, {".npz", ".safetensors"}); }

/// A file's bytes, and its tensors if it is an archive.
struct Content {
  explicit Content(const fs::path& path) : bytes(load_file(path, host_memory_bytes())) {
    archive =
        reading([&] { return quote(path.string()); },
                [&]() -> std::optional<Archive> {
                  if (is_zip(bytes)) return open_npz(bytes);
                  if (is_safetensors(bytes)) return open_safetensors(bytes);
                  if (is_named_as_archive(path))
                    throw FileError("it is no .npz or .safetensors file, or it is damaged or cut short");
                  return std::nullopt;
                });
  }
  Content(const Content&) = delete;
  Content& operator=(const Content&) = delete;

  std::string bytes;
  std::optional<Archive> archive;
};

std::vector<std::string> names_in(const Archive& archive) {
  std::vector<std::string> names;
  for (const auto& [name, unpack] : archive) names.push_back(name);
  return names;
}

class Loader {
 public:
  Loader(std::string_view flag, const std::vector<std::string>& names, std::string_view kind)
      : flag_(flag), names_(names), kind_(kind) {}

  TensorFile load(const std::string& name, const fs::path& path) {
    if (path.empty()) throw ArgumentError(fmt::format("--{} gives no file for {}", flag_, quote(name)));
    const std::string subject = fmt::format("{} {}", kind_, quote(name));
    const auto context = [&] { return std::string(subject); };
    if (has_extension(path, {".pb", ".onnx"}))
      return {subject, path, reading(context, [&] { return open_onnx_tensor(path); })};
    Content& content = *reading(context, [&] { return &content_of(path); });
    if (!content.archive) {
      TensorFile file(subject, path, std::move(content.bytes));
      contents_.erase(path);
      return file;
    }
    // An archive's only tensor needs no name: numpy.savez calls it arr_0.
    const Archive& archive = *content.archive;
    const auto member = archive.size() == 1 ? archive.begin() : archive.find(name);
    if (member == archive.end()) {
      throw FileError(fmt::format("{}: {} has no tensor of that name; it has {}", subject,
                                  quote(path.string()), listed(names_in(archive))));
    }
    return TensorFile::from_npy(
        subject, path, reading([&] { return subject + " from " + quote(path.string()); }, member->second));
  }

  /// The names that an archive has tensors for.
  std::vector<std::string> matches_in(const fs::path& path) {
    std::vector<std::string> held = names_in(*content_of(path).archive);
    const auto unmatched = std::ranges::stable_partition(
        held, [&](const std::string& name) { return std::ranges::count(names_, name) > 0; });
    if (unmatched.size() == held.size()) {
      throw ArgumentError(fmt::format("--{}: {} has {}, but the model's {}s are {}", flag_,
                                      quote(path.string()), listed(held), kind_, listed(names_)));
    }
    if (!unmatched.empty())
      note("{} also has {}, which no {} is called", quote(path.string()),
           listed({unmatched.begin(), unmatched.end()}), kind_);
    held.erase(unmatched.begin(), unmatched.end());
    return held;
  }

 private:
  Content& content_of(const fs::path& path) { return contents_.try_emplace(path, path).first->second; }

  std::string_view flag_;
  const std::vector<std::string>& names_;
  std::string_view kind_;
  /// So that an archive is read once.
  std::map<fs::path, Content> contents_;
};

/// Unlike NAME:FILE, it has no colon but in its path.
bool is_whole_archive(const fs::path& item) {
  std::error_code ignored;
  return is_named_as_archive(item) &&
         (item.string().find(':') == std::string::npos || fs::exists(item, ignored));
}

}  // namespace

TensorFiles load_tensor_files(const CommandLine& line, std::string_view flag,
                              const std::vector<std::string>& names, std::string_view kind) {
  Loader loader(flag, names, kind);
  Assignments by_archive;
  Assignments paths;
  for (const GivenFlag& given : line.flags()) {
    if (given.flag->name != flag) continue;
    std::vector<std::string> named;
    for (const std::string& item : split_list(given.value)) {
      const std::string path(unquoted(item));
      if (!is_whole_archive(path)) {
        named.push_back(item);
        continue;
      }
      for (const std::string& name : loader.matches_in(path)) by_archive[name] = path;
    }
    for (const auto& [name, path] : parse_assignments({given.flag, join(named, ",")}, names, kind))
      paths[name] = path;
  }
  paths.merge(by_archive);
  TensorFiles files;
  for (const auto& [name, path] : paths) files.emplace(name, loader.load(name, path));
  return files;
}

}  // namespace kerf::cli
