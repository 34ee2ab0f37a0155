#include "cli/flags/trtexec_flags.hpp"

#include <array>

namespace kerf::cli {
namespace {

constexpr std::string_view own_types = "kerf computes in the model's own types";
constexpr std::string_view no_calibration =
    "kerf quantises only where the model does, so it needs no calibration";
constexpr std::string_view own_workspace = "kerf takes the workspace that its plan needs";
constexpr std::string_view one_level = "kerf has one level, and --best tunes beyond it";
constexpr std::string_view own_kernels = "kerf writes every kernel itself";
constexpr std::string_view any_version = "later versions of kerf open every bundle";
constexpr std::string_view weights_stay = "kerf keeps all weights on the device";
constexpr std::string_view no_dla = "kerf's kernels are CUDA, which a DLA cannot run";
constexpr std::string_view drivers_wait = "kerf waits as the driver does by default, which is to spin";

constexpr auto tolerated = std::to_array<Flag>({
    {"fp16", "", own_types},
    {"bf16", "", own_types},
    {"int8", "", own_types},
    {"fp8", "", own_types},
    {"int4", "", own_types},
    {"stronglyTyped", "", own_types},
    {"precisionConstraints", "MODE", own_types},
    {"noTF32", "", "kerf never uses TF32"},
    {"calib", "FILE", no_calibration},
    {"calibProfile", "N", no_calibration},
    {"minShapesCalib", "SHAPES", no_calibration},
    {"optShapesCalib", "SHAPES", no_calibration},
    {"maxShapesCalib", "SHAPES", no_calibration},
    {"workspace", "MB", own_workspace},
    {"memPoolSize", "POOLS", own_workspace},
    {"allocationStrategy", "MODE", own_workspace},
    {"explicitBatch", "", "shapes always include the batch"},
    {"directIO", "", "kernels read and write the caller's tensors directly"},
    {"builderOptimizationLevel", "N", one_level},
    {"maxTactics", "N", one_level},
    {"heuristic", "", one_level},
    {"tilingOptimizationLevel", "N", one_level},
    {"l2LimitForTiling", "BYTES", one_level},
    {"tacticSources", "LIST", own_kernels},
    {"pluginInstanceNorm", "", own_kernels},
    {"ignoreParsedPluginLibs", "", own_kernels},
    {"sparsity", "MODE", "kerf has no sparse kernels"},
    {"decomposableAttentions", "NAMES", "kerf always computes attention from its parts"},
    {"preview", "FEATURES", "these are features of TensorRT's builder"},
    {"maxAuxStreams", "N", "kerf runs a query on one stream"},
    {"versionCompatible", "", any_version},
    {"excludeLeanRuntime", "", any_version},
    {"allowWeightStreaming", "", weights_stay},
    {"weightStreamingBudget", "BYTES", weights_stay},
    {"asyncFileReader", "", "kerf reads a bundle in one go"},
    {"monitorMemory", "", "kerf does not report its own memory"},
    {"tempdir", "DIR", "kerf's temporary files go to TMPDIR"},
    {"tempfileControls", "CONTROLS", "on a GPU, kerf runs no temporary file"},
    {"allowGPUFallback", "", "every kernel runs on the GPU"},
    {"uint8AsymmetricQuantizationDLA", "", no_dla},
    {"adjustForDLA", "", no_dla},
    {"reportCapabilityDLA", "", no_dla},
    {"enablePluginOverride", "", "kerf has no plugins to override operators with"},
    {"separateProfileRun", "", "kernels are always timed in a run of their own"},
    {"useSpinWait", "", drivers_wait},
    {"noSpinWait", "", drivers_wait},
    {"threads", "", "one thread drives all streams"},
});

constexpr std::string_view no_plugins =
    "TensorRT plugins are written against TensorRT's own runtime, so kerf cannot load them; "
    "export the model with standard ONNX operators";
constexpr std::string_view no_precisions = "kerf computes in the model's own types; put casts into the model";
constexpr std::string_view no_refit = "weights are part of a bundle; make them inputs, or build it again";
constexpr std::string_view no_safety = "kerf has no safety-certified runtime";
constexpr std::string_view one_runtime = "kerf has one runtime, which needs no compiler to run a bundle";
constexpr std::string_view no_debugging =
    "fused tensors are never stored; make one an output of the model to see it";
constexpr std::string_view no_routes =
    "build routes are settings of TensorRT's compiler; --best tunes kerf's kernels";
constexpr std::string_view no_implicit_batch = "shapes include the batch; give it with --shapes";
constexpr std::string_view only_onnx = "kerf reads no Caffe or UFF models; convert the model to ONNX";

constexpr auto refused = std::to_array<Flag>({
    {"plugins", "LIB", no_plugins},
    {"staticPlugins", "LIB", no_plugins},
    {"dynamicPlugins", "LIB", no_plugins},
    {"safetyPlugins", "LIB", no_plugins},
    {"setPluginsToSerialize", "LIB", no_plugins},
    {"layerPrecisions", "SPEC", no_precisions},
    {"layerOutputTypes", "SPEC", no_precisions},
    {"refit", "", no_refit},
    {"dumpRefit", "", no_refit},
    {"timeRefit", "", no_refit},
    {"refitFromOnnx", "FILE", no_refit},
    {"stripWeights", "", no_refit},
    {"stripAllWeights", "", no_refit},
    {"weightless", "", no_refit},
    {"useDLACore", "N", no_dla, "-1"},
    {"buildDLAStandalone", "", no_dla},
    {"layerDeviceTypes", "SPEC", no_dla},
    {"safe", "", no_safety},
    {"restricted", "", no_safety},
    {"consistency", "", no_safety},
    {"remoteAutoTuningConfig", "SPEC", no_safety},
    {"dumpKernelText", "", "`kerf explain --source` prints the kernels"},
    {"useRuntime", "RUNTIME", one_runtime, "full"},
    {"leanDLLPath", "FILE", one_runtime},
    {"runtimePlatform", "PLATFORM", "bundles run on Linux only", "SameAsBuild"},
    {"getPlanVersionOnly", "", "`kerf explain` describes a bundle"},
    {"markDebug", "NAMES", no_debugging},
    {"markUnfusedTensorsAsDebugTensors", "", no_debugging},
    {"saveDebugTensors", "SPEC", no_debugging},
    {"saveAllDebugTensors", "FORMATS", no_debugging},
    {"dumpRawBindingsToFile", "", "--saveOutputs writes the outputs as .npy files"},
    {"tuneBuildRoutes", "ROUTES", no_routes},
    {"tuneBuildRouteFile", "FILE", no_routes},
    {"setBuildRoute", "ROUTE", no_routes},
    {"helpBuildRoute", "", no_routes},
    {"tuningSearch", "MODE", no_routes},
    {"tuningCacheFile", "FILE", no_routes},
    {"tuningTimeOut", "S", no_routes},
    {"saveAllEngines", "", no_routes},
    {"continue", "", no_routes},
    {"dryRun", "", no_routes},
    {"refPair", "N", "a run has one set of inputs; start kerf once for each pair"},
    {"errorOnTimingCacheMiss", "", "kerf tunes whatever its timing cache lacks"},
    {"timeDeserialize", "", "--skipInference with a bundle only loads it, so time that command"},
    {"sleepTime", "MS", "kerf does not delay a query on the GPU; --idleTime pauses between queries", "0"},
    {"persistentCacheRatio", "X", "kerf sets no part of the L2 cache aside", "0"},
    {"useManagedMemory", "", "kerf times device memory only"},
    {"batch", "N", no_implicit_batch},
    {"maxBatch", "N", no_implicit_batch},
    {"uff", "FILE", only_onnx},
    {"uffInput", "SPEC", only_onnx},
    {"uffNHWC", "", only_onnx},
    {"deploy", "FILE", only_onnx},
    {"model", "FILE", only_onnx},
    {"output", "NAMES", only_onnx},
});

constexpr auto other_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"--buildOnly", "skipInference"},
    {"--noCompilationCache", "noBuilderCache"},
    {"--nvtxMode", "profilingVerbosity"},
    {"--pi", "pluginInstanceNorm"},
    {"--vc", "versionCompatible"},
});

}  // namespace

std::span<const Flag> tolerated_flags() { return tolerated; }
std::span<const Flag> refused_flags() { return refused; }

std::string_view current_name(std::string_view name) {
  for (const auto& [other, current] : other_names) {
    if (name == other) return current;
  }
  return name;
}

}  // namespace kerf::cli
