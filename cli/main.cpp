// The kerf command. It exits with 0 on success, 2 for a wrong call and 1 for any other failure.
#include <algorithm>
#include <new>

#include "cli/commands/commands.hpp"
#include "cli/io/console.hpp"
#include "kerf/diagnostics.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

constexpr int failure = 1;
constexpr int wrong_call = 2;

Command command_named(std::string_view word) {
  std::vector<std::string> names;
  for (const CommandInfo& command : commands()) {
    if (command.name == word) return command.command;
    names.emplace_back(command.name);
  }
  const std::string near = suggestion(word, names);
  throw ArgumentError(fmt::format("unknown command {}{}", quote(word),
                                  near.empty() ? "; the commands are " + join(names, ", ") : near));
}

void dispatch(std::span<const std::string> words) {
  if (words.empty()) throw ArgumentError("name a command; `kerf --help` lists them");
  const auto is_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
  if (words[0] == "--version") return say("kerf {}", KERF_VERSION);
  if (words[0] == "help" || is_help(words[0]))
    return fmt::print("{}",
                      words.size() > 1 && !is_help(words[1]) ? help(command_named(words[1])) : overview());

  const bool is_trtexec_line = words[0].starts_with('-');
  const Command command = is_trtexec_line ? Command::run : command_named(words[0]);
  if (std::ranges::any_of(words, is_help)) return fmt::print("{}", help(command));
  const CommandLine line(command, words.subspan(is_trtexec_line ? 0 : 1));
  switch (command) {
    case Command::run: return run_command(line);
    case Command::precompile: return precompile_command(line);
    case Command::explain: return explain_command(line);
    case Command::cache: return cache_command(line);
    case Command::doctor: return doctor_command(line);
  }
}

int report(const char* message, int status) {
  std::fflush(stdout);
  std::fprintf(stderr, "kerf: error: %s\n", message);
  return status;
}

}  // namespace
}  // namespace kerf::cli

int main(int argc, char** argv) {
  using namespace kerf::cli;
  try {
    kerf::set_warning_handler([](std::string_view message) { note("{}", message); });
    dispatch(std::vector<std::string>(argv + 1, argv + argc));
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      return report("cannot write standard output", failure);
    return 0;
  } catch (const kerf::DataError& error) {
    return report(error.what(), failure);  // The call is right, and what a file holds is not.
  } catch (const kerf::ArgumentError& error) {
    return report(error.what(), wrong_call);
  } catch (const std::bad_alloc&) {
    return report("out of memory; try smaller shapes", failure);
  } catch (const std::exception& error) {
    return report(error.what(), failure);
  }
}
