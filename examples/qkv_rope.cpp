// What lies between a transformer's QKV projection and its attention: split, RMS norm of each query
// and key head, rotary embedding, and cat.
#include "example.hpp"

using namespace kerf;

namespace {

constexpr int q_heads = 8;
constexpr int kv_heads = 2;
constexpr int heads = q_heads + 2 * kv_heads;
constexpr int head_size = 64;
constexpr int half = head_size / 2;
constexpr int width = heads * head_size;
constexpr double epsilon = 1e-6;

Graph qkv_rope() {
  Graph graph;
  const Dim tokens = graph.dim("tokens");
  const Value qkv = reshape(graph.input("qkv", bf16, {tokens, width}), {tokens, heads, head_size});
  const Value angles = unsqueeze(graph.input("angles", f32, {tokens, half}), 1);
  const auto norm_and_rotate = [&](const Value& x, const Value& gain) {
    const auto [low, high] = split(rms_norm(cast(x, f32), -1, epsilon) * gain, {half, half}, -1);
    return cast(cat({low * cos(angles) - high * sin(angles), high * cos(angles) + low * sin(angles)}, -1),
                bf16);
  };
  const auto [q, k, v] = split(qkv, {q_heads, kv_heads, kv_heads}, 1);
  graph.output("out", cat({norm_and_rotate(q, graph.input("q_gain", f32, {head_size})),
                           norm_and_rotate(k, graph.input("k_gain", f32, {head_size})), v},
                          1));
  return graph;
}

std::vector<double> with_loops(std::vector<double> qkv, const std::vector<float>& angles,
                               const std::vector<float>& q_gain, const std::vector<float>& k_gain) {
  for (std::size_t token = 0; token < qkv.size() / width; ++token) {
    for (int head = 0; head < q_heads + kv_heads; ++head) {
      double* x = &qkv[(token * heads + head) * head_size];
      double squares = 0;
      for (int i = 0; i < head_size; ++i) squares += x[i] * x[i];
      const double rms = std::sqrt(squares / head_size + epsilon);
      const auto& gain = head < q_heads ? q_gain : k_gain;
      for (int i = 0; i < half; ++i) {
        const double angle = angles[token * half + i];
        const double low = x[i] / rms * gain[i];
        const double high = x[half + i] / rms * gain[half + i];
        x[i] = low * std::cos(angle) - high * std::sin(angle);
        x[half + i] = high * std::cos(angle) + low * std::sin(angle);
      }
    }
  }
  return qkv;
}

void run_qkv_rope(Device device) {
  constexpr int tokens = 100;
  std::vector<float> angles;
  for (int token = 0; token < tokens; ++token) {
    for (int i = 0; i < half; ++i)
      angles.push_back(static_cast<float>(token * std::pow(1e4, -1.0 * i / half)));
  }

  const Program program = compile(qkv_rope(), device);
  const Args inputs =
      testing::random_inputs(qkv_rope(), {{"angles", Tensor::from(angles, {tokens, half}, device)}}, device);
  std::cout << "QKV split, RMS norm, rotary embedding and cat of " << tokens
            << " tokens in bf16: " << example::launches(program, inputs) << '\n';
  constexpr double bf16_rounding = 0x1p-8;
  const std::vector<double> expected =
      with_loops(example::elements<double>(inputs, "qkv"), angles, example::elements(inputs, "q_gain"),
                 example::elements(inputs, "k_gain"));
  example::check("out", program(inputs)["out"], expected, {.rtol = bf16_rounding, .atol = 1e-5});
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, run_qkv_rope); }
