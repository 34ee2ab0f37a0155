#include "cli/io/model.hpp"

#include <fmt/core.h>

#include "cli/flags/io_formats.hpp"
#include "cli/io/onnx_inputs.hpp"
#include "cli/onnx.hpp"
#include "dsl/file/graph_file.hpp"
#include "dsl/ops/build.hpp"
#include "runtime/arguments/strides.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf::cli {
namespace {

enum class Kind : std::uint8_t { graph, bundle, onnx };

Kind kind_of(const std::filesystem::path& path, std::string_view bytes, const CommandLine& line) {
  const auto refuse = [&](std::string_view why) {
    return FileError(fmt::format("{} {}", quote(path.string()), why));
  };
  if (bytes.empty()) throw refuse("is empty");
  // Only the letters of the magic, since the rest is there to show damage, which the reader then names.
  if (bytes.substr(0, 8).find("kerf") < 4 && bytes[0] != '{') return Kind::bundle;
  if (bytes.starts_with("ftrt") || bytes.starts_with("ptrt"))
    throw refuse(
        "is a TensorRT engine, which only TensorRT can run; give the ONNX model that it was built from");
  if (bytes.starts_with("version https://git-lfs")) throw refuse("is a Git LFS pointer; run `git lfs pull`");
  // Protobuf writers begin with the model's first field, its IR version.
  if (bytes[0] == '\x08') return Kind::onnx;
  const std::size_t first = bytes.find_first_not_of(std::string_view(" \t\r\n\xef\xbb\xbf\xfe\xff\0", 10));
  if ((first != std::string_view::npos && bytes[first] == '{') || path.extension() == ".json")
    return Kind::graph;
  if (path.extension() == ".onnx" || line.text("onnx") == path.string()) return Kind::onnx;
  throw refuse("is no graph file, bundle or ONNX model");
}

void read_input_flags(Model& model, const CommandLine& line) {
  for (const auto& [name, text] : all_assignments(line, "shapes", model.input_names, "input"))
    model.shapes[name] = parse_shape("shapes", text);
  model.files = load_tensor_files(line, "loadInputs", model.input_names, "input");
  for (const auto& [name, file] : model.files) {
    if (!file.shape()) continue;
    const Sizes& shape = model.shapes.try_emplace(name, *file.shape()).first->second;
    if (shape == file.shape()) continue;
    throw ArgumentError(fmt::format("--shapes gives {} the shape {}, but {} has {}", quote(name),
                                    runtime::shape_text(shape), quote(file.path().string()),
                                    runtime::shape_text(*file.shape())));
  }
}

void import_onnx(Model& model, std::string_view bytes, const CommandLine& line) {
  const OnnxSource source = open_onnx(model.path, bytes);
  model.data_files = source.data_files;
  for (const OnnxInput& input : source.inputs) model.input_names.push_back(input.name);
  read_input_flags(model, line);
  model.graph = source.to_graph(onnx_options(source.inputs, model, line));
}

void open_graph(Model& model, std::string_view bytes, const CommandLine& line) {
  if (model.bundle) {
    model.graph = model.bundle->graph();
  } else {
    dsl::ValueAccess::graph(model.graph) =
        reading([&] { return quote(model.path.string()); }, [&] { return dsl::read_graph(bytes); });
  }
  for (const dsl::NamedNode& input : model.data().inputs) model.input_names.push_back(input.name);
  read_input_flags(model, line);
}

}  // namespace

const dsl::GraphData& Model::data() const { return *dsl::ValueAccess::graph(graph); }

std::vector<std::string> Model::output_names() const {
  std::vector<std::string> names;
  for (const dsl::NamedNode& output : data().outputs) names.push_back(output.name);
  return names;
}

std::vector<std::filesystem::path> model_paths(const CommandLine& line) {
  std::vector<std::filesystem::path> paths(line.operands().begin(), line.operands().end());
  for (const auto& [flag, value] : line.flags()) {
    if (flag->name == "onnx" || flag->name == "loadEngine") paths.emplace_back(value);
  }
  if (paths.empty())
    throw ArgumentError(fmt::format("name a model, as in `{}`", info(line.command()).example));
  return paths;
}

std::filesystem::path only_model_path(const CommandLine& line) {
  const std::vector<std::filesystem::path> paths = model_paths(line);
  if (paths.size() > 1) {
    throw ArgumentError(fmt::format("`kerf {}` takes one model, but was given {} and {}",
                                    info(line.command()).name, quote(paths[0].string()),
                                    quote(paths[1].string())));
  }
  return paths[0];
}

Model open_model(const std::filesystem::path& path, const CommandLine& line, const Options& site) {
  const std::string bytes = load_file(path);
  const Kind kind = kind_of(path, bytes, line);
  Model model{path, kind == Kind::graph ? "graph file" : kind == Kind::bundle ? "bundle" : "ONNX model"};
  if (kind == Kind::bundle) model.bundle = Bundle::load(path, site);
  if (kind == Kind::onnx) {
    import_onnx(model, bytes, line);
  } else {
    open_graph(model, bytes, line);
  }
  check_io_formats(model, line);
  model.references = load_tensor_files(line, "loadRefOutputs", model.output_names(), "output");
  return model;
}

}  // namespace kerf::cli
