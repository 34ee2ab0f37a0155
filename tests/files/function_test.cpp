// Function: lazy builds, structure, profiles, and the saved plan.
#include <future>

#include "files/emulated_gpu.hpp"
#include "files/samples.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "support/disk.hpp"

namespace kerf::test {
namespace {
namespace fs = std::filesystem;

const auto list_add = [](const Values& x, Value y, const Value& z, const Value& bs = 0.1) {
  const Value z1 = z + y;
  for (const Value& item : x) y = y + item + bs;
  return std::tuple(x, Values{y, z1}, y + z1);
};

/// x is two tensors of ones, y counts, and z is a row of twos.
template <class ListAdd, class... Bias>
void check_list_add(const ListAdd& f, Device device, const Sizes& shape, Bias... bs) {
  const Tensor ones = filled(f32, shape, 1).to(device);
  const auto [copies, pair, total] = f(std::vector{ones, ones}, counting(f32, shape).to(device),
                                       filled(f32, {1, shape[1]}, 2).to(device), bs...);
  const double added = 2 * (1 + (sizeof...(bs) > 0 ? (0.0 + ... + bs) : 0.1));
  const auto check = [&](const Tensor& actual, double slope, double offset) {
    Reals expected = counting(f32, shape).reals();
    for (double& element : expected) element = slope * element + offset;
    CHECK(difference(to_host(actual), HostTensor(f32, shape, expected), {.epsilons = 4}) == "");
    CHECK(actual.device() == device);
  };
  REQUIRE(copies.size() == 2);
  REQUIRE(pair.size() == 2);
  CHECK(copies[0].data() != ones.data());
  for (const Tensor& copy : copies) check(copy, 0, 1);
  check(pair[0], 1, added);
  check(pair[1], 1, 2);
  check(total, 2, added + 2);
}

FunctionOptions list_add_options() {
  return {.names = {"x", "y", "z", "bs"},
          .profiles = {{{"x", {1, 8}, {2, 16}, {2, 32}},
                        {"y", {1, 8}, {2, 16}, {2, 32}},
                        {"z", {1, 8}, {1, 16}, {1, 32}}}}};
}

auto scaled_by(float factor, FunctionOptions options) {
  return Function([=](Graph& graph, const Value& x) { return x * graph.constant({factor}, {}); },
                  std::move(options));
}

Tensor ramp(std::int64_t n, Device device = Device::cpu()) { return counting(f32, {n}).to(device); }
Reals values_of(const Tensor& tensor) { return tensor.to_vector<double>(); }

TEST_CASE("a Function builds at its first call, and one program serves its profile") {
  for (const Device device : all_devices()) {
    const Function f(list_add, list_add_options());
    CHECK_FALSE(f.is_built());
    for (const Sizes& shape : {Sizes{2, 16}, {1, 8}, {2, 32}, {1, 21}}) check_list_add(f, device, shape);
    CHECK(f.is_built());
    CHECK(f.program_count() == 1);
    for (const double bs : {0.5, -3.0}) check_list_add(f, device, {2, 9}, bs);
    CHECK(f.program_count() == 2);
  }
}

TEST_CASE("with no profile, each shape is a program of its own") {
  for (const Device device : all_devices()) {
    const Function f(list_add);
    for (const Sizes& shape : {Sizes{2, 16}, {3, 5}, {2, 16}}) check_list_add(f, device, shape);
    CHECK(f.program_count() == 2);
  }
}

TEST_CASE("two prelu over a batch range, in f32 and f16") {
  const auto model = [](Graph& graph, const Value& x) {
    const auto slope = [&](float value) { return cast(graph.constant({value}, {1}), x.dtype()); };
    return prelu(prelu(x, slope(0.25F)), slope(0.5F));
  };
  for (const Device device : all_devices()) {
    for (const DType type : {f32, f16}) {
      const Function f(model, {.batch = {1, 4, 8}, .strict = true});
      for (const std::int64_t batch : {4, 1, 8}) {
        const HostTensor x = whole_numbers(type, {batch, 16}, batch, -9, 9);
        Reals expected = x.reals();
        for (double& element : expected) element = element < 0 ? element / 8 : element;
        CHECK(difference(to_host(f(x.to(device))), HostTensor(type, x.shape, expected)) == "");
      }
      CHECK(f.program_count() == 1);
    }
  }
}

TEST_CASE("a call that fits no profile builds another program, unless the Function is strict") {
  FunctionOptions options = list_add_options();
  const Function lenient(list_add, options);
  for (const Sizes& shape : {Sizes{3, 8}, {2, 8}, {3, 8}}) check_list_add(lenient, Device::cpu(), shape);
  CHECK(lenient.program_count() == 2);

  options.strict = true;
  const Function strict(list_add, options);
  CHECK_REFUSED(check_list_add(strict, Device::cpu(), {3, 8}), ArgumentError,
                "fits no profile: \"x_0\" has shape [3, 8], outside [1, 8]..[2, 32]");
  CHECK_FALSE(strict.is_built());
  check_list_add(strict, Device::cpu(), {2, 8});
  check_list_add(strict, Device::cpu(), {2, 8}, 0.5);
  const Tensor row = filled(f32, {1, 8}, 1).to(Device::cpu());
  CHECK_REFUSED(strict(std::vector{row}, row, row), ArgumentError,
                "but is called with (x: {f32 [?, ?]}, y: f32 [?, ?], z: f32 [1, ?])");

  // A named size of 1 does not broadcast, but the constant 1 of another program does.
  const Tensor rows = filled(f32, {2, 8}, 1).to(Device::cpu());
  CHECK_REFUSED(strict(std::vector{row, row}, rows, row), ArgumentError, "+ needs");
  CHECK(std::get<2>(lenient(std::vector{row, row}, rows, row)).shape() == Sizes{2, 8});
}

TEST_CASE("several profiles share one program") {
  const auto f = scaled_by(
      2, {.names = {"x"}, .profiles = {{{"x", {2}, {2}, {2}}}, {{"x", {5}, {6}, {7}}}}, .strict = true});
  CHECK(values_of(f(ramp(2))) == Reals{0, 2});
  CHECK(f(ramp(7)).size() == 7);
  CHECK_REFUSED(f(ramp(3)), ArgumentError, "outside [2]..[2]; \"x\" has shape [3], outside [5]..[7]");
}

TEST_CASE("C++ numbers are compiled in, Values are not, and results keep their structure") {
  const Function f([](const Value& x, int first, const Value& step) {
    return std::pair(split(x + step, {first, 3 - first}, 0), std::vector<Values>{{}, {x}});
  });
  const auto [parts, nested] = f(ramp(3), 1, 10);
  CHECK(values_of(parts[1]) == Reals{11, 12});
  CHECK(nested.at(0).empty());
  CHECK(values_of(nested.at(1).at(0)) == Reals{0, 1, 2});
  CHECK(values_of(f(ramp(3), 1, 20).first[1]) == Reals{21, 22});
  CHECK(f.program_count() == 1);
  CHECK(values_of(f(ramp(3), 2, 20).first[1]) == Reals{22});

  const Function same([](auto x) { return x; }, {.device = Device::cpu()});
  const std::array<float, 3> data{1, 2, 3};
  CHECK(values_of(same(View(&data[2], f32, {3}, {-1}))) == Reals{3, 2, 1});
  CHECK(same(std::vector<Tensor>()).empty());
  const Function shifted([](const Value& x, const Value& by = 0.5) { return x + by; });
  const Tensor whole = counting(i32, {2}).to(Device::cpu());
  CHECK(shifted(whole, 0.5).dtype() == shifted(whole).dtype());
}

TEST_CASE("threads that share a Function trace it once") {
  int traces = 0;
  const Function f([&](const Value& x) { return x + ++traces; }, {.batch = {1, 2, 9}});
  std::vector<std::future<Tensor>> results(8);
  for (int i = 0; i < 8; ++i) results[i] = std::async(std::launch::async, [&, i] { return f(ramp(i + 1)); });
  for (auto& result : results) CHECK(values_of(result.get()).at(0) == 1);
  CHECK(traces == 1);
}

TEST_CASE("ever new shapes keep a bounded number of programs, and warn once") {
  int traces = 0;
  const Function doubled([&](const Value& x) { return ++traces, x * 2; });
  const auto is_traced_for = [&](int n) {
    const int before = traces;
    CHECK(doubled(filled(f32, {n}, 1).to(Device::cpu())).to_vector<int>() == std::vector(n, 2));
    return traces > before;
  };
  const Warnings warnings;
  for (int n = 1; n <= 300; ++n) {
    CHECK(is_traced_for(n) == (n != 3));
    is_traced_for(3);
  }
  CHECK(doubled.program_count() == 128);
  REQUIRE(warnings.all().size() == 1);
  check_contains(warnings.all()[0], "FunctionOptions::batch");
  CHECK_FALSE(is_traced_for(1));  // The first, which may have come from a plan.
  CHECK_FALSE(is_traced_for(3));
  CHECK(is_traced_for(2));
}

TEST_CASE("a Function that is called while it builds refuses, and stays usable") {
  const Tensor x = filled(f32, {2}, 1).to(Device::cpu());
  std::function<void()> within_trace;
  const Function doubled([&](const Value& value) { return within_trace(), value * 2; });
  within_trace = [&] { doubled(x); };
  CHECK_REFUSED(doubled(x), GraphError, "it is called from within its own trace");
  within_trace = [] {};
  CHECK(doubled(x).to_vector<int>() == std::vector{2, 2});
}

TEST_CASE("a Function that is called from the progress of its build refuses") {
  const Tensor x = filled(f32, {2}, 1).to(Device::emulator());
  std::function<void()> on_progress;
  const Function doubled([](const Value& value) { return value * 2; },
                         {.compile = {.progress = [&](std::size_t, std::size_t) { on_progress(); }}});
  on_progress = [&] { doubled(x); };
  CHECK_THROWS_AS(doubled(x), GraphError);
}

TEST_CASE("a plan is loaded if it matches, and rebuilt if anything differs, whatever its time") {
  for (const Device device : all_devices()) {
    const ScratchFolder folder;
    FunctionOptions options{.batch = {1, 2, 4}, .plan = folder.path() / "model.kerf"};
    const auto later = fs::file_time_type::clock::now() + std::chrono::hours(24);
    const auto rebuilds = [&](const auto& f, double factor) {
      CHECK(values_of(f(ramp(2, device))) == Reals{0, factor});
      const bool is_new = fs::last_write_time(options.plan) < later - std::chrono::hours(1);
      fs::last_write_time(options.plan, later);
      return is_new;
    };
    const auto first = scaled_by(2, options);
    CHECK_FALSE(fs::exists(options.plan));
    CHECK(rebuilds(first, 2));
    CHECK_FALSE(rebuilds(scaled_by(2, options), 2));
    CHECK(rebuilds(scaled_by(3, options), 3));
    options.batch.opt = 3;
    CHECK(rebuilds(scaled_by(3, options), 3));
    options.compile.checked = true;
    CHECK(rebuilds(scaled_by(3, options), 3));
    for (const int factor : {2, 3})
      CHECK(rebuilds(Function([=](const Value& x) { return x * factor; }, options), factor));

    const Warnings warnings;
    fs::resize_file(options.plan, 100);
    CHECK(rebuilds(scaled_by(3, options), 3));
    CHECK(warnings.all().size() == 1);
    save_file(options.plan, "my thesis");
    CHECK_REFUSED(scaled_by(3, options)(ramp(2, device)), FileError,
                  "is no kerf bundle, and is left as it is");
    CHECK(load_file(options.plan) == "my thesis");
  }
}

TEST_CASE("a failed build falls back to the reference device on request") {
  const ScratchFolder empty;
  EmulatedGpu gpu(90);
  for (const Device device : {kernel_devices().back(), gpu.device()}) {
    FunctionOptions options{.compile = {.cache_dir = empty.path(), .no_compile = true}};
    const auto failing = scaled_by(2, options);
    CHECK_REFUSED(failing(ramp(3, device)), CompileError, "forbids compiling");
    CHECK_FALSE(failing.is_built());

    options.fallback = true;
    options.device = device;
    const Warnings warnings;
    const auto f = scaled_by(2, options);
    const Tensor x = ramp(5, device);
    CHECK(f(x).device() == device);
    CHECK(values_of(f(View(static_cast<const float*>(x.data()) + 4, f32, {3}, {-2}))) == Reals{8, 4, 0});
    CHECK(warnings.all().size() == 1);
  }
}

TEST_CASE("options that no call could meet are refused") {
  CHECK_REFUSED(scaled_by(1, {.names = {"image"}, .profiles = {{{"imgae", {1}, {1}, {1}}}}}), ArgumentError,
                "did you mean \"image\"?");
  CHECK_REFUSED(scaled_by(1, {.batch = {4, 2, 8}}), ArgumentError, "min <= opt <= max");
  CHECK_REFUSED(scaled_by(1, {.profiles = {{}}, .batch = {1, 2, 8}}), ArgumentError, "not both");
  CHECK_REFUSED(scaled_by(1, {.profiles = {{{"arg0", {1}, {2}, {3}}}, {}}})(ramp(2)), ArgumentError,
                "in every profile");
  FunctionOptions options = list_add_options();
  options.profiles[0].push_back({"x_1", {1, 8}, {2, 16}, {2, 64}});
  CHECK_REFUSED(check_list_add(Function(list_add, options), Device::cpu(), {2, 8}), ArgumentError,
                "\"x\" and \"x_1\" different ranges");
}

TEST_CASE("a function may return a top-k") {
  const Function best([](const Value& x, int k) { return topk(x, k, 0); });
  const auto [values, indices] = best(Tensor::from<float>({4, 9, 7}, {3}, Device::cpu()), 2);
  CHECK(values.to_vector<float>() == std::vector<float>{9, 7});
  CHECK(indices.to_vector<int>() == std::vector{1, 2});
}

}  // namespace
}  // namespace kerf::test
