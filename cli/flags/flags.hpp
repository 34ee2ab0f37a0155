// The commands and their flags: the one table behind parsing, help and suggestions.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace kerf::cli {

enum class Command : std::uint8_t { run, precompile, explain, cache, doctor };

struct CommandInfo {
  Command command;
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  std::string_view example;
};
std::span<const CommandInfo> commands();
const CommandInfo& info(Command);

struct Flag {
  /// As trtexec spells it.
  std::string_view name;
  /// What help calls its value. A switch has none.
  std::string_view value;
  /// For the flags that are only tolerated or refused, the reason.
  std::string_view help;
  /// A value with which a refused flag asks for nothing, and is only noted.
  std::string_view harmless = {};
};

enum class Treatment : std::uint8_t { obeyed, tolerated, refused };

struct FlagGroup {
  std::string_view title;
  /// One bit for each Command.
  unsigned commands;
  std::span<const Flag> flags;
  Treatment treatment = Treatment::obeyed;

  bool serves(Command command) const { return (commands >> static_cast<int>(command) & 1) != 0; }
};
std::span<const FlagGroup> flag_groups();

std::string overview();
std::string help(Command);

}  // namespace kerf::cli
