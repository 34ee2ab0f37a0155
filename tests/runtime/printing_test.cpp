// The expected texts of tensors are what NumPy's print gives.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>
#include <sstream>

#include "harness/devices.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {
namespace {

template <class T>
std::string printed(const T& x) {
  std::ostringstream out;
  out << x;
  return out.str();
}

std::string printed(const std::vector<double>& values, DType type, const Sizes& shape) {
  return printed(Tensor::from(values, type, shape, Device::cpu()));
}

std::vector<double> first_numbers(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

}  // namespace

TEST_CASE("tensors print as NumPy's do") {
  CHECK(printed({1, 2.5, -30, 0.1}, f32, {2, 2}) == "[[  1.    2.5]\n [-30.    0.1]]");
  CHECK(printed({1, 1e-5, -2.25}, f64, {3}) == "[ 1.00e+00  1.00e-05 -2.25e+00]");
  CHECK(printed({1.0 / 3, NAN, -HUGE_VAL}, f64, {3}) == "[0.33333333        nan       -inf]");
  CHECK(printed({0.1, 1.0 / 3}, f16, {2}) == "[0.1    0.3333]");
  CHECK(printed({1, 0}, boolean, {2}) == "[ True False]");
  CHECK(printed({1, -20, 3, 4}, i8, {2, 1, 2}) == "[[[  1 -20]]\n\n [[  3   4]]]");
  CHECK(printed({2}, f32, {}) == "2.0");
  CHECK(printed({1e-7}, f32, {}) == "1e-07");
  CHECK(printed({}, f32, {0, 3}) == "[]");
  CHECK(printed(first_numbers(26), i32, {26}) ==
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
  CHECK(printed(first_numbers(1001), i64, {1001}) == "[   0    1    2 ...  998  999 1000]");
  CHECK(printed(first_numbers(2000), f32, {1000, 2}) ==
        "[[0.000e+00 1.000e+00]\n [2.000e+00 3.000e+00]\n [4.000e+00 5.000e+00]\n ...\n"
        " [1.994e+03 1.995e+03]\n [1.996e+03 1.997e+03]\n [1.998e+03 1.999e+03]]");
  for (const Device device : all_devices())
    CHECK(printed(Tensor::from<std::int64_t>({INT64_MAX}, {1}, device)) == "[9223372036854775807]");
}

TEST_CASE("a graph prints a line for each op that its author wrote") {
  const Where at{"src/model.cpp", 7};
  Graph g;
  const Value x = g.input("x", f32, {g.dim("n"), 3});
  const Values parts = split_with_sizes(x, {1, 2}, 1, at);
  const Value scaled = Operand(parts[1], at) * Operand(0.1, at);
  const Value y = softmax(scaled, 1, at);
  g.output("y", cat({y, parts[0]}, 1, at));
  CHECK(printed(g) ==
        "input x: f32 [n, 3]\n"
        "%1: f32 [n, 1], %2: f32 [n, 2] = split(x)  // model.cpp:7\n"
        "%3: f32 [n, 2] = %2 * 0.1  // model.cpp:7\n"
        "%4: f32 [n, 2] = softmax(%3)  // model.cpp:7\n"
        "%5: f32 [n, 3] = cat(%4, %1)  // model.cpp:7\n"
        "output y = %5\n");
  CHECK(printed(x) == "f32 [n, 3] = x");
  CHECK(printed(y) == "f32 [n, 2] from softmax at model.cpp:7");
  CHECK(printed(Value(2.5)) == "f64 [] = 2.5");
  CHECK(printed(g.dim("n") + 1) == "n + 1");
  CHECK(printed(bf16) == "bf16");
  CHECK(printed(Status()) == "success");
  CHECK(printed(compile(g, Device::cpu()).try_run({})) == "run: input \"x\" is missing");
}

TEST_CASE("a gradient prints as one line") {
  const Where at{"model.cpp", 7};
  Graph g;
  const Value x = g.input("x", f32, {3});
  const Value w = g.input("w", f32, {3});
  const Value loss = sum(softmax(Operand(x, at) * Operand(w, at), 0, at), 0, {}, at);
  g.output_list("d", grad(loss, {x, w}, {"model.cpp", 8}));
  g.output("again", grad(loss, x, {"model.cpp", 9}));
  const std::string text = printed(g);
  CHECK(text.substr(text.find("%2")) ==
        "%2: f32 [3] = softmax(%1)  // model.cpp:7\n"
        "%3: f32 [] = sum(%2)  // model.cpp:7\n"
        "%4: f32 [3], %5: f32 [3] = grad(...)  // model.cpp:8\n"
        "%6: f32 [3] = grad(...)  // model.cpp:9\n"
        "output d_0 = %4\noutput d_1 = %5\noutput again = %6\n");
}

}  // namespace kerf::test
