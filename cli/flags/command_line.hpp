// What the user typed. Every mistake in it is an ArgumentError, which ends the command with status 2.
#pragma once
#include <optional>
#include <vector>

#include "cli/flags/flags.hpp"

namespace kerf::cli {

struct GivenFlag {
  const Flag* flag;
  std::string value;
};

class CommandLine {
 public:
  CommandLine(Command, std::span<const std::string> words);

  Command command() const { return command_; }
  const std::vector<std::string>& operands() const { return operands_; }
  /// In the order given.
  const std::vector<GivenFlag>& flags() const { return flags_; }

  /// These take trtexec's spelling of a name. Of a repeated flag, the last counts.
  bool has(std::string_view name) const { return text(name).has_value(); }
  /// Whether a switch is given, and no opposite after it.
  bool is_on(std::string_view name, std::string_view opposite) const;
  std::optional<std::string> text(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t least, std::int64_t most) const;
  std::optional<double> real(std::string_view name, double least) const;

  /// Says of each tolerated flag that it changes nothing.
  void note_tolerated() const;

 private:
  Command command_;
  std::vector<std::string> operands_;
  std::vector<GivenFlag> flags_;
};

/// Nothing unless the whole text is one number.
std::optional<std::int64_t> parse_integer(std::string_view);
std::optional<double> parse_real(std::string_view);

/// Throws the error for a value that is not what a flag needs.
[[noreturn]] void refuse_value(std::string_view flag, std::string_view needed, std::string_view given);

}  // namespace kerf::cli
