#include "cli/io/destinations.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "support/text.hpp"

namespace kerf::cli {
namespace fs = std::filesystem;
namespace {

constexpr std::array file_flags{"saveEngine",    "timingCacheFile", "exportTimes", "exportOutput",
                                "exportProfile", "exportLayerInfo", "dot"};

[[noreturn]] void cannot_write(const fs::path& path, int error) {
  throw FileError(fmt::format("cannot write {}: {}", quote(path.string()), std::strerror(error)));
}

void check_writable(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) cannot_write(path, EISDIR);
  const fs::path subject = fs::exists(path, ignored) ? path : fs::absolute(path).parent_path() / ".";
  if (access(subject.c_str(), W_OK) != 0) cannot_write(path, errno);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  // Any number of exports may share a terminal, a pipe or /dev/null.
  if (fs::exists(a, ignored)) return fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
  const fs::path place = fs::weakly_canonical(fs::absolute(a), ignored);
  return !place.empty() && place == fs::weakly_canonical(fs::absolute(b), ignored);
}

}  // namespace

void check_destinations(const CommandLine& line, const Model& model) {
  std::vector<std::pair<fs::path, std::string>> taken{{model.path, "the model"}};
  for (const fs::path& path : model.data_files) taken.emplace_back(path, "the model's external data");
  for (const auto& [name, file] : model.files) taken.emplace_back(file.path(), "input " + quote(name));
  for (const auto& [name, file] : model.references)
    taken.emplace_back(file.path(), "the reference for " + quote(name));
  const auto refuse_if_taken = [&](std::string_view flag, const fs::path& path) {
    for (const auto& [other, what] : taken) {
      if (!is_same_file(path, other)) continue;
      throw ArgumentError(
          fmt::format("--{} would overwrite {}, which is {}", flag, quote(path.string()), what));
    }
  };
  for (const std::string_view flag : file_flags) {
    const auto path = line.text(flag);
    if (!path) continue;
    refuse_if_taken(flag, *path);
    taken.emplace_back(*path, fmt::format("that of --{}", flag));
    // A timing cache that has every winner is only read.
    if (flag != "timingCacheFile") check_writable(*path);
  }
  if (const auto folder = line.text("saveOutputs")) {
    std::vector<std::string> names = model.output_names();
    for (const dsl::Update& update : model.data().updates)
      names.push_back(model.data().inputs[update.input].name);
    for (std::size_t i = 0; const std::string& name : names)
      refuse_if_taken("saveOutputs", fs::path(*folder) / output_file_name(name, i++));
    std::error_code error;
    fs::create_directories(*folder, error);
    if (error || access(folder->c_str(), W_OK) != 0) cannot_write(*folder, error ? error.value() : errno);
  }
}

void write_in_place(const fs::path& path, std::string_view text) {
  // Opening it again would cut off what was already printed, if standard output is a file.
  if (path == "/dev/stdout") return fmt::print("{}", text);
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (!file) cannot_write(path, errno);
  const int error = std::fwrite(text.data(), 1, text.size(), file) == text.size() ? 0 : errno;
  if (std::fclose(file) != 0 || error != 0) cannot_write(path, error != 0 ? error : errno);
}

std::string output_file_name(std::string_view name, std::size_t index) {
  // File systems take 255 bytes, and the draft of a file has a longer name than the file.
  constexpr std::size_t longest = 200;
  std::string stem;
  for (const unsigned char c : name) {
    const bool is_plain = c >= ' ' && c != '/' && c != '\\' && c != '%' && (c != '.' || !stem.empty());
    stem += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  if (stem.size() > longest) stem = fmt::format("{}%-{}", stem.substr(0, longest), index);
  return stem + ".npy";
}

}  // namespace kerf::cli
