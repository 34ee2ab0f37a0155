// A bad entry of a descriptor or index is a DataError on every device, and good ones pass.
#include "harness/errors.hpp"
#include "harness/ragged.hpp"
#include "kerf/kerf.hpp"
#include "runtime/backends/streams.hpp"

namespace kerf::test {
namespace {

/// Replaces the first input, which holds good entries, by each set of bad ones.
void check_reports(const Graph& graph, Inputs inputs, const Results& expected,
                   const std::map<std::string, Reals>& faults, const Options& options = {}) {
  const HostTensor good = inputs[0].tensor;
  for (const Device device : all_devices()) {
    const Program program = compile(graph, device, options);
    for (const auto& [message, entries] : faults) {
      inputs[0].tensor = HostTensor(good.dtype, good.shape, entries);
      CHECK_REFUSED(run(program, inputs), DataError, message.c_str());
    }
    inputs[0].tensor = good;
    check_results(run(program, inputs), expected);
  }
}

void check_form(Form form, const std::map<std::string, Reals>& faults, const Options& options = {}) {
  Graph graph;
  graph.output("y", cumsum(graph.input("x", f32, {5}), declare_segments(graph, form, 5)));
  Inputs inputs = describe(tight(form, {2, 0, 3}), form);
  inputs.emplace_back("x", filled(f32, {5}, 1));
  check_reports(graph, inputs, {{"y", vector_of(f32, {1, 2, 1, 2, 3})}}, faults, options);
}

TEST_CASE("bad offsets") {
  check_form(Form::offsets,
             {{"bad offsets in input \"segments\": entry 2 is 1, less than the 3 before it", {0, 3, 1, 5}},
              {"entry 3 is 6, outside 0..5", {0, 2, 2, 6}},
              {"entry 0 is -1", {-1, 2, 2, 5}}});
}

TEST_CASE("bad lengths") {
  check_form(Form::lengths, {{"bad lengths in input \"segments\": entry 1 is -1", {2, -1, 2}},
                             {"entry 2 is 4, but only 3", {2, 0, 4}}});
}

TEST_CASE("bad packed_info") {
  check_form(
      Form::packed_info,
      {{"bad packed_info in input \"segments\": row 2 is (2, 2), which overlaps row 0", {1, 2, 99, 0, 2, 2}},
       {"row 1 is (4, 2), outside the 5 elements", {0, 1, 4, 2, 9, 0}},
       {"row 0 is (0, -1)", {0, -1, 0, 0, 0, 0}}});
  check_form(Form::packed_info, {{"row 2 is (1, 1), which overlaps row 0", {0, 2, 3, 2, 1, 1}}},
             {.checked = true});
}

TEST_CASE("bad sorted ids") {
  check_form(Form::sorted_ids, {{"bad sorted ids in input \"segments\": entry 3 is 1", {0, 0, 2, 1, 2}},
                                {"entry 1 is -1, less than the 0 before it", {0, -1, 0, 2, 2}},
                                {"entry 4 is 3, but there are 3 segments", {0, 0, 2, 2, 3}},
                                {"entry 0 is -2", {-2, 0, 0, 2, 2}}});
}

TEST_CASE("any indices and flags are good") {
  check_form(Form::indices, {});
  check_form(Form::flags, {});
}

void check_indexing(const std::string& op, Value (*build)(const Value& x, const Value& index),
                    const Reals& result) {
  Graph graph;
  graph.output("y", build(graph.input("x", f32, {3}), graph.input("index", i64, {3})));
  check_reports(graph, {{"index", vector_of(i64, {2, 0, 2})}, {"x", vector_of(f32, {1, 2, 4})}},
                {{"y", vector_of(f32, result)}},
                {{op + ": bad index", {0, -1, 3}},
                 {"in input \"index\": entry 1 is -2, outside an axis of size 3", {0, -2, -1}}});
}

TEST_CASE("bad gather, take and scatter_add") {
  check_indexing("gather", [](const Value& x, const Value& index) { return gather(x, index, 0); }, {4, 1, 4});
  check_indexing("take", [](const Value& x, const Value& index) { return take(x, index, 0); }, {4, 1, 4});
  check_indexing("scatter_add",
                 [](const Value& x, const Value& index) { return scatter_add(x, index, x, 0); }, {3, 2, 9});
}

TEST_CASE("a computed index is checked") {
  Graph graph;
  graph.output("y", take(graph.iota(4), cumsum(graph.input("steps", i32, {3}), 0), 0));
  check_reports(graph, {{"steps", vector_of(i32, {1, 1, 1})}}, {{"y", vector_of(i32, {1, 2, 3})}},
                {{"entry 2 is 4", {1, 1, 2}}});
}

TEST_CASE("gaps and padding are no fault") {
  for (const Form form : counted_forms) {
    const Ragged ragged = loose(form, {3, 0, 1});
    Graph graph;
    const Segments segments = declare_segments(graph, form, ragged.size);
    const Value x = graph.input("x", f32, {ragged.size});
    const Value y = from_padded(to_padded(shift(x, segments, 1), segments, 2), segments, ragged.size) +
                    softmax(x, segments);
    graph.output("dx", grad(sum(y * y), x));
    Inputs inputs = describe(ragged, form);
    inputs.emplace_back("x", uniform(f32, {ragged.size}, 1));
    Programs(graph).check(inputs, {}, {.tolerance = {8}, .layouts = {}});
  }
}

TEST_CASE("a descriptor is checked whichever op uses it") {
  using Use = Value (*)(const Value& x, const Segments&);
  const std::map<std::string, Use> uses{
      {"sum", [](const Value& x, const Segments& segments) { return sum(x, segments); }},
      {"shift", [](const Value& x, const Segments& segments) { return shift(x, segments, 1); }},
      {"ids", [](const Value& x, const Segments& segments) { return segments.ids(x.size(0)); }},
      {"starts", [](const Value&, const Segments& segments) { return segments.starts(); }},
      {"lengths", [](const Value&, const Segments& segments) { return segments.lengths(); }},
      {"expand", [](const Value& x,
                    const Segments& segments) { return segments.expand(slice(x, 0, 0, 2), x.size(0)); }},
      {"to_padded", [](const Value& x, const Segments& segments) { return to_padded(x, segments, 2); }},
      {"from_padded", [](const Value& x, const Segments& segments) {
         return from_padded(reshape(x, {2, 2}), segments, 4);
       }}};
  const std::map<Form, HostTensor> faults{{Form::offsets, vector_of(i32, {0, 3, 2})},
                                          {Form::lengths, vector_of(i32, {2, -1})},
                                          {Form::packed_info, HostTensor(i32, {2, 2}, {0, 2, 1, 2})},
                                          {Form::sorted_ids, vector_of(i32, {0, 1, 0, 1})}};
  for (const auto& [name, use] : uses) {
    for (const auto& [form, descriptor] : faults) {
      const std::string subject = name + " with " + name_of(form);
      CAPTURE(subject);
      Graph graph;
      graph.output(
          "y",
          use(graph.input("x", f32, {4}),
              segments_from(graph.input("bad", i32, Shape(descriptor.shape.begin(), descriptor.shape.end())),
                            form, 2)));
      const Inputs inputs{{"bad", descriptor}, {"x", counting(f32, {4})}};
      CHECK_REFUSED(run(compile(graph, Device::cpu()), inputs), DataError, ("bad " + name_of(form)).c_str());
    }
  }
}

struct Lookup {
  explicit Lookup(Device where, const Options& options = {})
      : device(where), program(compile(graph(), device, options)) {}

  static Graph graph() {
    Graph g;
    g.output("y", take(g.iota(4), g.input("index", i32, {2}), 0));
    return g;
  }
  Args with(int index) const { return {{"index", Tensor::from({0, index}, {2}, device)}, {"y", y}}; }
  /// Returns once the device is idle, without asking for any fault.
  void wait() const { Tensor::from({0}, {1}, device).to_vector<int>(); }

  Device device;
  Program program;
  Tensor y = Tensor::empty(i32, {2}, device);
};

TEST_CASE("a host device or a checked run throws at once, and the program stays usable") {
  for (const Device device : all_devices()) {
    const Lookup lookup(device, {.checked = device.is_cuda()});
    CHECK_REFUSED(lookup.program.run(lookup.with(4)), DataError, "entry 1 is 4");
    CHECK(lookup.program.try_run(lookup.with(-2)).code() == Status::argument_error);
    lookup.program.run(lookup.with(-1));
    CHECK(lookup.y.to_vector<int>() == std::vector{0, 0});
  }
}

TEST_CASE("on a GPU the first call after the kernel throws, once") {
  if (!has_gpu()) return;
  const Lookup lookup(Device::cuda());
  const Args bad = lookup.with(4);
  const Args good = lookup.with(3);
  const std::vector<std::function<void()>> calls{
      [&] { lookup.y.to_vector<int>(); }, [&] { lookup.device.synchronize(); },
      [&] { lookup.program.run(good); }, [&] { lookup.program.bind(good).launch(); }};
  for (const auto& call : calls) {
    lookup.program.run(bad);
    lookup.wait();
    CHECK_REFUSED(call(), DataError, "entry 1 is 4");
    CHECK(lookup.y.to_vector<int>() == std::vector{0, 0});
    lookup.program.run(good);
    lookup.device.synchronize();
    CHECK(lookup.y.to_vector<int>() == std::vector{0, 3});
  }
  compile(Lookup::graph(), lookup.device).run(bad);
  CHECK_REFUSED(lookup.device.synchronize(), DataError, "entry 1 is 4");
}

TEST_CASE("a run with Faults reports there alone, each time that it is replayed") {
  for (const Device device : all_devices()) {
    const Lookup lookup(device);
    const Args bad = lookup.with(4);
    Faults faults(device);
    Faults others(device);
    const runtime::Stream stream(device);
    const runtime::CapturedGraph captured(
        stream, [&] { lookup.program.run(bad, {.stream = stream.get(), .faults = &faults}); });
    for (int replay = 0; replay < 2; ++replay) {
      captured.replay(stream);
      stream.synchronize();
      lookup.program.run(lookup.with(3), {.faults = &others});
      CHECK(lookup.y.to_vector<int>() == std::vector{0, 3});
      CHECK(others.take().ok());
      const Status status = faults.take();
      CHECK(status.code() == Status::argument_error);
      check_contains(status.message(), "take: bad index in input \"index\": entry 1 is 4");
      CHECK(faults.take().ok());
    }
  }
}

}  // namespace
}  // namespace kerf::test
