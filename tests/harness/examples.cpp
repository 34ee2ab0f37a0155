#include "harness/examples.hpp"

#include <fmt/core.h>

namespace kerf::test {

Shape as_shape(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

Sizes sizes_of(const Value& x) {
  Sizes sizes;
  for (const Dim& size : x.shape()) sizes.push_back(size.constant().value_or(-1));
  return sizes;
}

Value Examples::given(const HostTensor& data) {
  inputs.emplace_back(fmt::format("given_{}", inputs.size()), data);
  return graph.input(inputs.back().name, data.dtype, as_shape(data.shape));
}

Value Examples::given(DType dtype, const Reals& values) { return given(vector_of(dtype, values)); }

void Examples::expect(const Value& x, const HostTensor& data, const std::string& label, Where where) {
  const std::string name = fmt::format("line {} {} #{}", where.line, label, expected.size());
  graph.output(name, x, where);
  expected.emplace(name, data);
}

void Examples::expect_values(const Value& x, const Reals& values, const std::string& label, Where where) {
  expect(x, HostTensor(x.dtype(), sizes_of(x), values), label, where);
}

void Examples::check(Tolerance tolerance, const Options& options, Where where) const {
  Programs(graph, options).check(inputs, expected, {.tolerance = tolerance}, where);
}

void Examples::check_reference(Tolerance tolerance, Where where) const {
  check_results(run_reference(graph, inputs), expected, tolerance, where);
}

}  // namespace kerf::test
