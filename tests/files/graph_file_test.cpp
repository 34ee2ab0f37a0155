// Graph::save and Graph::load keep everything, and loading checks as building does.
#include "dsl/file/graph_file.hpp"

#include <sys/resource.h>

#include <csignal>

#include "dsl/ops/build.hpp"
#include "files/samples.hpp"
#include "fuzz/random_graph.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "support/disk.hpp"
#include "support/json.hpp"

namespace kerf::test {
namespace {
namespace fs = std::filesystem;

std::string text_of(const Graph& graph) { return dsl::write_graph(*dsl::ValueAccess::graph(graph)); }

Graph graph_of(std::string_view text) {
  Graph graph;
  dsl::ValueAccess::graph(graph) = dsl::read_graph(text);
  return graph;
}

/// A file whose node 0 is x, f32 [n, 4], and whose output is its last node.
std::string file_with(const std::string& nodes) {
  return R"({"format": "kerf graph", "version": 1, "sizes": ["n"], "constants": ["0000803f"], "nodes": [
            {"op": "input", "name": "x", "dtype": "f32", "shape": ["n", 4]}, {"dtype": "f32", )" +
         nodes + R"(}], "outputs": [{"name": "y", "node": 1}]})";
}

TEST_CASE("a loaded graph has the same text, kernels and results") {
  const ScratchFolder folder;
  sample_graph().save(folder.path() / "graph.json");
  const Graph loaded = Graph::load(folder.path() / "graph.json");
  CHECK(text_of(loaded) == text_of(sample_graph()));
  CHECK(compile(loaded, Device::cpu()).explain({.source = true}) ==
        compile(sample_graph(), Device::cpu()).explain({.source = true}));
  check_sample(compile(loaded, Device::cpu()));
}

TEST_CASE("random graphs come back unchanged, and accept the same runs") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    RandomGraph random(seed);
    const std::string text = text_of(random.trial.graph);
    const Graph loaded = graph_of(text);
    CHECK(text_of(loaded) == text);
    const Program before = compile(random.trial.graph, Device::cpu(), random.trial.options);
    const Program after = compile(loaded, Device::cpu(), random.trial.options);
    for (int draw = 0; draw < 4; ++draw) {
      random.draw_run(Layout::dense);
      const Args shapes = shapes_of(random.trial.inputs());
      const auto refusal = [&](const Program& program) {
        return message_of([&] { program.kernel_count(shapes); });
      };
      CHECK(refusal(after) == refusal(before));
    }
  }
}

TEST_CASE("constants and literals keep their bits in a file") {
  const double signalling = std::bit_cast<double>(0xfff0000000000123);
  Graph graph;
  Values values{graph.full(i64, {}, INT64_MIN), graph.constant({INT64_MIN}, {1})};
  for (const double x : {-inf, not_a_number, signalling, -0.0, 1e-45, 5e-324, 0.1}) {
    for (const DType type : {f16, f32, f64}) values.push_back(graph.full(type, {1}, x));
    values.push_back(graph.constant({x}, {1}));
  }
  graph.output_list("y", values);
  const DecimalCommaLocale locale;
  const Results expected = run_reference(graph, {});
  for (const auto& [name, tensor] : run_reference(graph_of(text_of(graph)), {}))
    CHECK(tensor.bytes == expected.at(name).bytes);
}

TEST_CASE("names stay text in a graph file") {
  for (const std::string name : {"onnx::Cat_0", "a\"b\\", "*/\n", "größe", "\xff"}) {
    Graph graph;
    graph.output("y", graph.input(name, f32, {graph.dim(name + "!")}));
    const Port port = compile(graph_of(text_of(graph)), Device::cpu()).inputs().at(0);
    CHECK(port.name == name);
    CHECK(to_string(port.shape[0]) == name + "!");
  }
}

TEST_CASE("a byte-order mark, CRLF and other spacing read the same") {
  const std::string text = text_of(sample_graph());
  std::string edited = "\xef\xbb\xbf";
  for (const char c : text) edited += c == '\n' ? std::string(" \r\n\t") : std::string(1, c);
  CHECK(text_of(graph_of(edited)) == text);
}

TEST_CASE("a node that building would refuse is refused") {
  const std::pair<const char*, const char*> cases[] = {
      {R"("op": "resahpe", "shape": [])",
       "node 1: \"resahpe\" is no op that this kerf knows; did you mean \"reshape\"?"},
      {R"("op": "cat", "shape": [], "axsi": 0)", "the key \"axsi\" has no meaning here"},
      {R"("op": "reshape", "shape": ["m"], "operands": [0])", "\"m\" is not among the \"sizes\""},
      {R"("op": "reshape", "shape": [4], "operands": [1])", "expected an index below 1, but found 1"},
      {R"("op": "reshape", "shape": [["+", ["*", 4, "n"], 1]], "operands": [0])", "as many elements"},
      {R"("op": "reshape", "shape": [["/", "n", 0]], "operands": [0])", "divided by zero"},
      {R"("op": "broadcast", "shape": ["n", 5], "operands": [0])", "does not broadcast"},
      {R"("op": "permute", "shape": [4, 4], "operands": [0], "order": [1, 1])", "each axis once"},
      {R"("op": "slice", "shape": ["n", 2], "operands": [0], "axis": 1, "start": 3, "step": 1)",
       "within its operand"},
      {R"("op": "select", "shape": [4], "operands": [0], "axis": 0, "index": "n")", "within its operand"},
      {R"("op": "cat", "shape": ["n", 9], "operands": [0, 0], "axis": 1)",
       "given as f32 [n, 9], but would be f32 [n, 8]"},
      {R"("op": "pointwise", "function": "add", "shape": ["n", 4], "operands": [0])",
       "takes 2 operands, but has 1"},
      {R"("op": "pointwise", "function": "bit_not", "shape": ["n", 4], "operands": [0])",
       "bit_not takes no f32"},
      {R"("op": "gather", "shape": ["n", 4], "operands": [0, 0], "axis": 0)", "an integer index"},
      {R"("op": "part", "shape": ["n", 4], "operands": [0], "index": 0)", "several results"},
      {R"("op": "parameter", "shape": [], "index": 0)", "output 0: it uses a monoid's parameter outside"},
      {R"("op": "constant", "shape": [2], "index": 0)", "4 bytes do not fill f32 [2]"},
      {R"("op": "input", "name": "x", "shape": [])", "the name \"x\" is already in use"},
      {R"("op": "input", "name": "z", "shape": [-1])", "no negative size"},
      {R"("op": "input", "name": "z", "shape": [4294967296, 4294967296])", "does not fit in memory"},
      {R"("op": "input", "name": "z", "shape": [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1])",
       "the limit is 16"},
  };
  for (const auto& [node, message] : cases) CHECK_REFUSED(graph_of(file_with(node)), FileError, message);
}

TEST_CASE("what only some sizes break is checked at each run") {
  const Program program = compile(
      graph_of(
          file_with(R"("op": "slice", "shape": [2, 4], "operands": [0], "axis": 0, "start": 1, "step": 1)")),
      Device::cpu());
  CHECK(run(program, {{"x", counting(f32, {3, 4})}}).at("y").reals() == Reals{4, 5, 6, 7, 8, 9, 10, 11});
  CHECK_REFUSED(run(program, {{"x", counting(f32, {2, 4})}}), ArgumentError,
                "n = 2, but the graph file's node 1 (slice) needs to stay within its operand");
}

TEST_CASE("a size that multiplies out without end is refused") {
  std::string factors;
  for (int i = 2; i < 42; ++i) factors += R"(, ["+", 1, ["/", "n", )" + std::to_string(i) + "]]";
  CHECK_REFUSED(graph_of(file_with(R"("op": "input", "name": "z", "shape": [["*")" + factors + "]]")),
                FileError, "symbols when multiplied out");
}

TEST_CASE("a changed graph file loads or is refused, and what loads runs or is refused") {
  const std::string text = text_of(sample_graph());
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < 600; ++i) {
    std::string changed = text;
    changed[changed.find_first_of("0123456789", random() % changed.find("\"outputs\""))] =
        "0123456789"[random() % 10];
    try {
      run_reference(graph_of(changed), sample_inputs());
    } catch (const FileError&) {
      ++refused;
    } catch (const ArgumentError&) {
      ++refused;
    }
  }
  CHECK(refused > 300);
}

TEST_CASE("a file that is no graph of this version names the cause") {
  const ScratchFolder folder;
  const fs::path file = folder.path() / "model.json";
  const auto load = [&](std::string_view text) {
    save_file(file, text);
    Graph::load(file);
  };
  CHECK_REFUSED(Graph::load(file), FileError, "model.json\": No such file");
  CHECK_REFUSED(Graph::load(folder.path()), FileError, "Is a directory");
  CHECK_REFUSED(load(""), FileError, "model.json\": it is empty");
  CHECK_REFUSED(load(text_of(sample_graph()).substr(0, 500)), FileError, "damaged");
  CHECK_REFUSED(load("[]"), FileError, "no graph file");
  CHECK_REFUSED(load(R"({"format": "kerf graph", "version": 3})"), FileError, "use a newer kerf");
  CHECK_REFUSED(load(dsl::bundle_magic), FileError, "it is a bundle");
  fs::resize_file(file, max_file_bytes + 1);
  CHECK_REFUSED(Graph::load(file), FileError, "larger than the limit");
}

TEST_CASE("a top-level value of the wrong type is named by its key") {
  const Json::Object sound{{"format", "kerf graph"}, {"version", 1}, {"nodes", Json::Array()}};
  for (const std::string key : {"version", "sizes", "constants", "nodes", "outputs", "lists"}) {
    Json::Object file = sound;
    std::erase_if(file, [&](const auto& member) { return member.first == key; });
    file.emplace_back(key, "1");
    const std::string message = '"' + key + "\": expected";
    CHECK_REFUSED(dsl::read_graph(Json(file).dump()), FileError, message.c_str());
  }
}

TEST_CASE("child: saves on a full disk" * doctest::skip()) {
  const ScratchFolder folder;
  const fs::path file = folder.path() / "model.json";
  save_file(file, "old");
  const rlimit limit{100, 100};
  REQUIRE((std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR));
  REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  CHECK_REFUSED(sample_graph().save(file), FileError, "cannot write");
  CHECK(load_file(file) == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a failed save leaves the old file whole") {
  CHECK(Child("child: saves on a full disk", {}).passes());
}

TEST_CASE("a save goes through a link, and keeps the old file's permissions") {
  const ScratchFolder folder;
  const fs::path file = folder.path() / "model.json";
  fs::create_symlink("model.json", folder.path() / "link");
  save_file(folder.path() / "link", "old");
  fs::permissions(file, fs::perms(0660));
  sample_graph().save(folder.path() / "link");
  CHECK(load_file(file) == text_of(sample_graph()));
  CHECK(fs::status(file).permissions() == fs::perms(0660));
  CHECK_REFUSED(sample_graph().save(folder.path() / "missing" / "x"), FileError, "No such file or directory");
}

}  // namespace
}  // namespace kerf::test
