// kerf cache: list, verify, prune and clear.
#include "kerf/cache.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>

#include "cli/commands/building.hpp"
#include "cli/commands/commands.hpp"
#include "cli/io/console.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

std::string local_time(std::filesystem::file_time_type time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(std::chrono::file_clock::to_sys(time));
  const std::time_t since_epoch = seconds.time_since_epoch().count();
  std::tm parts{};
  localtime_r(&since_epoch, &parts);
  std::string text(32, '\0');
  text.resize(std::strftime(text.data(), text.size(), "%F %T", &parts));
  return text;
}

void list(const std::vector<CacheEntry>& entries) {
  for (const auto& [file, bytes, last_used] : entries)
    say("{}  {:>10}  {}", local_time(last_used), bytes, file.filename().string());
}

std::string action_of(const CommandLine& line) {
  const std::vector<std::string> actions{"list", "verify", "prune", "clear"};
  if (line.operands().size() != 1) throw ArgumentError("`kerf cache` takes one of " + join(actions, ", "));
  const std::string& action = line.operands()[0];
  if (std::ranges::count(actions, action) == 0) {
    const std::string near = suggestion(action, actions);
    throw ArgumentError(fmt::format("unknown action {}{}", quote(action),
                                    near.empty() ? "; the actions are " + join(actions, ", ") : near));
  }
  if (line.has("maxSize") && action != "prune")
    throw ArgumentError("--maxSize belongs to `kerf cache prune`");
  return action;
}

std::optional<std::uint64_t> max_size(const CommandLine& line) {
  const auto text = line.text("maxSize");
  if (!text) return std::nullopt;
  const auto bytes = runtime::parse_byte_count(*text);
  if (!bytes) refuse_value("maxSize", "a size such as 500M or 2G", *text);
  return bytes;
}

}  // namespace

void cache_command(const CommandLine& line) {
  const std::string action = action_of(line);
  const Cache cache(cache_options(line));
  if (cache.folder().empty())
    throw FileError("there is no cache folder; set KERF_CACHE_DIR or pass --cacheDir");
  if (action == "list") list(cache.list());
  if (action == "prune") say("Removed {}", entries_text(cache.prune(max_size(line))));
  if (action == "clear") say("Removed {}", entries_text(cache.clear()));
  if (action == "verify") {
    const std::vector<CacheEntry> damaged = cache.verify();
    list(damaged);
    if (!damaged.empty()) {
      throw FileError(
          fmt::format("found damage in {}; the next compile repairs it, and `kerf cache clear` removes it",
                      counted(damaged.size(), "kernel")));
    }
    say("No kernel is damaged");
  }
  say("{} holds {}", quote(cache.folder().string()), entries_text(cache.list()));
}

}  // namespace kerf::cli
