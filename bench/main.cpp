// kerf-bench: times the workloads against their floors.
#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "dsl/text.hpp"
#include "measure.hpp"

namespace kerf::bench {
namespace {

constexpr const char* usage = R"(usage: kerf-bench [OPTION...] [WORKLOAD...]

Times each workload, or all of them, on the first GPU, beside a plain streaming kernel that moves
the same bytes, and checks the results against the reference device.

  --json=FILE  also write one JSON object to a line for each workload
  --no-check   skip the check, which takes longer than the timing
  --list       print the workloads' names
  --explain    print their plans instead of running them; needs no GPU
  --source     the same, with the kernels' source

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

Command parse(const std::vector<std::string>& words) {
  std::vector<Entry> all = split_cat_workloads();
  std::ranges::move(scan_workloads(), std::back_inserter(all));
  std::ranges::move(select_workloads(), std::back_inserter(all));
  const std::vector<std::string> flags{"--no-check", "--list", "--explain", "--source", "--help"};
  Command command;
  for (const std::string& word : words) {
    if (word.starts_with("--json=")) {
      command.json = word.substr(word.find('=') + 1);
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
  if (command.entries.empty()) command.entries = all;
  return command;
}

Workload define(const Entry& entry) {
  Workload workload;
  entry.define(workload);
  return workload;
}

int run_all(const Command& command) {
  const Device device = Device::cuda();
  std::ofstream json;
  if (command.json) json.open(*command.json);
  if (command.json && !json) throw FileError("cannot write " + quote(*command.json));

  fmt::print("{}\n{:<22} {:>9} {:>9} {:>6} {:>6} {:>9}\n", device.name(), "workload", "gpu us", "floor us",
             "ratio", "limit", "launches");
  std::vector<Measurement> results;
  for (const Entry& entry : command.entries) {
    const Measurement& m = results.emplace_back(measure(define(entry), device, !command.has("--no-check")));
    fmt::print("{:<22} {:>9.2f} {:>9.2f} {:>6.2f} {:>6.2f} {:>4} of {}\n", entry.name, m.gpu_us, m.floor_us,
               m.gpu_us / m.floor_us, entry.limit, m.launches, entry.launches);
    std::fflush(stdout);
  }

  int wrong = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    Measurement& m = results[i];
    const std::string& name = command.entries[i].name;
    if (const std::string mismatch = m.mismatch.valid() ? m.mismatch.get() : ""; !mismatch.empty()) {
      fmt::print(stderr, "kerf-bench: {} is wrong: {}\n", name, mismatch);
      ++wrong;
    } else if (command.json) {
      json << fmt::format(
                  R"({{"workload": {}, "gpu_us": {:.3f}, "floor_us": {:.3f}, "launches": {}, "device": {}}})",
                  quote(name), m.gpu_us, m.floor_us, m.launches, quote(device.name()))
           << '\n';
    }
  }
  if (command.json && !json.flush()) throw FileError("cannot write " + quote(*command.json));
  if (wrong == 0 && !command.has("--no-check")) fmt::print("All results agree with the reference device.\n");
  return wrong == 0 ? 0 : 1;
}

int run(const Command& command) {
  if (command.has("--help")) {
    fmt::print("{}", usage);
  } else if (command.has("--list")) {
    for (const Entry& entry : command.entries) fmt::print("{}\n", entry.name);
  } else if (command.has("--explain") || command.has("--source")) {
    for (const Entry& entry : command.entries) {
      const Workload workload = define(entry);
      fmt::print("== {}\n{}\n", entry.name,
                 precompile(workload.graph, {"sm_90"}, options_for(workload))
                     .explain({.source = command.has("--source")}));
    }
  } else {
    return run_all(command);
  }
  return 0;
}

}  // namespace
}  // namespace kerf::bench

int main(int argc, char** argv) {
  try {
    return kerf::bench::run(kerf::bench::parse({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kerf-bench: %s\n", error.what());
    return dynamic_cast<const kerf::bench::UsageError*>(&error) ? 2 : 1;
  }
}
