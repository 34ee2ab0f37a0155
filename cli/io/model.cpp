#include "cli/io/model.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/flags/profiles.hpp"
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
  for (const auto& [name, path] : all_assignments(line, "loadInputs", model.input_names, "input")) {
    if (path.empty()) throw ArgumentError(fmt::format("--loadInputs gives no file for {}", quote(name)));
    const InputFile& file = model.files.try_emplace(name, name, path).first->second;
    if (!file.shape()) continue;
    const Sizes& shape = model.shapes.try_emplace(name, *file.shape()).first->second;
    if (shape == file.shape()) continue;
    throw ArgumentError(fmt::format("--shapes gives {} the shape {}, but {} has {}", quote(name),
                                    runtime::shape_text(shape), quote(path),
                                    runtime::shape_text(*file.shape())));
  }
}

/// What the flags, the model and the length of a raw file say of this input alone.
std::optional<Sizes> known_shape(const OnnxInput& input, const Model& model) {
  if (const auto given = model.shapes.find(input.name); given != model.shapes.end()) return given->second;
  if (!input.shape || std::ranges::count(*input.shape, -1) > 1) return std::nullopt;
  Sizes shape = *input.shape;
  const auto open = std::ranges::find(shape, -1);
  if (open == shape.end()) return shape;
  const auto file = model.files.find(input.name);
  *open = 1;
  const std::int64_t each = runtime::element_count(shape);
  if (file == model.files.end() || each == 0 || file->second.looks_wider_than(input.dtype))
    return std::nullopt;
  *open = file->second.count(input.dtype) / each;
  return shape;
}

Tensor constant_for(const OnnxInput& input, const Model& model) {
  const auto file = model.files.find(input.name);
  if (file == model.files.end()) {
    throw ArgumentError(
        fmt::format("the values of input {} decide a shape, an axis or a k, so they are built "
                    "in; give them with --loadInputs={}:FILE",
                    quote(input.name), input.name));
  }
  const std::optional<Sizes> shape = known_shape(input, model);
  if (!shape && file->second.looks_wider_than(input.dtype)) file->second.refuse_as_wider();
  return file->second.read(input.dtype, shape.value_or(Sizes{file->second.count(input.dtype)}));
}

void import_onnx(Model& model, std::string_view bytes, const CommandLine& line) {
  const OnnxSource source = open_onnx(model.path, bytes);
  model.data_files = source.data_files;
  for (const OnnxInput& input : source.inputs) model.input_names.push_back(input.name);
  read_input_flags(model, line);
  // More models can be imported with fixed shapes, but fixing only some would cut the ties between inputs.
  const bool fixes_all = !has_profile_flags(line) && !line.has("set") &&
                         std::ranges::all_of(source.inputs, [&](const OnnxInput& input) {
                           return input.must_be_constant || known_shape(input, model);
                         });
  OnnxOptions options;
  for (const OnnxInput& input : source.inputs) {
    if (input.must_be_constant) {
      options.constants.emplace(input.name, constant_for(input, model));
    } else if (fixes_all || !input.shape) {
      const auto shape = known_shape(input, model);
      if (!shape) {
        throw ArgumentError(fmt::format("the model leaves the rank of input {} open; give it with --shapes",
                                        quote(input.name)));
      }
      options.shapes[input.name] = *shape;
    }
  }
  model.graph = source.to_graph(options);
}

}  // namespace

const dsl::GraphData& Model::data() const { return *dsl::ValueAccess::graph(graph); }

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
  if (kind == Kind::onnx) {
    import_onnx(model, bytes, line);
    return model;
  }
  if (kind == Kind::bundle) {
    model.bundle = Bundle::load(path, site);
    model.graph = model.bundle->graph();
  } else {
    dsl::ValueAccess::graph(model.graph) =
        reading([&] { return quote(path.string()); }, [&] { return dsl::read_graph(bytes); });
  }
  for (const dsl::NamedNode& input : model.data().inputs) model.input_names.push_back(input.name);
  read_input_flags(model, line);
  return model;
}

}  // namespace kerf::cli
