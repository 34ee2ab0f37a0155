#include "cli/flags/command_line.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "cli/flags/trtexec_flags.hpp"
#include "cli/io/console.hpp"
#include "support/check.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

/// What all spellings of one flag have in common.
std::string folded(std::string_view name) {
  std::string result;
  for (const unsigned char c : name) {
    if (c != '-' && c != '_') result += static_cast<char>(std::tolower(c));
  }
  return result;
}

struct Entry {
  const FlagGroup* group = nullptr;
  const Flag* flag = nullptr;
};

Entry find_flag(std::string_view name) {
  const std::string wanted = folded(name);
  for (const FlagGroup& group : flag_groups()) {
    for (const Flag& flag : group.flags) {
      if (folded(flag.name) == wanted) return {&group, &flag};
    }
  }
  return {};
}

/// "--expose-dma" for "exposeDMA".
std::string dashed(std::string_view name) {
  std::string result = "--";
  for (unsigned char before = 0; const unsigned char c : name) {
    if (std::isupper(c) && std::islower(before)) result += '-';
    result += static_cast<char>(std::tolower(before = c));
  }
  return result;
}

/// The nearest flag, or else where to look.
std::string advice(std::string_view typed, Command command) {
  const std::string start = folded(typed);
  std::vector<std::string> spellings;
  for (const FlagGroup& group : flag_groups()) {
    if (!group.serves(command)) continue;
    for (const Flag& flag : group.flags) {
      const std::string usual = fmt::format("--{}", flag.name);
      if (start.size() > 2 && folded(usual).starts_with(start)) return suggestion(usual, {usual});
      spellings.insert(spellings.end(), {usual, dashed(flag.name)});
    }
  }
  const std::string nearest = suggestion(typed, spellings);
  return nearest.empty() ? fmt::format("; `kerf {} --help` lists the flags", info(command).name) : nearest;
}

const Flag& accepted_flag(std::string_view word, Command command) {
  const std::string_view spelled = word.substr(0, word.find('='));
  const auto [group, flag] = find_flag(current_name(spelled));
  if (!flag) throw ArgumentError(fmt::format("unknown flag {}{}", quote(spelled), advice(spelled, command)));
  const bool is_harmless = !flag->harmless.empty() && word == fmt::format("{}={}", spelled, flag->harmless);
  if (group->treatment == Treatment::refused && !is_harmless)
    throw ArgumentError(fmt::format("--{} is refused: {}", flag->name, flag->help));
  if (group->serves(command)) return *flag;
  const auto home =
      std::ranges::find_if(commands(), [group = group](const auto& c) { return group->serves(c.command); });
  throw ArgumentError(
      fmt::format("--{} belongs to `kerf {}`, not to `kerf {}`", flag->name, home->name, info(command).name));
}

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

CommandLine::CommandLine(Command command, std::span<const std::string> words) : command_(command) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      operands_.insert(operands_.end(), word + 1, words.end());
      break;
    }
    if (!word->starts_with('-')) {
      operands_.push_back(*word);
      continue;
    }
    const std::size_t equals = word->find('=');
    const Flag& flag = accepted_flag(*word, command);
    std::string value;
    if (equals != std::string::npos) {
      if (flag.value.empty()) throw ArgumentError(fmt::format("--{} takes no value", flag.name));
      value = word->substr(equals + 1);
    } else if (!flag.value.empty() && word + 1 != words.end() && !word[1].starts_with("--")) {
      value = *++word;
    }
    // Polygraphy passes an empty list for a model without inputs.
    const bool may_be_empty =
        flag.value.empty() || (flag.name == "loadInputs" && equals != std::string::npos);
    if (value.empty() && !may_be_empty)
      throw ArgumentError(fmt::format("--{0} needs a value: --{0}={1}", flag.name, flag.value));
    flags_.push_back({&flag, std::move(value)});
  }
}

std::optional<std::string> CommandLine::text(std::string_view name) const {
  const Flag* wanted = find_flag(name).flag;
  ensure(wanted != nullptr, "the command asks for a flag that is not in its table");
  const auto last = std::ranges::find(flags_.rbegin(), flags_.rend(), wanted, &GivenFlag::flag);
  return last == flags_.rend() ? std::nullopt : std::optional(last->value);
}

bool CommandLine::is_on(std::string_view name, std::string_view opposite) const {
  const auto last = std::ranges::find_if(flags_.rbegin(), flags_.rend(), [&](const GivenFlag& given) {
    return given.flag->name == name || given.flag->name == opposite;
  });
  return last != flags_.rend() && last->flag->name == name;
}

std::optional<std::int64_t> CommandLine::integer(std::string_view name, std::int64_t least,
                                                 std::int64_t most) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto number = parse_integer(*given);
  if (!number || *number < least || *number > most)
    refuse_value(name, fmt::format("a whole number from {} to {}", least, most), *given);
  return number;
}

std::optional<double> CommandLine::real(std::string_view name, double least) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto number = parse_real(*given);
  if (!number || !std::isfinite(*number) || *number < least)
    refuse_value(name, fmt::format("a number of at least {}", least), *given);
  return number;
}

void CommandLine::note_tolerated() const {
  for (const FlagGroup& group : flag_groups()) {
    if (group.treatment == Treatment::obeyed) continue;
    for (const Flag& flag : group.flags) {
      if (has(flag.name)) note("--{} changes nothing: {}", flag.name, flag.help);
    }
  }
}

std::optional<std::int64_t> parse_integer(std::string_view text) { return parse_number<std::int64_t>(text); }
std::optional<double> parse_real(std::string_view text) { return parse_number<double>(text); }

void refuse_value(std::string_view flag, std::string_view needed, std::string_view given) {
  throw ArgumentError(fmt::format("--{} needs {}, not {}", flag, needed, quote(given)));
}

}  // namespace kerf::cli
