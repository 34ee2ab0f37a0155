// kerf precompile: fills the cache, and writes a bundle.
#include "cli/commands/building.hpp"
#include "cli/commands/commands.hpp"
#include "cli/io/console.hpp"
#include "cli/io/destinations.hpp"
#include "support/text.hpp"

namespace kerf::cli {

void precompile_command(const CommandLine& line) {
  const std::vector<std::filesystem::path> paths = model_paths(line);
  const auto destination = line.text("saveEngine");
  if (destination && paths.size() > 1)
    throw ArgumentError(
        fmt::format("--saveEngine writes one model's bundle, but {} are named", paths.size()));
  if (!destination && line.has("noBuilderCache"))
    throw ArgumentError("with --noBuilderCache and no --saveEngine, nothing would be kept");
  const bool asks_gpu =
      !line.has("arch") || line.has("device") || line.has("best") || line.has("timingCacheFile");
  const Builder builder(line, asks_gpu ? chosen_device(line) : Device::cpu());
  const std::vector<std::string> archs = builder.archs();
  if (archs.empty())
    throw ArgumentError("with no GPU to ask, name the architectures, as in --arch=sm_80,sm_90");

  for (const std::filesystem::path& path : paths) {
    const Model model = open_model(path, line, builder.site());
    check_destinations(line, model);
    const Bundle bundle = precompile(model.graph, archs, builder.options(model, given_sizes(model, line)));
    say("{}: {} of code for {}", quote(path.string()), counted(bundle.code_bytes(), "byte"),
        join(bundle.archs(), ", "));
    if (destination) save_bundle(bundle, *destination);
  }
  say("{}", cache_activity());
}

}  // namespace kerf::cli
