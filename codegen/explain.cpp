#include "codegen/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "support/text.hpp"

namespace kerf::codegen {
namespace {

std::string bytes_text(std::int64_t bytes) {
  constexpr std::array units{"kB", "MB", "GB", "TB"};
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; amount >= 1000 && unit + 1 < units.size(); ++unit) amount /= 1000;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

/// "split, exp at model.cpp:12; cumsum (3 times) at model.cpp:13".
std::string calls_text(const std::vector<dsl::OriginRef>& calls) {
  using Tallies = std::vector<std::pair<std::string, std::size_t>>;
  std::vector<std::pair<std::string, Tallies>> lines;
  const auto entry = [](auto& list, const std::string& key) -> auto& {
    const auto found = std::ranges::find_if(list, [&](const auto& item) { return item.first == key; });
    return found != list.end() ? found->second : list.emplace_back(key, decltype(found->second){}).second;
  };
  for (const dsl::OriginRef& call : calls) ++entry(entry(lines, call->place()), call->op);
  std::vector<std::string> parts;
  for (const auto& [place, ops] : lines) {
    std::vector<std::string> words;
    for (const auto& [op, count] : ops)
      words.push_back(count == 1 ? op : fmt::format("{} ({} times)", op, count));
    parts.push_back(join(words, ", ") + (place.empty() ? "" : " at " + place));
  }
  return join(parts, "; ");
}

class Explainer {
 public:
  Explainer(const Plan& plan, const Request& request) : plan_(plan), request_(request) {
    try {
      chosen_ = plan.alternative_for(request.typical_sizes());
    } catch (const ArgumentError&) {
      chosen_ = static_cast<int>(plan.alternatives.size()) - 1;  // The typical sizes overflow.
    }
    kernels_ = std::ranges::equal_range(plan.kernels, chosen_, {}, &Kernel::alternative);
  }

  std::string text(bool with_source) const {
    const NormaliserCounts& counts = plan_.counts;
    std::string text = fmt::format(
        "normaliser: ops normalised {}, split/cat pairs cancelled {}, selects merged {}, views moved past a "
        "cat {}\n",
        counts.ops_normalised, counts.pairs_cancelled, counts.selects_merged, counts.views_moved);
    text += fmt::format("{}, workspace {}\n", counted(kernels_.size(), "kernel"),
                        bytes(plan_.alternatives[chosen_].workspace_bytes));
    text += other_kernels();
    std::vector<Dim> moved;
    for (const Kernel& kernel : kernels_) {
      text += heading_of(kernel) + body_of(kernel);
      if (with_source) text += "\n" + kernel.fast.source + "\n";
      if (runs(kernel)) moved.insert(moved.end(), {kernel.bytes_read, kernel.bytes_written});
    }
    return text + fmt::format("total: moves {}; the least that the inputs and outputs need is {}\n",
                              bytes(dsl::sum_of(moved)), bytes(plan_.least_bytes));
  }

 private:
  std::string other_kernels() const {
    std::string text;
    for (int number = 0; number < std::ssize(plan_.alternatives) && plan_.alternatives.size() > 1; ++number) {
      const std::string& sizes = plan_.alternatives[number].description;
      const auto count =
          static_cast<std::size_t>(std::ranges::count(plan_.kernels, number, &Kernel::alternative));
      text += fmt::format("{}{}: {}\n", number == 0 ? "" : "else",
                          sizes.empty() ? "" : (number == 0 ? "if " : " if ") + sizes,
                          number == chosen_ ? "those below" : counted(count, "other kernel"));
    }
    return text;
  }

  bool runs(const Kernel& kernel) const { return request_.typical(kernel.fast.blocks) > 0; }

  /// With numbers for the sizes that the profile gives. The others are taken not to be 0.
  Dim known(const Dim& x) const {
    return dsl::substitute(x, [&](const dsl::Atom& size) {
      const SizeBounds& bounds = request_.sizes[size.slot];
      return !bounds.is_guess ? Dim(bounds.typical) : dsl::size_symbol(size.slot, size.name, {.low = 1});
    });
  }

  std::string bytes(const Dim& amount) const try {
    constexpr std::size_t longest_formula = 60;
    const Dim formula = known(amount);
    if (const auto number = formula.constant()) return bytes_text(*number);
    if (dsl::weight(formula) < std::int64_t{longest_formula} && to_string(formula).size() <= longest_formula)
      return to_string(formula) + " bytes";
    std::set<std::string> names;
    dsl::for_each_symbol(formula, [&](const dsl::Atom& size) { names.insert(size.name); });
    return "an amount that depends on " + join({names.begin(), names.end()}, " and ");
  } catch (const Error&) {
    return "more than any memory holds";
  }

  std::string heading_of(const Kernel& kernel) const {
    std::size_t pieces = 0;
    for (const GroupSummary& group : kernel.groups) pieces += group.pieces;
    const std::string head =
        fmt::format("kernel {}: {}", &kernel - kernels_.data() + 1, counted(pieces, "piece"));
    if (!runs(kernel)) return head + ", not launched at these sizes\n";
    bool is_known = true;
    dsl::for_each_symbol(kernel.fast.blocks,
                         [&](const dsl::Atom& size) { is_known &= !request_.sizes[size.slot].is_guess; });
    return fmt::format("{}, {} of {} threads, reads {}, writes {}\n", head,
                       is_known ? counted(request_.typical(kernel.fast.blocks), "block") : "blocks",
                       kernel.threads, bytes(kernel.bytes_read), bytes(kernel.bytes_written));
  }

  /// The first later kernel that has ops, and that needs what this one writes, directly or not.
  const Kernel* served_by(const Kernel& kernel) const {
    std::set<int> written(kernel.writes.begin(), kernel.writes.end());
    for (const Kernel& later : std::span(&kernel + 1, kernels_.data() + kernels_.size())) {
      if (std::ranges::none_of(later.reads, [&](int buffer) { return written.contains(buffer); })) continue;
      if (!later.ops.empty()) return &later;
      written.insert(later.writes.begin(), later.writes.end());
    }
    return nullptr;
  }

  std::string body_of(const Kernel& kernel) const {
    std::string text;
    const auto line = [&](std::string_view start, const std::string& rest) {
      if (!rest.empty()) text += fmt::format("  {}{}\n", start, rest);
    };
    line("name: ", kernel.name);
    line("ops: ", calls_text(kernel.ops));
    if (const Kernel* served = kernel.ops.empty() ? served_by(kernel) : nullptr)
      line("prepares: ", calls_text(served->ops));
    line("checks the data of: ", calls_text(kernel.checked_ops));
    if (&kernel != kernels_.data()) line("separate because ", kernel.boundary);
    line("cure: ", kernel.cure);
    // The lowered ops stand in where the user's are not known, as in a graph file of version 1.
    const bool has_ops = !kernel.ops.empty() || !kernel.checked_ops.empty();
    for (const GroupSummary& group : kernel.groups) {
      line(group.family + ": ", group.layout.empty() ? group.ops
                                : has_ops            ? group.layout
                                                     : group.ops + " (" + group.layout + ")");
    }
    return text;
  }

  const Plan& plan_;
  const Request& request_;
  /// The alternative for the typical sizes, and its kernels.
  int chosen_ = 0;
  std::span<const Kernel> kernels_;
};

}  // namespace

std::string explain(const Plan& plan, const Request& request, bool with_source) {
  return Explainer(plan, request).text(with_source);
}

std::string ops_of(const Kernel& kernel) {
  std::vector<std::string> ops;
  const auto add = [&](const std::string& op) {
    if (std::ranges::count(ops, op) == 0) ops.push_back(op);
  };
  for (const dsl::OriginRef& call : kernel.ops) add(call->op);
  if (!ops.empty()) return join(ops, ", ");
  for (const GroupSummary& group : kernel.groups) add(group.ops);
  return join(ops, "; ");
}

}  // namespace kerf::codegen
