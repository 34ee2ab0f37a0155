// kerf-bench: times the workloads against their floors.
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <utility>

#include <llvm/ADT/StringRef.h>
#include <sstream>
#include "compile_ahead.hpp"
#include "host_costs.hpp"
#include "measure.hpp"
#include "runtime/program/compiled.hpp"
#include "runtime/program/profiles.hpp"
#include "support/text.hpp"
#include "sweep.hpp"

namespace kerf::bench {
namespace {

constexpr const char* usage = R"(usage: kerf-bench [OPTION...] [WORKLOAD...]

Times each workload, or all of them, on the first GPU, beside a plain streaming kernel that moves
the same bytes, and checks the results against the reference device.

  --json=FILE  also write one JSON object to a line for each workload
  --no-check   skip the check, which takes longer than the timing
  --sweep      add each workload's neighbours, which can also be named as WORKLOAD/VARIATION
  --random=FIRST:COUNT  add the random graphs of these seeds, which can also be named as random/SEED,
               and end with the spread of their times and the plans of the worst
  --list       print the workloads' names
  --explain    print their plans instead of running them; needs no GPU
  --source     the same, with the kernels' source
  --host       print the processor time to plan and compile them, and their workspace; needs no GPU
  --first      print the time to their first results, with the kernel cache as it is

example: kerf-bench --json=times.jsonl split_cat segsum_short
)";

struct UsageError : Error {
  using Error::Error;
};

struct Command {
  std::vector<Entry> entries;
  std::optional<std::string> json;
  std::vector<std::string> flags;
  bool has(std::string_view flag) const { return std::ranges::count(flags, flag) > 0; }
};

/// For "--random", "--random=FIRST:COUNT" or "random/SEED".
std::vector<Entry> random_entries(const std::string& word) {
  constexpr std::uint64_t most = 100'000;
  std::uint64_t first = 0;
  std::uint64_t count = word.starts_with("--") ? 100 : 1;
  llvm::StringRef numbers = word;
  const bool is_plain = numbers.consume_front("random/") ? !numbers.getAsInteger(10, first)
                        : numbers.consume_front("--random=")
                            ? !numbers.split(':').first.getAsInteger(10, first) &&
                                  !numbers.split(':').second.getAsInteger(10, count)
                            : numbers == "--random";
  if (!is_plain || count == 0 || count > most)
    throw UsageError(fmt::format("{} should be as in --random=1000:50 or random/1007, with at most {} graphs",
                                 quote(word), most));
  std::vector<Entry> entries;
  entries.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) entries.push_back(random_workload(first + i));
  return entries;
}

Command parse(const std::vector<std::string>& words) {
  std::vector<Entry> all = all_workloads();
  const std::vector<Entry> usual = all;
  for (const auto list : {model_workloads, scale_workloads, sort_workloads})
    std::ranges::move(list(), std::back_inserter(all));
  const std::vector<std::string> flags{"--no-check", "--sweep", "--list",  "--explain",
                                       "--source",   "--host",  "--first", "--help"};
  Command command;
  for (const std::string& word : words) {
    if (const auto base = std::ranges::find(all, word.substr(0, word.find('/')), &Entry::name);
        base != all.end() && base->name != word)
      std::ranges::move(neighbours_of(*base), std::back_inserter(all));
    if (word.starts_with("--json=")) {
      command.json = word.substr(word.find('=') + 1);
    } else if (word.starts_with("--random") || word.starts_with("random/")) {
      std::ranges::move(random_entries(word), std::back_inserter(command.entries));
    } else if (std::ranges::count(flags, word) > 0) {
      command.flags.push_back(word);
    } else if (const auto entry = std::ranges::find(all, word, &Entry::name); entry != all.end()) {
      command.entries.push_back(*entry);
    } else {
      std::vector<std::string> known = flags;
      known.emplace_back("--json=FILE");
      std::ranges::transform(all, std::back_inserter(known), &Entry::name);
      throw UsageError(fmt::format("{} is no option or workload{}", quote(word), suggestion(word, known)));
    }
  }
  if (command.entries.empty()) command.entries = command.has("--list") ? all : usual;
  for (const Entry& entry :
       command.has("--sweep") ? std::exchange(command.entries, {}) : std::vector<Entry>()) {
    command.entries.push_back(entry);
    if (entry.limit > 0) std::ranges::move(neighbours_of(entry), std::back_inserter(command.entries));
  }
  return command;
}

/// A neighbour's limit follows from the ratio of its workload in the same run. 0 stands for none.
double limit_of(const Entry& entry, const Measurement& own, const std::map<std::string, double>& ratios) {
  const auto base = ratios.find(entry.name.substr(0, entry.name.find('/')));
  return entry.limit == 0 && base != ratios.end() && own.bytes > sweep_bytes ? sweep_limit * base->second
                                                                             : entry.limit;
}

void print_plan(const Entry& entry, bool with_source) {
  const Workload workload = entry.make();
  std::ostringstream graph;
  graph << workload.graph;
  const dsl::GraphRef frozen = runtime::freeze(workload.graph);
  std::vector<codegen::Request> requests = runtime::make_requests(*frozen, options_for(workload));
  const runtime::Plans plans = runtime::make_plans(*frozen, requests);
  // The figures and the alternative are those of the run, of which the profile may say nothing.
  for (std::size_t slot = 0; slot < workload.named_sizes.size(); ++slot) {
    requests[0].sizes[slot].typical = workload.named_sizes[slot];
    requests[0].sizes[slot].is_guess = false;
  }
  fmt::print("== {}\n{}{}\n", entry.name, graph.str(),
             runtime::explain(*frozen, requests, plans, with_source));
}

void print_random_spread(const std::vector<Entry>& entries, const std::map<std::string, double>& ratios) {
  constexpr std::size_t plans_shown = 3;
  std::vector<const Entry*> slowest_first;
  for (const Entry& entry : entries) {
    if (entry.name.starts_with("random/")) slowest_first.push_back(&entry);
  }
  if (slowest_first.size() <= plans_shown) return;
  const auto ratio = [&](const Entry* entry) { return ratios.at(entry->name); };
  std::ranges::sort(slowest_first, std::greater(), ratio);
  for (const Entry* entry : std::span(slowest_first).first(plans_shown)) print_plan(*entry, false);
  const std::size_t count = slowest_first.size();
  fmt::print(
      "{} random graphs, as multiples of their floors: median {:.2f}, 95% within {:.2f}, worst {:.2f}\n",
      count, ratio(slowest_first[count / 2]), ratio(slowest_first[count / 20]), ratio(slowest_first[0]));
}

int run_all(const Command& command) {
  const Device device = Device::cuda();
  std::ofstream json;
  if (command.json) json.open(*command.json);
  if (command.json && !json) throw FileError("cannot write " + quote(*command.json));

  fmt::print("{}\n{:<34} {:>9} {:>9} {:>6} {:>6} {:>9}\n", device.name(), "workload", "gpu us", "floor us",
             "ratio", "limit", "launches");
  const CompileAhead ahead(command.entries, device);
  std::vector<Measurement> results;
  std::vector<double> limits;
  std::map<std::string, double> ratios;
  for (const Entry& entry : command.entries) {
    // The reference takes too long for the largest, and sums of 16-bit floats overflow.
    const bool check = !command.has("--no-check") && entry.variation.scale <= 1 && !entry.variation.real;
    const Measurement& m = results.emplace_back(measure(entry.make(), device, check));
    limits.push_back(limit_of(entry, m, ratios));
    ratios[entry.name] = m.gpu_us / m.floor_us;
    fmt::print("{:<34} {:>9.2f} {:>9.2f} {:>6.2f} {:>6.2f} {:>4} of {}\n", entry.name, m.gpu_us, m.floor_us,
               m.gpu_us / m.floor_us, limits.back(), m.launches, entry.launches);
    std::fflush(stdout);
  }

  print_random_spread(command.entries, ratios);
  int wrong = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    Measurement& m = results[i];
    const std::string& name = command.entries[i].name;
    if (const std::string mismatch = m.mismatch.valid() ? m.mismatch.get() : ""; !mismatch.empty()) {
      fmt::print(stderr, "kerf-bench: {} is wrong: {}\n", name, mismatch);
      ++wrong;
    } else if (command.json) {
      json
          << fmt::format(
                 R"({{"workload": {}, "gpu_us": {:.3f}, "floor_us": {:.3f}, "launches": {}, "limit": {:.2f}, "device": {}}})",
                 quote(name), m.gpu_us, m.floor_us, m.launches, limits[i], quote(device.name()))
          << '\n';
    }
  }
  if (command.json && !json.flush()) throw FileError("cannot write " + quote(*command.json));
  if (wrong == 0 && !command.has("--no-check"))
    fmt::print("All checked results agree with the reference device.\n");
  return wrong == 0 ? 0 : 1;
}

void print_host_costs(const Command& command) {
  fmt::print("{:<34} {:>8} {:>10} {:>8} {:>10}\n", "workload", "plan s", "compile s", "kernels", "workspace");
  for (const Entry& entry : command.entries) {
    const HostCosts costs = measure_host_costs(entry);
    fmt::print("{:<34} {:>8.3f} {:>10.3f} {:>8} {:>9.2f}%\n", entry.name, costs.plan_seconds,
               costs.compile_seconds, costs.kernels,
               100.0 * static_cast<double>(costs.workspace_bytes) / static_cast<double>(costs.input_bytes));
    std::fflush(stdout);
  }
}

void print_first_calls(const Command& command) {
  fmt::print("{:<34} {:>14} {:>9}\n", "workload", "first call ms", "compiles");
  for (const Entry& entry : command.entries) {
    const FirstCall call = measure_first_call(entry.make(), Device::cuda());
    fmt::print("{:<34} {:>14.1f} {:>9}\n", entry.name, call.wall_seconds * 1e3, call.compiles);
  }
}

int run(const Command& command) {
  if (command.has("--help")) {
    fmt::print("{}", usage);
  } else if (command.has("--list")) {
    for (const Entry& entry : command.entries) fmt::print("{}\n", entry.name);
  } else if (command.has("--host")) {
    print_host_costs(command);
  } else if (command.has("--first")) {
    print_first_calls(command);
  } else if (command.has("--explain") || command.has("--source")) {
    for (const Entry& entry : command.entries) print_plan(entry, command.has("--source"));
  } else {
    return run_all(command);
  }
  return 0;
}

}  // namespace
}  // namespace kerf::bench

int main(int argc, char** argv) {
  kerf::set_warning_handler([](std::string_view text) { fmt::print(stderr, "kerf-bench: {}\n", text); });
  try {
    return kerf::bench::run(kerf::bench::parse({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kerf-bench: %s\n", error.what());
    return dynamic_cast<const kerf::bench::UsageError*>(&error) ? 2 : 1;
  }
}
