// Generates tokens with the decode step of decode/model.hpp, and checks its sampler.
#include <algorithm>
#include <numeric>
#include <utility>

#include "decode/model.hpp"
#include "decode/replay.hpp"
#include "example.hpp"

using namespace decode;

namespace {

struct Request {
  /// -1 for a slot that holds no request.
  int first_token = -1;
  float temperature = 1;
  int top_k = 0;
  float top_p = 1;
  float min_p = 0;
  float presence_penalty = 0;
  float frequency_penalty = 0;
  std::int64_t seed = 0;
};
using Requests = std::vector<Request>;

Args settings_of(const Requests& requests, Device device) {
  const auto column = [&]<class T>(T Request::* member) {
    std::vector<T> values;
    values.reserve(requests.size());
    for (const Request& request : requests) values.push_back(request.*member);
    return Tensor::from(values, {std::ssize(values), 1}, device);
  };
  return {{"temperature", column(&Request::temperature)},
          {"top_k", column(&Request::top_k)},
          {"top_p", column(&Request::top_p)},
          {"min_p", column(&Request::min_p)},
          {"presence_penalty", column(&Request::presence_penalty)},
          {"frequency_penalty", column(&Request::frequency_penalty)},
          {"seed", column(&Request::seed)}};
}

/// Gives the requests' tokens, [batch, context].
Tensor generate(const Program& program, const Requests& requests) {
  const Device device = program.device();
  const int batch = static_cast<int>(requests.size());
  Args args = settings_of(requests, device);
  const auto add = [&](const char* name, const auto& values, DType type, const Sizes& shape) {
    args.emplace_back(name, Tensor::from(values, type, shape, device));
  };
  std::vector<int> first_tokens(batch * context);
  std::vector<int> positions(batch);
  for (int i = 0; i < batch; ++i) {
    first_tokens[i * context] = requests[i].first_token;
    positions[i] = requests[i].first_token < 0 ? -1 : 0;
  }
  std::vector<int> pages(batch * pages_per_request);
  std::iota(pages.rbegin(), pages.rend(), 0);
  add("tokens", first_tokens, i32, {batch, context});
  add("position", positions, i32, {batch, 1});
  add("counts", std::vector<int>(batch * vocabulary), i32, {batch, vocabulary});
  add("page_table", pages, i32, {batch, pages_per_request});
  add("cache", std::vector<float>(pages.size() * page_size * 2 * head_size), bf16,
      {std::ssize(pages), page_size, 2, head_size});
  args = testing::random_inputs(step(), args, device);  // It adds the weights.

  const Tensor workspace =
      Tensor::empty(u8, {static_cast<std::int64_t>(program.workspace_bytes(args))}, device);
  const Binding run =
      program.bind(args, {.workspace = workspace.data(), .workspace_bytes = workspace.size()});
  if (device.is_cuda()) {
    capture_and_replay(run, context - 1);
  } else {
    for (int i = 1; i < context; ++i) run.launch();
  }
  return testing::tensor_in(args, "tokens");
}

void check_generation(Device device) {
  const Request watched{
      .first_token = 7, .temperature = 0.8F, .top_k = 50, .top_p = 0.9F, .presence_penalty = 2, .seed = 1};
  const Requests requests{{.first_token = 3, .temperature = 0, .frequency_penalty = 1},
                          {},
                          {.first_token = 199, .min_p = 0.1F, .seed = 2},
                          watched};
  const Program program = compile(step(), device, {.batch_invariant = true});
  const Tensor tokens = generate(program, requests);
  const std::vector<double> all = tokens.to_vector<double>();
  const std::vector<double> own(all.end() - context, all.end());
  std::cout << "A request's tokens:";
  for (const double token : own) std::cout << ' ' << token;
  std::cout << '\n';
  if (all != generate(compile(step(), Device::cpu()), requests).to_vector<double>())
    throw std::runtime_error("the reference device gives other tokens");
  if (own != generate(program, {watched}).to_vector<double>())
    throw std::runtime_error("alone, it gets other tokens");
  std::cout << "  They are the same alone, in a batch, and on the reference device\n";
}

/// The chance of each token, for logits that descend.
std::vector<double> chances_with_loops(const std::vector<float>& logits, const Request& request) {
  std::vector<double> p(logits.size());
  const auto normalise = [&] {
    const double total = std::reduce(p.begin(), p.end());
    for (double& chance : p) chance /= total;
  };
  for (int i = 0; i < (request.top_k > 0 ? request.top_k : std::ssize(p)); ++i)
    p[i] = std::exp(logits[i] / request.temperature);
  normalise();
  for (double before = 0, best = p[0]; double& chance : p) {
    if (std::exchange(before, before + chance) >= request.top_p || chance < request.min_p * best) chance = 0;
  }
  normalise();
  return p;
}

/// Draws with many seeds. Each token's count must lie within 4.5 standard deviations of its mean.
void check_distribution(Device device) {
  constexpr int draws = 1000;
  const std::vector<float> logits{2, 1.8F, 1.5F, 1, 0.9F, 0, -0.5F, -1};
  Graph graph;
  const Shape shape{draws, logits.size()};
  const Value rows = broadcast_to(graph.constant(logits, {logits.size()}), shape);
  graph.output("token", sample(graph, rows, graph.full(i32, shape, 0), 5, Sampling(graph, draws)));
  const Program program = compile(graph, device);

  for (const Request& settings : Requests{{.temperature = 2}, {.top_k = 5, .top_p = 0.7F}, {.min_p = 0.2F}}) {
    Requests requests(draws, settings);
    for (int i = 0; i < draws; ++i) requests[i].seed = i;
    const std::vector<int> tokens = program(settings_of(requests, device))["token"].to_vector<int>();
    for (int token = 0; const double p : chances_with_loops(logits, settings)) {
      const auto count = static_cast<double>(std::ranges::count(tokens, token++));
      if (std::abs(count - draws * p) > 4.5 * std::sqrt(draws * p * (1 - p)))
        throw std::runtime_error("a token is drawn too often or too seldom");
    }
  }
  std::cout << "  The sampler's draws follow the right distribution\n";
}

void run_decode(Device device) {
  check_generation(device);
  check_distribution(device);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, run_decode); }
