#include "harness/gradients.hpp"

#include <numeric>

#include "kerf/grad.hpp"

namespace kerf::test {
namespace {

Values give_all(Examples& examples, const std::vector<HostTensor>& tensors) {
  Values values;
  for (const HostTensor& tensor : tensors) values.push_back(examples.given(tensor));
  return values;
}

std::vector<HostTensor> cotangents_for(const Values& outputs) {
  std::vector<HostTensor> cotangents;
  for (const Value& output : outputs)
    cotangents.push_back(uniform(f64, sizes_of(output), 100 + cotangents.size(), 0.5, 1.5));
  return cotangents;
}

std::vector<HostTensor> central_differences(const Differentiable& function,
                                            const std::vector<HostTensor>& point) {
  constexpr double step = 1e-6;
  Examples forward;
  const Values outputs = function(forward, give_all(forward, point));
  forward.graph.output_list("y", outputs);
  const Program program = compile(forward.graph, Device::cpu());
  const std::vector<HostTensor> cotangents = cotangents_for(outputs);

  const auto loss_with = [&](std::size_t operand, std::size_t element, double change) {
    Reals values = point[operand].reals();
    values[element] += change;
    Inputs inputs = forward.inputs;
    inputs[operand].tensor = HostTensor(f64, point[operand].shape, values);
    const Results results = run(program, inputs);
    double loss = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Reals y = results.at("y_" + std::to_string(i)).reals();
      loss = std::inner_product(y.begin(), y.end(), cotangents[i].reals().begin(), loss);
    }
    return loss;
  };

  std::vector<HostTensor> gradients;
  for (std::size_t operand = 0; operand < point.size(); ++operand) {
    Reals slopes(point[operand].size());
    for (std::size_t i = 0; i < slopes.size(); ++i)
      slopes[i] = (loss_with(operand, i, step) - loss_with(operand, i, -step)) / (2 * step);
    gradients.emplace_back(f64, point[operand].shape, slopes);
  }
  return gradients;
}

}  // namespace

Differentiable gradient_of(const Differentiable& function) {
  return [=](Examples& examples, const Values& x) {
    const Values outputs = function(examples, x);
    return vjp(outputs, give_all(examples, cotangents_for(outputs)), x);
  };
}

void expect_gradient(Examples& examples, const std::string& label, const Differentiable& function,
                     const std::vector<HostTensor>& point, Where where) {
  const Values gradients = gradient_of(function)(examples, give_all(examples, point));
  for (std::size_t i = 0; const HostTensor& expected : central_differences(function, point))
    examples.expect(gradients[i++], expected, label, where);
}

}  // namespace kerf::test
