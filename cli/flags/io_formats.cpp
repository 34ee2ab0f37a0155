#include "cli/flags/io_formats.hpp"

#include <algorithm>

#include "cli/io/console.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

/// As trtexec spells a dense, row-major tensor of this dtype.
std::string format_of(DType dtype) {
  const std::string_view name = to_string(dtype);
  if (dtype == boolean) return "bool:chw";
  if (dtype == f8e4m3 || dtype == f8e5m2) return "fp8:chw";
  if (dtype == bf16) return "bf16:chw";
  return fmt::format("{}{}:chw", is_float(dtype) ? "fp" : dtype == u8 ? "uint" : "int", name.substr(1));
}

/// `names` are in the order of the flag's list. Some may be no port, since they were built in.
void check_formats(const CommandLine& line, std::string_view flag, const std::vector<std::string>& names,
                   const std::vector<dsl::NamedNode>& ports) {
  const auto text = line.text(flag);
  if (!text) return;
  const std::vector<std::string> formats = split_list(*text);
  if (formats.size() != 1 && formats.size() != names.size())
    refuse_value(flag, fmt::format("one format, or one for each of {}", listed(names)), *text);
  for (const auto& [name, node] : ports) {
    const std::string& format =
        formats[formats.size() == 1 ? 0 : std::ranges::find(names, name) - names.begin()];
    // trtexec's default, which leaves integers as they are.
    if (*text == "fp32:chw" && !is_float(node->dtype)) continue;
    // Further layouts after a plus sign are alternatives.
    if (format.substr(0, format.find('+')) == format_of(node->dtype)) continue;
    throw ArgumentError(
        fmt::format("--{} asks for {}, but {} is {}; kerf keeps the model's own types and layouts, so put "
                    "casts into the model",
                    flag, quote(format), quote(name), format_of(node->dtype)));
  }
  note("--{} changes nothing: the model has these formats", flag);
}

}  // namespace

void check_io_formats(const Model& model, const CommandLine& line) {
  check_formats(line, "inputIOFormats", model.input_names, model.data().inputs);
  check_formats(line, "outputIOFormats", model.output_names(), model.data().outputs);
}

}  // namespace kerf::cli
