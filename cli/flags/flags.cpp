#include "cli/flags/flags.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "cli/flags/trtexec_flags.hpp"

namespace kerf::cli {
namespace {

constexpr auto command_table = std::to_array<CommandInfo>({
    {Command::run, "run", "MODEL", "Runs a model and times it",
     "kerf run model.onnx --shapes=x:8x1024 --useCudaGraph --check"},
    {Command::precompile, "precompile", "MODEL...", "Compiles into the cache or a bundle, with no GPU",
     "kerf precompile model.onnx --arch=sm_80,sm_90 --saveEngine=model.kerf"},
    {Command::explain, "explain", "MODEL", "Prints the kernels that a model becomes, and why",
     "kerf explain model.onnx --shapes=x:8x1024 --dot=model.dot"},
    {Command::cache, "cache", "list|verify|prune|clear", "Shows, checks, shrinks or empties the kernel cache",
     "kerf cache prune --maxSize=200M"},
    {Command::doctor, "doctor", "", "Says what driver, GPU, NVRTC and cache kerf finds, and where it looks",
     "kerf doctor"},
});

constexpr auto model_flags = std::to_array<Flag>({
    {"onnx", "FILE", "MODEL, an ONNX model"},
    {"loadEngine", "FILE", "MODEL, a bundle"},
    {"shapes", "SHAPES", "the inputs' shapes, such as x:8x1024,offsets:9"},
    {"loadInputs", "NAME:FILE,...",
     "inputs from .npy, .npz, .safetensors, ONNX or raw files; others are generated"},
    {"set", "NAME:NUMBER,...", "scalars, and named sizes"},
    {"minShapes", "SHAPES", "the smallest shapes of a profile"},
    {"optShapes", "SHAPES", "the shapes that a profile is planned for"},
    {"maxShapes", "SHAPES", "the largest shapes of a profile"},
    {"profile", "N", "starts profile N, which the next three shape flags describe"},
    {"inputIOFormats", "TYPE:chw,...", "fails unless the inputs have these types"},
    {"outputIOFormats", "TYPE:chw,...", "fails unless the outputs have these types"},
});

constexpr auto build_flags = std::to_array<Flag>({
    {"saveEngine", "FILE", "writes a bundle"},
    {"arch", "sm_NN,...", "the bundle's architectures (default: the GPU's)"},
    {"hardwareCompatibilityLevel", "LEVEL", "ampere+ adds sm_80 to those (default none)"},
    {"best", "", "uses fast math, and tunes the kernels on the GPU"},
    {"minTiming", "N", "tuning takes the least of N averages (default 1)"},
    {"avgTiming", "N", "runs in each of those averages (default 8)"},
    {"timingCacheFile", "FILE", "tunes, and keeps the winners in FILE for later builds"},
    {"noBuilderCache", "", "leaves the kernel cache alone"},
    {"device", "N|cpu|emulator", "where to run and tune (default: the first GPU that works, else cpu)"},
});

constexpr auto cache_flags = std::to_array<Flag>({
    {"cacheDir", "DIR", "the kernel cache (default: KERF_CACHE_DIR, else ~/.cache/kerf)"},
});

constexpr auto timing_flags = std::to_array<Flag>({
    {"useProfile", "N", "runs the kernels of profile N (default: the first that fits)"},
    {"warmUp", "MS", "milliseconds to run before measuring (default 200)"},
    {"iterations", "N", "measures at least N iterations (default 10)"},
    {"duration", "S", "measures at least S seconds, or with -1 until interrupted (default 3)"},
    {"streams", "N", "runs on N streams at once, each with its own buffers (default 1)"},
    {"infStreams", "N", "the same"},
    {"useCudaGraph", "", "captures the launches once and replays them"},
    {"noCudaGraph", "", "launches the kernels one by one (the default)"},
    {"noDataTransfers", "", "leaves out the copies to and from the device"},
    {"includeDataTransfers", "", "times those copies too (the default)"},
    {"idleTime", "MS", "pauses between iterations (default 0)"},
    {"exposeDMA", "", "keeps copies from overlapping with compute"},
    {"skipInference", "", "only builds"},
});

constexpr auto result_flags = std::to_array<Flag>({
    {"avgRuns", "N", "queries in each printed average (default 10)"},
    {"percentile", "P,...", "the summary's percentiles (default 90,95,99)"},
    {"check", "", "compares the kernels with the reference device; with no GPU, on the emulator"},
    {"loadRefOutputs", "NAME:FILE,...", "compares the outputs with these files, and fails on a mismatch"},
    {"accuracyThreshold", "X", "fails only if an output's loss against its file is above X"},
    {"accuracyAlgorithm", "MEASURE", "that loss: l0 (default), l1, l2, lInf or cos"},
    {"rtol", "X", "the relative tolerance of both comparisons (default: by dtype)"},
    {"atol", "X", "their absolute tolerance (default: rtol times the output's mean magnitude)"},
    {"saveOutputs", "DIR", "writes each output as DIR/NAME.npy"},
    {"exportTimes", "FILE", "writes each query's times as JSON"},
    {"exportOutput", "FILE", "writes the outputs as JSON"},
    {"exportProfile", "FILE", "writes each kernel's times as JSON, from a run of their own"},
    {"exportLayerInfo", "FILE", "writes the kernels as JSON"},
    {"profilingVerbosity", "LEVEL", "of that file: layer_names_only (default), detailed or none"},
    {"dumpOutput", "", "prints the outputs"},
    {"dumpProfile", "", "prints each kernel's times"},
    {"dumpOptimizationProfile", "", "prints the range of each named size in each profile"},
    {"dumpLayerInfo", "", "prints the plan"},
    {"verbose", "", "the same, and what the cache did"},
});

constexpr auto explain_flags = std::to_array<Flag>({
    {"source", "", "adds each kernel's CUDA source"},
    {"passes", "", "first shows the graph after each step of the compiler that changed it"},
    {"dot", "FILE", "draws the plan for Graphviz, with kernels as boxes"},
});

constexpr auto prune_flags = std::to_array<Flag>({
    {"maxSize", "BYTES", "what prune leaves at most, such as 500M or 2G (default: the cache's limit)"},
});

constexpr unsigned only(Command command) { return 1U << static_cast<int>(command); }
constexpr unsigned building = only(Command::run) | only(Command::precompile);

std::string usage_of(const Flag& flag) {
  return fmt::format("--{}{}{}", flag.name, flag.value.empty() ? "" : "=", flag.value);
}

std::string names_in_lines(std::span<const Flag> flags) {
  constexpr std::size_t width = 100;
  std::string text;
  std::string line = " ";
  for (const Flag& flag : flags) {
    if (line.size() + flag.name.size() > width) text += std::exchange(line, " ") + '\n';
    line += fmt::format(" --{}", flag.name);
  }
  return text + line + '\n';
}

}  // namespace

std::span<const CommandInfo> commands() { return command_table; }
const CommandInfo& info(Command command) { return command_table.at(static_cast<std::size_t>(command)); }

std::span<const FlagGroup> flag_groups() {
  static const auto groups = std::to_array<FlagGroup>({
      {"Model", building | only(Command::explain), model_flags},
      {"Building", building, build_flags},
      {"Cache", building | only(Command::cache) | only(Command::doctor), cache_flags},
      {"Timing", only(Command::run), timing_flags},
      {"Results", only(Command::run), result_flags},
      {"Output", only(Command::explain), explain_flags},
      {"Pruning", only(Command::cache), prune_flags},
      {"Accepted for trtexec's sake, with a note that they change nothing", building, tolerated_flags(),
       Treatment::tolerated},
      {"", building, refused_flags(), Treatment::refused},
  });
  return groups;
}

std::string overview() {
  std::string text = "Usage: kerf COMMAND [FLAG...]\n\n";
  for (const CommandInfo& command : commands())
    text +=
        fmt::format("  {:<31} {}\n", fmt::format("{} {}", command.name, command.operands), command.summary);
  return text +
         "\nMODEL is a graph file, a bundle or an ONNX model. A trtexec command line means `kerf run`.\n"
         "`kerf COMMAND --help` lists a command's flags, and `kerf --version` gives the version.\n\n"
         "Example:\n  kerf --onnx=model.onnx --shapes=x:8x1024\n";
}

std::string help(Command command) {
  const CommandInfo& about = info(command);
  std::string text = fmt::format("Usage: kerf {}{}{} [FLAG...]\n{}.\n", about.name,
                                 about.operands.empty() ? "" : " ", about.operands, about.summary);
  for (const FlagGroup& group : flag_groups()) {
    if (!group.serves(command) || group.treatment == Treatment::refused) continue;
    text += fmt::format("\n{}:\n", group.title);
    if (group.treatment == Treatment::tolerated) {
      text += names_in_lines(group.flags);
      continue;
    }
    for (const Flag& flag : group.flags) text += fmt::format("  {:<28} {}\n", usage_of(flag), flag.help);
  }
  return text +
         fmt::format("\nFlags may also be dashed, as in --cache-dir or --min-shapes.\n\nExample:\n  {}\n",
                     about.example);
}

}  // namespace kerf::cli
