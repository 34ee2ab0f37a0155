// <kerf/torch.hpp> against PyTorch's own values and gradients, on the cpu and on a GPU if there is one.
#include "kerf/torch.hpp"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>
#ifdef KERF_TORCH_HAS_CUDA
#include <c10/cuda/CUDAGuard.h>
#endif

#undef CHECK  // PyTorch has one of its own.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

namespace kerf::test {
namespace {

using Tensors = std::vector<at::Tensor>;

std::vector<c10::Device> torch_devices() {
  std::vector<c10::Device> devices{at::kCPU};
  if (at::hasCUDA() && Device::cuda_count() > 0) devices.emplace_back(at::kCUDA, 0);
  return devices;
}

at::Tensor gradient_of(const at::Tensor& y, const at::Tensor& x, const at::Tensor& cotangent,
                       bool is_differentiable = false) {
  return torch::autograd::grad({y}, {x}, {cotangent}, true, is_differentiable)[0];
}

bool agree(const at::Tensor& actual, const at::Tensor& expected) {
  const at::Tensor error = (actual.to(at::kDouble) - expected).abs();
  return actual.sizes() == expected.sizes() &&
         (error <= 1e-4 * (expected.abs() + expected.abs().mean())).all().item<bool>();
}

enum class Form : std::uint8_t { dense, packed_info, indices };

/// The inclusive and exclusive sums, and then the products.
Graph four_scans(Form form) {
  Graph g;
  const Dim n = g.dim("n");
  const Value x = g.input("x", f32, form == Form::dense ? Shape{g.dim("rows"), n} : Shape{n});
  const Axis along = form == Form::dense ? Axis(1)
                     : form == Form::indices
                         ? Segments::from_indices(g.input("indices", i64, {n}))
                         : Segments::from_packed_info(g.input("packed_info", i64, {g.dim("rows"), 2}));
  g.output_list("y", {cumsum(x, along), cumsum(x, along, {.exclusive = true}), cumprod(x, along),
                      cumprod(x, along, {.exclusive = true})});
  return g;
}

Tensors four_scans_in_torch(const at::Tensor& x) {
  const auto shifted = [&](double fill) { return at::constant_pad_nd(x.slice(1, 0, -1), {1, 0}, fill); };
  return {x.cumsum(1), shifted(0).cumsum(1), x.cumprod(1), shifted(1).cumprod(1)};
}

Graph scaled_exponential() {
  Graph g;
  const Shape shape{g.dim("n"), 3};
  const Value x = g.input("x", f32, shape);
  g.output("y", exp(x * g.scalar("gain", f32)));
  g.output("best", argmax(x, 1));
  g.output("total", sum(g.input("w", f32, shape)));
  return g;
}

}  // namespace

TEST_CASE("four scans in three forms have PyTorch's values and gradients") {
  for (const Form form : {Form::dense, Form::packed_info, Form::indices}) {
    const TorchFunction scans(four_scans(form));
    for (const c10::Device device : torch_devices()) {
      CAPTURE(static_cast<int>(form));
      CAPTURE(device.str());
      at::Tensor x = at::rand({5, 1000}, device) * 0.2 + 0.9;
      x[2][700] = 0;  // A gradient that divides fails here.
      x.requires_grad_();
      const at::Tensor rows = at::arange(5, at::TensorOptions(at::kLong).device(device));
      const Tensors actual = form == Form::dense ? scans({x})
                             : form == Form::indices
                                 ? scans({x.flatten(), rows.repeat_interleave(1000)})
                                 : scans({x.flatten(), at::stack({rows * 1000, rows * 0 + 1000}, 1)});
      const at::Tensor wide = x.detach().to(at::kDouble).requires_grad_();
      const Tensors expected = four_scans_in_torch(wide);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        CAPTURE(i);
        const at::Tensor y = actual.at(i).view({5, 1000});
        const at::Tensor cotangent = at::randn_like(x);
        CHECK(agree(y, expected[i]));
        CHECK(agree(gradient_of(y, x, cotangent), gradient_of(expected[i], wide, cotangent.to(at::kDouble))));
      }
    }
  }
}

TEST_CASE("scalars, strides, saved outputs and second derivatives") {
  const TorchFunction function(scaled_exponential(), {}, {"y"});
  for (const c10::Device device : torch_devices()) {
    const at::Tensor base = at::randn({3, 4}, device).requires_grad_();
    const at::Tensor x = at::_neg_view(base.t());
    const at::Tensor w = at::ones({1, 1}, device).expand({4, 3}).requires_grad_();
    const Tensors out = function({x, w}, {{"gain", 2}});
    const at::Tensor y = (base.t() * -2).exp();
    CHECK(agree(out[0], y));
    CHECK(out[1].equal(x.argmax(1).to(at::kInt)));
    CHECK_FALSE(out[1].requires_grad());
    const at::Tensor first = gradient_of(out[0], x, at::ones_like(y), true);
    CHECK(agree(first, 2 * y));
    CHECK(agree(gradient_of(first, x, at::ones_like(y)), 4 * y));
    // No tensor of this backward pass has the size n.
    const at::Tensor total = function({x.detach(), w}, {{"gain", 2}})[2];
    CHECK(agree(gradient_of(total, w, at::full({}, 3.0, device)), w * 3));
    const at::NoGradGuard no_gradients;
    CHECK_FALSE(function({x, w}, {{"gain", 2}})[0].requires_grad());
  }
}

TEST_CASE("autograd notices a change to a saved tensor, and wrong arguments are refused") {
  const TorchFunction function(scaled_exponential());
  const Args gain{{"gain", 1}};
  const at::Tensor x = at::ones({2, 3}).requires_grad_() * 1;
  const at::Tensor y = function({x, x}, gain)[0];
  x.mul_(2);
  CHECK_THROWS_WITH(y.sum().backward(), doctest::Contains("modified by an inplace operation"));
  CHECK_THROWS_WITH_AS(function({x}, gain), doctest::Contains("has 2 inputs"), ArgumentError);
  CHECK_THROWS_WITH_AS(function({x, x.to(at::kHalf)}, gain), doctest::Contains("\"w\" is Half"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(function({x, {}}, gain), doctest::Contains("undefined"), ArgumentError);
  CHECK_THROWS_WITH_AS(function({x, x.to(at::kMeta)}, gain), doctest::Contains("is on meta"), ArgumentError);
  CHECK_THROWS_WITH_AS(function({x, x}), doctest::Contains("\"gain\" is missing"), ArgumentError);
}

TEST_CASE("the manual's function") {
  const at::Tensor sigma = at::ones({3}).requires_grad_();
  const at::Tensor packed_info = at::tensor({0, 3}, at::kLong).view({1, 2});
#include "manual/training_3.inc"
  CHECK(agree(sigma.grad(), -at::tensor({std::exp(-1) + std::exp(-2), std::exp(-2), 0.0})));
}

#ifdef KERF_TORCH_HAS_CUDA
TEST_CASE("both passes run on PyTorch's current stream" * doctest::skip(torch_devices().size() == 1)) {
  const TorchFunction scans(four_scans(Form::dense));
  const c10::cuda::CUDAStreamGuard side(c10::cuda::getStreamFromPool());
  // The first round compiles. In the second, a kernel on another stream would run before its input is ready.
  for (const double value : {1.0, -1.0}) {
    const at::Tensor busy = at::ones({8192, 8192}, at::kCUDA);
    const at::Tensor x = (busy.mm(busy).slice(0, 0, 2) * (value / 8192)).requires_grad_();
    const at::Tensor y = scans({x})[0];
    const at::Tensor gradient = gradient_of(y, x, busy.mm(busy).slice(0, 0, 2) * (value / 8192));
    CHECK(y[1][8191].item<float>() == 8192 * value);
    CHECK(gradient[1][0].item<float>() == 8192 * value);
  }
}
#endif

}  // namespace kerf::test
