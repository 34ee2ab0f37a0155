#include "readers/readers.hpp"

#include <algorithm>

#include "dsl/file/graph_file.hpp"
#include "dsl/ops/build.hpp"
#include "kerf/kerf.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments/input_generator.hpp"
#include "runtime/arguments/npy.hpp"
#include "runtime/arguments/sizes.hpp"
#include "runtime/bundle/bundle_file.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "support/check.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"
#ifdef KERF_ONNX_NODE_CASES
#include "kerf/onnx.hpp"
#endif

namespace kerf::test {
namespace {

using Samples = std::vector<std::string>;

constexpr std::int64_t named_size = 4;
constexpr double max_elements_run = 1 << 14;
/// Stands between the sections of a bundle, so that a change to them need not hit the checksum too.
constexpr std::string_view section_mark = "\n====\n";

bool is_small(const dsl::GraphData& graph, const Sizes& sizes) {
  const auto fits = [&](const dsl::Node* node) {
    double elements = 1;
    for (const std::int64_t size : runtime::evaluate(node->shape, sizes))
      elements *= static_cast<double>(std::max<std::int64_t>(size, 1));
    return elements <= max_elements_run;
  };
  return std::ranges::all_of(graph.live_nodes(), fits) &&
         std::ranges::all_of(graph.inputs, fits, &dsl::NamedNode::node);
}

/// Plans the graph, and runs it on the reference device if it is small.
void use(const Graph& graph) {
  const dsl::GraphData& data = *dsl::ValueAccess::graph(graph);
  const Program program = compile(graph, Device::cpu());
  program.explain();
  const Sizes sizes(data.declarations.size_names.size(), named_size);
  if (!is_small(data, sizes)) return;
  Args args;
  for (const std::string& name : data.declarations.size_names) args.emplace_back(name, named_size);
  for (const auto& [name, node] : data.scalars) args.emplace_back(name, true);
  const runtime::InputGenerator generator(data, sizes);
  for (std::size_t i = 0; i < data.inputs.size(); ++i)
    args.emplace_back(data.inputs[i].name, generator.generate(i));
  program(args);
}

void read_graph(std::string_view bytes) {
  Graph graph;
  const dsl::GraphRef& data = dsl::ValueAccess::graph(graph) = dsl::read_graph(bytes);
  const std::string text = dsl::write_graph(*data);
  ensure(dsl::write_graph(*dsl::read_graph(text)) == text, "a graph changes when it is saved and loaded");
  use(graph);
}

std::vector<Graph> small_graphs() {
  const std::vector<Value (*)(const Value&, const Value&)> bodies{
      [](const Value& x, const Value&) { return cat({exp(x), flip(slice(x, 1, 1, 3), 0) * 2}, 1); },
      [](const Value& x, const Value&) { return reshape(transpose(softmax(x, 1), 0, 1), {2, -1}); },
      [](const Value& x, const Value&) { return topk(x, 3, 1).values; },
      [](const Value& x, const Value& i) {
        return cumsum(x, Segments::from_offsets(i), {.exclusive = true});
      },
      [](const Value& x, const Value& i) { return to_padded(x, Segments::from_lengths(i), 2); },
      [](const Value& x, const Value& i) { return grad(sum(take(x, i, 0)), x); }};
  std::vector<Graph> graphs(bodies.size());
  for (std::size_t i = 0; Graph& g : graphs) {
    const Value x = g.input("x", f32, {g.dim("n"), 4});
    g.output("y", bodies[i++](x, g.input("i", i32, {g.dim("m") + 1})));
  }
  return graphs;
}

Samples graph_samples() {
  Samples samples{load_file(KERF_FIXTURES "/graph-v1.json")};
  for (const Graph& graph : small_graphs())
    samples.push_back(dsl::write_graph(*dsl::ValueAccess::graph(graph)));
  return samples;
}

void read_bundle(std::string_view bytes) {
  std::vector<std::string_view> sections;
  for (std::size_t start = 0; start <= bytes.size(); start += sections.back().size() + section_mark.size())
    sections.push_back(bytes.substr(start, bytes.find(section_mark, start) - start));
  const runtime::BundleData data =
      runtime::read_bundle(sections.size() > 1 ? runtime::join_sections(sections) : std::string(bytes));
  runtime::write_bundle(data);
}

Samples bundle_samples() {
  Samples samples{load_file(KERF_FIXTURES "/bundle-v1.kerf")};
  for (const Graph& graph : small_graphs()) {
    const Bundle bundle =
        runtime::make_bundle(dsl::ValueAccess::graph(graph), {}, {.profiles = {{{"n", 0, 8, 64}}}});
    samples.push_back(runtime::write_bundle(runtime::Access::data(bundle)));
  }
  for (const std::string& sample : Samples(samples)) {
    const std::vector<std::string_view> sections = runtime::split_sections(sample);
    samples.push_back(join({sections.begin(), sections.end()}, section_mark));
  }
  return samples;
}

constexpr std::string_view entry_key = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

void read_cache_entry(std::string_view bytes) {
  const std::optional<std::string_view> binary = runtime::decode_entry(entry_key, bytes);
  if (!binary) throw FileError("it is a miss");
  ensure(runtime::encode_entry(entry_key, *binary) == bytes, "a damaged entry is a hit");
}

Samples cache_entry_samples() { return {runtime::encode_entry(entry_key, "a kernel's code")}; }

void read_npy(std::string_view bytes) {
  const std::string plain = runtime::to_npy(runtime::parse_npy(bytes));
  ensure(runtime::to_npy(runtime::parse_npy(plain)) == plain, "a tensor changes when it is saved and loaded");
}

Samples npy_samples() {
  Samples samples;
  for (const DType type : {boolean, u8, i16, i64, f16, f32, f64})
    samples.push_back(
        runtime::to_npy(Tensor::from(std::vector{0, 1, 2, 3, 4, 5}, type, {2, 3}, Device::cpu())));
  std::string swapped = samples.back();
  swapped.replace(swapped.find("<f8"), 1, ">");
  samples.push_back(swapped.replace(swapped.find("False"), 5, "True "));
  return samples;
}

#ifdef KERF_ONNX_NODE_CASES
void read_onnx(std::string_view bytes) {
  const OnnxModel model = OnnxModel::from_bytes(bytes);
  OnnxOptions options;
  for (const OnnxInput& input : model.inputs()) {
    const Sizes shape = input.shape.value_or(Sizes());
    const std::int64_t count = shape.empty() ? 1 : shape[0];
    if (input.must_be_constant && shape.size() <= 1 && count >= 0 && count <= 8)
      options.constants.emplace(input.name,
                                Tensor::from(std::vector(count, 1), input.dtype, shape, Device::cpu()));
  }
  use(model.to_graph(options));
}

Samples onnx_samples() {
  Samples samples;
  for (const auto& entry : std::filesystem::directory_iterator(KERF_ONNX_NODE_CASES)) {
    std::string model = load_file(entry.path() / "model.onnx");
    if (accepts({"", read_onnx, nullptr}, model)) samples.push_back(std::move(model));
  }
  std::ranges::sort(samples);
  return samples;
}
#endif

}  // namespace

const std::vector<Reader>& readers() {
  static const std::vector<Reader> all{
      {"graph", read_graph, graph_samples},
      {"bundle", read_bundle, bundle_samples},
      {"cache", read_cache_entry, cache_entry_samples},
      {"npy", read_npy, npy_samples},
#ifdef KERF_ONNX_NODE_CASES
      {"onnx", read_onnx, onnx_samples},
#endif
  };
  return all;
}

bool accepts(const Reader& reader, std::string_view bytes) try {
  reader.read(bytes);
  return true;
} catch (const InternalError&) {
  throw;
} catch (const Error&) {
  return false;
}

}  // namespace kerf::test
