// NeRF volume rendering over packed rays, as nerfacc does it, forward and backward. Gradient descent
// then fits the samples' densities and colours to a target, and nerf.ppm shows the two side by side.
#include <array>
#include <fstream>
#include <utility>

#include "example.hpp"

using namespace kerf;

namespace {

constexpr int side = 40;
constexpr int rays = side * side;
constexpr double spacing = 0.2;

enum class Weights : std::uint8_t { from_density, from_alpha };

/// Renders the samples, and takes one step of gradient descent on the squared error of the pixels.
Graph training_step(Weights weights) {
  Graph graph;
  const Dim n = graph.dim("n");
  const Segments by_ray = Segments::from_packed_info(graph.input("packed_info", i32, {rays, 2}));
  const Value t_starts = graph.input("t_starts", f32, {n});
  const Value t_ends = graph.input("t_ends", f32, {n});
  // Each sample is red, green, blue and the logarithm of its density.
  const Value samples = graph.input("samples", f32, {n, 4});
  const Value rgb = slice(samples, 1, 0, 3);
  const Value thickness = exp(select(samples, 1, 3)) * (t_ends - t_starts);

  const Value alpha = 1 - exp(-thickness);
  const Value transmittance = weights == Weights::from_density
                                  ? exp(-cumsum(thickness, by_ray, {.exclusive = true}))
                                  : cumprod(1 - alpha, by_ray, {.exclusive = true});
  const Value weight = unsqueeze(transmittance * alpha, 1);
  const Value colour = sum(weight * rgb, by_ray);
  const Value opacity = sum(weight, by_ray);
  const Value depth = sum(weight * unsqueeze(t_starts + t_ends, 1) / 2, by_ray);
  const Value pixels = cat({colour, opacity, depth}, 1);

  const Value error = pixels - graph.input("target", f32, {rays, 5});
  const Value gradient = grad(sum(error * error) / 2, samples);
  graph.output("pixels", pixels);
  graph.output("gradient", gradient);
  graph.output("next", samples - graph.scalar("rate", f32) * gradient);
  return graph;
}

/// Parallel rays through the unit ball, sampled only inside it: those at the corners are empty.
struct Scene {
  std::vector<int> packed_info;
  std::vector<double> t_starts;
  std::vector<double> t_ends;
  std::vector<double> samples;
};

/// A red, a green and a blue cloud, at different depths.
Scene clouds() {
  constexpr std::array<std::array<double, 3>, 3> centres{
      {{0, -0.35, -0.3}, {-0.35, 0.25, 0}, {0.35, 0.25, 0.3}}};
  Scene scene;
  for (int ray = 0; ray < rays; ++ray) {
    const int row = ray / side;
    const int column = ray % side;
    const double x = (2.0 * column + 1) / side - 1;
    const double y = (2.0 * row + 1) / side - 1;
    const double reach = std::sqrt(std::max(0.0, 1 - x * x - y * y));
    const int count = static_cast<int>(2 * reach / spacing);
    scene.packed_info.insert(scene.packed_info.end(), {static_cast<int>(scene.t_starts.size()), count});
    for (int i = 0; i < count; ++i) {
      const double z = (i + 0.5) * spacing - reach;
      scene.t_starts.push_back(1 + z - spacing / 2);
      scene.t_ends.push_back(1 + z + spacing / 2);
      std::vector<double> parts;
      parts.reserve(centres.size());
      for (const auto [cx, cy, cz] : centres) {
        parts.push_back(6 * std::exp(-std::pow(std::hypot(x - cx, y - cy, z - cz) / 0.4, 4)) + 0.01);
      }
      const double density = parts[0] + parts[1] + parts[2];
      for (const double part : parts) scene.samples.push_back(part / density);
      scene.samples.push_back(std::log(density));
    }
  }
  return scene;
}

/// The colour, opacity and depth of one ray, by a plain loop.
std::array<double, 5> render_ray(const Scene& scene, std::size_t ray) {
  std::array<double, 5> pixel{};
  double transmittance = 1;
  const std::size_t first = scene.packed_info[2 * ray];
  for (std::size_t i = first; i < first + scene.packed_info[2 * ray + 1]; ++i) {
    const double* sample = &scene.samples[4 * i];
    const double alpha = 1 - std::exp(-std::exp(sample[3]) * (scene.t_ends[i] - scene.t_starts[i]));
    const std::array carried{sample[0], sample[1], sample[2], 1.0, (scene.t_starts[i] + scene.t_ends[i]) / 2};
    for (int c = 0; c < 5; ++c) pixel[c] += transmittance * alpha * carried[c];
    transmittance *= 1 - alpha;
  }
  return pixel;
}

std::vector<double> render(const Scene& scene) {
  std::vector<double> pixels;
  for (int ray = 0; ray < rays; ++ray) std::ranges::copy(render_ray(scene, ray), std::back_inserter(pixels));
  return pixels;
}

/// The gradient by central differences. A sample changes only the loss of its own ray.
std::vector<double> differences(Scene scene, const std::vector<double>& target) {
  constexpr double step = 1e-5;
  std::vector<double> gradient;
  for (std::size_t ray = 0; ray < rays; ++ray) {
    const auto loss_with = [&](double& parameter, double change) {
      const double before = std::exchange(parameter, parameter + change);
      const auto pixel = render_ray(scene, ray);
      parameter = before;
      double loss = 0;
      for (int c = 0; c < 5; ++c) loss += std::pow(pixel[c] - target[5 * ray + c], 2) / 2;
      return loss;
    };
    for (int i = 0; i < 4 * scene.packed_info[2 * ray + 1]; ++i) {
      double& parameter = scene.samples[gradient.size()];
      gradient.push_back((loss_with(parameter, step) - loss_with(parameter, -step)) / (2 * step));
    }
  }
  return gradient;
}

double rms_error(const std::vector<double>& pixels, const std::vector<double>& target) {
  double squares = 0;
  for (std::size_t i = 0; i < pixels.size(); ++i) squares += std::pow(pixels[i] - target[i], 2);
  return std::sqrt(squares / static_cast<double>(pixels.size()));
}

void write_picture(const std::string& path, const std::vector<double>& left,
                   const std::vector<double>& right) {
  constexpr int zoom = 6;
  std::ofstream file(path, std::ios::binary);
  file << "P6 " << 2 * side * zoom << ' ' << side * zoom << " 255\n";
  for (int y = 0; y < side * zoom; ++y) {
    for (int x = 0; x < 2 * side * zoom; ++x) {
      const auto& pixels = x < side * zoom ? left : right;
      const int ray = y / zoom * side + x / zoom % side;
      for (int c = 0; c < 3; ++c)
        file.put(static_cast<char>(std::lround(255 * std::clamp(pixels[5 * ray + c], 0.0, 1.0))));
    }
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

void fit(Device device) {
  Scene scene = clouds();
  const std::vector<double> target = render(scene);
  const auto n = std::ssize(scene.t_starts);
  const Args fixed{{"packed_info", Tensor::from(scene.packed_info, {rays, 2}, device)},
                   {"t_starts", Tensor::from(scene.t_starts, f32, {n}, device)},
                   {"t_ends", Tensor::from(scene.t_ends, f32, {n}, device)},
                   {"target", Tensor::from(target, f32, {rays, 5}, device)},
                   {"rate", 3.0}};
  // Start from a fog of random colours.
  const Args drawn = testing::random_inputs(training_step(Weights::from_alpha), fixed, device);
  std::ranges::transform(example::elements(drawn, "samples"), scene.samples.begin(),
                         [](float x) { return (x + 1) / 4; });
  Tensor samples = Tensor::from(scene.samples, f32, {n, 4}, device);
  const auto inputs = [&] {
    Args all = fixed;
    all.emplace_back("samples", samples);
    return all;
  };

  const auto checked = [&](const char* name, Weights weights) {
    Program program = compile(training_step(weights), device);
    const Outputs outputs = program(inputs());
    std::cout << rays << " rays, " << n << " samples, weights from " << name
              << ", forward and backward: " << example::launches(program, inputs()) << '\n';
    example::check("colour, opacity and depth", outputs["pixels"], render(scene));
    example::check("gradient", outputs["gradient"], differences(scene, target));
    return program;
  };
  checked("alpha", Weights::from_alpha);
  const Program program = checked("density", Weights::from_density);

  const double first_error = rms_error(render(scene), target);
  for (int step = 1; step <= 200; ++step) {
    samples = program(inputs())["next"];
    if (step % 50 != 0) continue;
    scene.samples = samples.to_vector<double>();
    std::cout << "Step " << step << ": RMS error " << rms_error(render(scene), target) << '\n';
  }
  const auto pixels = program(inputs())["pixels"].to_vector<double>();
  write_picture("nerf.ppm", target, pixels);
  std::cout << "Wrote nerf.ppm: the target on the left, the fit on the right\n";
  const bool converged = rms_error(pixels, target) < first_error / 20;
  if (!converged) throw std::runtime_error("the fit did not converge");
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, fit); }
