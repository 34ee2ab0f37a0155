#include "runtime/testing/trial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/access.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/backends/backend.hpp"
#include "runtime/backends/reference/array.hpp"
#include "runtime/testing/valid_inputs.hpp"
#include "support/text.hpp"

namespace kerf::runtime {

Tensor copy_to(Device device, const View& view) {
  const ViewLayout& layout = Access::layout(view);
  const Tensor dense = Tensor::empty(view.dtype(), layout.shape, Device::cpu());
  if (layout.is_empty) return dense.to(device);
  Array source = Array::of(view);
  std::vector<std::byte> downloaded;
  if (const int ordinal = layout.ordinal.value_or(Backend::host); ordinal != Backend::host) {
    downloaded.resize(layout.last_byte - layout.first_byte + 1);
    Access::backend(Device::cuda(ordinal))
        .download(downloaded.data(), source.data + layout.first_byte, downloaded.size());
    source.data = downloaded.data() - layout.first_byte;
  }
  copy_elements(source, Array::of(dense));
  return dense.to(device);
}

Args Trial::arguments(const dsl::GraphData& graph, Device device) const {
  Args args = numbers;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    args.emplace_back(graph.inputs[i].name, copy_to(device, inputs[i]));
  return args;
}

Trials::Trials(const dsl::GraphData& graph, const Args& given, std::uint64_t seed)
    : graph_(graph), seed_(seed), views_(graph.inputs.size()) {
  const std::vector<std::string>& size_names = graph.declarations.size_names;
  Sizes sizes(size_names.size(), SizeSolver::unknown);
  for (const Arg& arg : given) {
    const auto& number = Access::number(arg);
    const auto list = graph.declarations.lists.find(arg.name());
    const bool is_list = list != graph.declarations.lists.end();
    const std::size_t slot = std::ranges::find(size_names, arg.name()) - size_names.begin();
    const std::size_t input =
        std::ranges::find(graph.inputs, is_list ? arg.name() + "_0" : arg.name(), &dsl::NamedNode::name) -
        graph.inputs.begin();
    if (slot < sizes.size() && number && !is_float(number->dtype) && number->integer >= 0 &&
        sizes[slot] == SizeSolver::unknown) {
      sizes[slot] = number->integer;
    } else if (input < views_.size() && !views_[input] &&
               Access::views(arg).size() == (is_list ? list->second : 1)) {
      take_tensors(arg, input);
    } else {
      others_.push_back(arg);
    }
  }
  std::vector<const View*> shapes;
  shapes.reserve(views_.size());
  for (const std::optional<View>& view : views_) shapes.push_back(view ? &*view : nullptr);
  sizes_.emplace(graph, std::move(sizes), shapes);
}

void Trials::take_tensors(const Arg& arg, std::size_t input) {
  for (const View& view : Access::views(arg)) {
    const auto& [name, node] = graph_.inputs[input];
    if (view.dtype() != node->dtype || std::ssize(Access::shape(view)) != node->rank()) {
      throw ArgumentError(fmt::format("input {} is {} {}, but the graph says {} {}", quote(name),
                                      to_string(view.dtype()), shape_text(view.shape()),
                                      to_string(node->dtype), to_string(node->shape)));
    }
    views_[input++] = view;
  }
}

Trial Trials::draw(const Sizes& sizes, FloatRange floats) const {
  Trial trial{.inputs = {}, .numbers = others_, .subject = {}};
  InputGenerator generator(graph_, sizes, seed_, floats);
  for (std::size_t i = 0; i < graph_.scalars.size(); ++i) {
    if (std::ranges::count(others_, graph_.scalars[i].name, &Arg::name) == 0)
      trial.numbers.push_back(generator.scalar(i));
  }
  std::vector<std::string> named;
  for (std::size_t slot = 0; slot < sizes.size(); ++slot) {
    trial.numbers.emplace_back(graph_.declarations.size_names[slot], sizes[slot]);
    named.push_back(fmt::format("{} = {}", trial.numbers.back().name(), sizes[slot]));
  }
  if (!named.empty()) trial.subject = fmt::format("with {}: ", join(named, ", "));
  std::vector<bool> is_drawn;
  for (std::size_t i = 0; const std::optional<View>& view : views_) {
    is_drawn.push_back(!view || !view->data());
    if (view && view->shape() != evaluate(graph_.inputs[i].node->shape, sizes)) {
      throw ArgumentError(fmt::format("{}input {} has shape {}, but the graph says {}", trial.subject,
                                      quote(graph_.inputs[i].name), shape_text(view->shape()),
                                      to_string(graph_.inputs[i].node->shape)));
    }
    trial.inputs.push_back(is_drawn.back() ? generator.generate(i) : copy_to(Device::cpu(), *view));
    ++i;
  }
  redraw_until_valid(graph_, generator, trial.numbers, is_drawn, trial.inputs);
  return trial;
}

}  // namespace kerf::runtime
