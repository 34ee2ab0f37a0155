// Compares every device with an oracle that shares no code with kerf, on random graphs.
//
// KERF_FUZZ_SEED and KERF_FUZZ_COUNT choose the graphs, and KERF_TEST_DEVICES the kernel devices.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>

#include "kerf/pointwise.hpp"
#include "oracle/draft.hpp"

namespace kerf::oracle {
namespace {

struct Tally {
  int elements = 0;
  /// Those that the oracle knows to 1%, or to 1e-5.
  int known = 0;
};

void grow(Draft& d) {
  if (d.one_in(4)) {
    add_survey(d);
    return;
  }
  for (auto left = d.between(1, 5); left > 0 && !d.must_be_refused; --left) {
    const Array& x = d.operand();
    const auto add = d.one_of<void (*)(Draft&, const Array&)>(
        {add_pointwise, add_pointwise, add_pointwise, add_view, add_view, add_collective, add_collective});
    const auto add_rarer = d.one_of<void (*)(Draft&, const Array&)>(
        {add_indexing, add_gradients, add_ragged, add_ragged, add_serving_op});
    (d.one_in(4) ? add_rarer : add)(d, x);
  }
  if (!d.one_in(3)) add_gradients(d, d.operand());
}

/// Makes outputs of the results that nothing reads, and of some others.
std::vector<Array> add_outputs(Draft& d) {
  std::vector<Array> outputs;
  for (const Array& x : d.arrays) {
    if (x.kind == Array::Kind::result && (!x.is_read || d.one_in(5))) outputs.push_back(x);
  }
  if (outputs.empty()) outputs.push_back(d.operand());
  for (Array& x : outputs) {
    // Storing a 16-bit float would hide whether it was rounded too early.
    if (x.dtype != working_type(x.dtype) && !d.one_in(3)) {
      x.dtype = f32;
      x.value = cast(x.value, f32);
    }
    d.graph.output("y" + std::to_string(x.step), x.value);
  }
  return outputs;
}

/// Now and then overwrites an input with a value of its kind. By the input's name: what it must hold then.
std::map<std::string, Array> add_updates(Draft& d) {
  std::map<std::string, Array> updates;
  for (const Array& x : d.arrays) {
    if (x.kind != Array::Kind::input || x.step % 3 != 0) continue;
    for (const Array& next : d.arrays) {
      const bool fits =
          next.kind >= Array::Kind::input && next.dtype == x.dtype && next.value.shape() == x.value.shape();
      if (!fits || &next == &x || !d.one_in(4)) continue;
      d.graph.update(x.value, next.value);
      updates.emplace("v" + std::to_string(x.step), next);
      break;
    }
  }
  return updates;
}

Options any_options(Draft& d) {
  Options options{.schedule = {.tiles_only = d.one_in(4), .small_tiles = d.one_in(2)}};
  if (d.one_in(3)) return options;
  Profile& profile = options.profiles.emplace_back();
  for (const auto& [name, n] : d.names) {
    const std::int64_t most = n + d.one_of<int>({0, 3, 8, 8, 100});
    profile.push_back({name, d.one_in(4) ? n : 0, d.between(n, most), most});
  }
  return options;
}

/// Empty if the oracle allows this result.
std::string fault_in(const test::HostTensor& actual, const Array& expected, const Tape& tape, Tally& tally) {
  if (actual.dtype != expected.dtype) return fmt::format("has dtype {}", to_string(actual.dtype));
  if (actual.shape != expected.sizes) return "has other sizes";
  const test::Reals reals = actual.reals();
  const test::Integers integers = actual.integers();
  for (std::size_t i = 0; i < reals.size(); ++i) {
    const Real got = is_float(actual.dtype) ? static_cast<Real>(reals[i]) : static_cast<Real>(integers[i]);
    const Range exact = tape[expected.cells[i]];
    const Range allowed = is_float(actual.dtype) ? nearest(exact, actual.dtype) : exact;
    if (!allowed.holds(got))
      return fmt::format("has {} at {}, not {} to {}", got, i, allowed.low, allowed.high);
    ++tally.elements;
    const bool is_narrow = exact.is_finite() && exact.high - exact.low <= exact.magnitude() / 100 + 1e-5L;
    tally.known += is_narrow || exact.is_point() || exact.is_nan() ? 1 : 0;
  }
  return "";
}

std::string find_fault(Draft& d, Device device, Tally& tally) try {
  grow(d);
  std::map<std::string, Array> expected = add_updates(d);
  for (const Array& x : add_outputs(d)) expected.emplace("y" + std::to_string(x.step), x);
  const Options options = any_options(d);
  const auto layout = d.one_of<test::Layout>({test::all_layouts.begin(), test::all_layouts.end()});
  const test::Results results = test::run(compile(d.graph, device, options), d.inputs, layout);
  if (d.must_be_refused) return "a number that does not fit was accepted";
  for (const auto& [name, x] : expected) {
    const std::string fault = fault_in(results.at(name), x, d.tape, tally);
    if (!fault.empty()) return fmt::format("v{}, as {}, {}", x.step, name, fault);
  }
  return "";
} catch (const std::exception& error) {
  const bool is_refusal = dynamic_cast<const ArgumentError*>(&error) &&
                          std::string_view(error.what()).find("does not fit") != std::string_view::npos;
  return d.must_be_refused && is_refusal ? "" : error.what();
}

Tally check_graphs(Device device, std::uint64_t usual_count) {
  const auto setting = [](const char* name, std::uint64_t fallback) {
    const char* const text = std::getenv(name);
    return text ? std::stoull(text) : fallback;
  };
  const std::uint64_t first = setting("KERF_FUZZ_SEED", 0);
  const std::uint64_t count = setting("KERF_FUZZ_COUNT", usual_count);
  Tally tally;
  for (std::uint64_t done = 0; done < count; ++done) {
    INFO("KERF_FUZZ_SEED=", first + done, " on ", device.name());
    Draft draft(first + done);
    const std::string fault = find_fault(draft, device, tally);
    CHECK_MESSAGE(fault.empty(), fault.substr(0, 600), "\n", draft.log());
    // A long run may be stopped at any time.
    if (count > usual_count) fmt::print(stderr, "{} graphs tried on {}\n", done + 1, device.name());
  }
  return tally;
}

TEST_CASE("the reference device agrees with the oracle") {
  const Tally tally = check_graphs(Device::cpu(), 4000);
  // Ranges that allow anything would find nothing. In a short run, a few large arrays decide the share.
  MESSAGE(tally.known, " of ", tally.elements, " elements were known closely");
  if (tally.elements > 100000) CHECK(tally.known > tally.elements * 0.9);
}

TEST_CASE("the kernels agree with the oracle") {
  for (const Device& device : test::kernel_devices()) check_graphs(device, 10);
}

}  // namespace
}  // namespace kerf::oracle
