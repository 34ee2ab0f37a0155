#include "cli/io/exports.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "cli/flags/specs.hpp"
#include "cli/report/statistics.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

/// An array of `text_of(item)`. Traces and tensors are too long to be held as one Json.
template <class Items, class Text>
std::string array_text(const Items& items, std::string_view gap, const Text& text_of) {
  std::string text = "[";
  for (const auto& item : items) text.append(text.size() > 1 ? "," : "").append(gap).append(text_of(item));
  return text.append(gap, 0, 1) + ']';
}

constexpr std::string_view line_each = "\n  ";

Json query_json(const Query& query) {
  return Json::Object{{"startEnqMs", query.enqueue.start},     {"endEnqMs", query.enqueue.end()},
                      {"startH2dMs", query.upload.start},      {"endH2dMs", query.upload.end()},
                      {"startComputeMs", query.compute.start}, {"endComputeMs", query.compute.end()},
                      {"startD2hMs", query.download.start},    {"endD2hMs", query.download.end()},
                      {"h2dMs", query.upload.length},          {"computeMs", query.compute.length},
                      {"d2hMs", query.download.length},        {"latencyMs", query.latency()}};
}

std::string values_text(const Tensor& tensor) {
  const auto whole = [](std::int64_t value) { return Json(value).dump(); };
  // JSON has no infinity, but its readers take a number beyond all doubles for one.
  const auto real = [](double value) -> std::string {
    return std::isinf(value) ? (value > 0 ? "1e999" : "-1e999") : Json(value).dump();
  };
  return is_float(tensor.dtype()) ? array_text(tensor.to_vector<double>(), " ", real)
                                  : array_text(tensor.to_vector<std::int64_t>(), " ", whole);
}

Json buffer_json(const codegen::Buffer& buffer, const Sizes& sizes) {
  constexpr std::array formats{"Bool",  "UInt8", "Int8", "Int16", "Int32",
                               "Int64", "FP16",  "BF16", "FP32",  "FP64"};
  static_assert(formats.size() == static_cast<std::size_t>(f64) + 1);
  const auto size_of_axis = [&](const Dim& size) {
    bool is_known = true;
    dsl::for_each_symbol(size, [&](const dsl::Atom& atom) { is_known &= sizes[atom.slot] >= 0; });
    return is_known ? dsl::evaluate(size, sizes) : -1;
  };
  return Json::Object{{"Name", buffer.name},
                      {"Location", "Device"},
                      {"Dimensions", Json::array_of(buffer.shape, size_of_axis)},
                      {"Format/Datatype", fmt::format("Row major linear {}",
                                                      formats.at(static_cast<std::size_t>(buffer.dtype)))}};
}

Json kernel_json(const codegen::Plan& plan, const codegen::Kernel& kernel, const Sizes& sizes) {
  const auto buffer = [&](int index) { return buffer_json(plan.buffers[index], sizes); };
  std::vector<std::string> families;
  std::vector<std::string> layouts;
  for (const codegen::GroupSummary& group : kernel.groups) {
    families.push_back(group.family);
    if (!group.layout.empty()) layouts.push_back(group.layout);
  }
  return Json::Object{{"Name", layer_name(plan, kernel)},
                      {"LayerType", join(families, "+")},
                      {"Inputs", Json::array_of(kernel.reads, buffer)},
                      {"Outputs", Json::array_of(kernel.writes, buffer)},
                      {"TacticName", kernel.name},
                      {"StreamId", 0},
                      {"Metadata", join(layouts, "; ")}};
}

}  // namespace

std::string times_json(const Trace& trace) {
  return array_text(trace.queries, line_each, [](const Query& query) { return query_json(query).dump(); }) +
         '\n';
}

std::string outputs_json(const NamedTensors& outputs) {
  const auto output_text = [](const NamedTensor& output) {
    // Polygraphy cannot read the empty text that trtexec writes for rank 0.
    const Sizes shape = output.tensor.shape().empty() ? Sizes{1} : output.tensor.shape();
    return fmt::format(R"({{"name": {}, "dimensions": "{}", "values": {}}})", Json(output.name).dump(),
                       dimensions_text(shape), values_text(output.tensor));
  };
  return array_text(outputs, line_each, output_text) + '\n';
}

std::string profile_json(const std::vector<LayerTimes>& layers, std::int64_t iterations) {
  Json::Array rows{Json(Json::Object{{"count", iterations}})};
  for (const LayerTimes& layer : layers) {
    const Statistics times(layer.milliseconds);
    rows.emplace_back(Json::Object{{"name", layer.name},
                                   {"timeMs", times.total()},
                                   {"averageMs", times.mean()},
                                   {"medianMs", times.median()},
                                   {"percentage", layer.percentage}});
  }
  return Json(std::move(rows)).dump(1);
}

std::string layer_info_json(const codegen::Plan& plan, const Sizes& sizes, Verbosity verbosity) {
  Json::Array layers;
  for (const codegen::Kernel& kernel : plan.kernels) {
    if (verbosity == Verbosity::detailed) layers.push_back(kernel_json(plan, kernel, sizes));
    if (verbosity == Verbosity::layer_names_only) layers.emplace_back(layer_name(plan, kernel));
  }
  Json::Array bindings;
  for (const codegen::Buffer& buffer : plan.buffers) {
    if (buffer.is_callers()) bindings.emplace_back(buffer.name);
  }
  return Json(Json::Object{{"Layers", std::move(layers)}, {"Bindings", std::move(bindings)}}).dump(2);
}

}  // namespace kerf::cli
