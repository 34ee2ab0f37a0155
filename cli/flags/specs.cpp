#include "cli/flags/specs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace kerf::cli {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

bool matches(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  return star != std::string_view::npos && name.size() + 1 >= pattern.size() &&
         name.starts_with(pattern.substr(0, star)) && name.ends_with(pattern.substr(star + 1));
}

/// The last colon, as in trtexec, unless only an earlier one ends a known name: a path may hold colons too.
std::size_t separator_in(std::string_view item, const std::vector<std::string>& names) {
  const std::size_t last = item.rfind(':');
  for (std::size_t colon = last; colon != std::string_view::npos && colon > 0;
       colon = item.rfind(':', colon - 1)) {
    if (std::ranges::count(names, unquoted(item.substr(0, colon))) > 0) return colon;
  }
  return last;
}

[[noreturn]] void refuse_name(std::string_view flag, std::string_view name,
                              const std::vector<std::string>& names, std::string_view kind) {
  const std::string near = suggestion(name, names);
  throw ArgumentError(fmt::format("--{}: the model has no {} {}{}", flag, kind, quote(name),
                                  near.empty() ? "; it has " + listed(names) : near));
}

}  // namespace

std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  return text.size() > 1 && text.front() == '\'' && text.back() == '\'' ? text.substr(1, text.size() - 2)
                                                                        : text;
}

std::string listed(std::vector<std::string> names) {
  constexpr std::size_t most_listed = 12;
  const bool has_more = names.size() > most_listed;
  names.resize(std::min(names.size(), most_listed));
  std::ranges::transform(names, names.begin(), quote);
  return names.empty() ? "none" : join(names, ", ") + (has_more ? " and more" : "");
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    std::size_t end = text.find(separator, start);
    // Only a quote that opens a name or a value counts, so that a path may hold an apostrophe.
    for (std::size_t open = text.find('\'', start); open < end; open = text.find('\'', open + 1)) {
      const std::string_view before = trimmed(text.substr(start, open - start));
      const std::size_t close = text.find('\'', open + 1);
      if ((!before.empty() && !before.ends_with(':')) || close == std::string_view::npos) continue;
      end = text.find(separator, close);
      open = close;
    }
    end = std::min(end, text.size());
    parts.emplace_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

Assignments parse_assignments(const GivenFlag& given, const std::vector<std::string>& names,
                              std::string_view kind) {
  const std::string_view flag = given.flag->name;
  Assignments by_name;
  Assignments by_pattern;
  for (const std::string_view item : split_list(given.value)) {
    if (item.empty()) continue;
    const std::size_t colon = separator_in(item, names);
    if (colon == std::string_view::npos) refuse_value(flag, "a name and a colon before each value", item);
    const std::string_view name = unquoted(item.substr(0, colon));
    const std::string_view value = unquoted(item.substr(colon + 1));
    if (std::ranges::count(names, name) > 0) {
      if (!by_name.emplace(name, value).second)
        throw ArgumentError(fmt::format("--{} gives {} twice", flag, quote(name)));
      continue;
    }
    if (std::ranges::none_of(names, [&](const std::string& known) { return matches(name, known); }))
      refuse_name(flag, name, names, kind);
    for (const std::string& known : names) {
      if (matches(name, known)) by_pattern.emplace(known, value);
    }
  }
  by_name.merge(by_pattern);
  return by_name;
}

Assignments all_assignments(const CommandLine& line, std::string_view flag,
                            const std::vector<std::string>& names, std::string_view kind) {
  Assignments all;
  for (const GivenFlag& given : line.flags()) {
    if (given.flag->name != flag) continue;
    for (const auto& [name, value] : parse_assignments(given, names, kind)) all[name] = value;
  }
  return all;
}

Sizes parse_shape(std::string_view flag, std::string_view text) {
  Sizes shape;
  if (text.empty() || text == "scalar") return shape;
  for (const std::string& part : split_list(text, 'x')) {
    const auto size = parse_integer(part);
    if (!size || *size < 0) refuse_value(flag, "a shape such as 8x1024", text);
    shape.push_back(*size);
  }
  return shape;
}

std::string dimensions_text(const Sizes& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : "x", size);
  return text;
}

}  // namespace kerf::cli
