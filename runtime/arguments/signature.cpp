#include "runtime/arguments/signature.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/access.hpp"
#include "runtime/arguments/strides.hpp"
#include "runtime/backends/backend.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
using namespace dsl;
namespace {

template <class... Parts>
[[noreturn]] void refuse(fmt::format_string<Parts...> format, Parts&&... parts) {
  throw ArgumentError(fmt::format(format, std::forward<Parts>(parts)...));
}

bool is_empty(const View& view) { return Access::layout(view).is_empty; }

void check_writable(const View& view, std::string_view role, const std::string& name) {
  if (!Access::is_writable(view)) refuse("{} {} is a view of const memory", role, quote(name));
  if (!is_empty(view) && overlaps_itself(view)) {
    refuse("{} {} overlaps itself, with shape {} and strides {}", role, quote(name),
           shape_text(Access::shape(view)), shape_text(Access::strides(view)));
  }
}

void check_type(const View* view, std::string_view role, const NamedNode& port) {
  if (!view) refuse("{} {} is missing", role, quote(port.name));
  if (view->dtype() != port.node->dtype) {
    refuse("{} {} is {}, but the graph says {}", role, quote(port.name), to_string(view->dtype()),
           to_string(port.node->dtype));
  }
  if (Access::shape(*view).size() != port.node->shape.size()) {
    refuse("{} {} has shape {}, but the graph says {}", role, quote(port.name),
           shape_text(Access::shape(*view)), to_string(port.node->shape));
  }
}

}  // namespace

Signature::Signature(const GraphData& graph, std::vector<codegen::Request> requests, Device device)
    : graph_(graph), solver_(graph, std::move(requests)), host_numbers_(graph), device_(device) {
  const auto add = [&](Role role, const std::vector<NamedNode>& ports) {
    for (std::size_t i = 0; i < ports.size(); ++i) entries_.emplace(ports[i].name, Entry{role, i});
  };
  add(Role::input, graph.inputs);
  add(Role::output, graph.outputs);
  add(Role::scalar, graph.scalars);
  for (std::size_t slot = 0; const std::string& name : graph.declarations.size_names)
    entries_.emplace(name, Entry{Role::size, slot++});
  for (const auto& [name, length] : graph.declarations.lists) {
    Entry list = length > 0 ? entries_.at(name + "_0") : Entry{Role::output, 0};
    list.list_length = length;
    entries_.emplace(name, list);
  }
}

const Signature::Entry& Signature::find(std::string_view name, std::string_view kind) const {
  if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
  std::vector<std::string> names(graph_.taken_names.begin(), graph_.taken_names.end());
  std::ranges::sort(names);
  refuse("the graph has no {} called {}{}", kind, quote(name), suggestion(name, names));
}

bool Signature::is_number(std::string_view name) const {
  const auto found = entries_.find(name);
  return found != entries_.end() && found->second.role >= Role::scalar;
}

std::size_t Signature::output_index(std::string_view name) const {
  const Entry& entry = find(name, "output");
  if (entry.role != Role::output) refuse("{} is not an output", quote(name));
  if (entry.list_length)
    refuse("{} is a list of outputs; take it as a list, or one of them by number", quote(name));
  return entry.index;
}

std::pair<std::size_t, std::size_t> Signature::output_list(std::string_view name) const {
  const Entry& entry = find(name, "output");
  if (entry.role != Role::output || !entry.list_length) refuse("{} is not a list of outputs", quote(name));
  return {entry.index, *entry.list_length};
}

void Signature::take_number(const Arg& arg, const Entry& entry, Resolved& run,
                            std::vector<bool>& has_scalar) const {
  const std::string& name = Access::name(arg);
  const auto& number = Access::number(arg);
  if (!number) refuse("{} is a number, but was given a tensor", quote(name));
  const DType type = entry.role == Role::size ? i64 : graph_.scalars[entry.index].node->dtype;
  if (!is_float(type) && number->is_too_large)
    refuse("{} was given {:.0f}, which does not fit {}", quote(name), number->real, to_string(type));
  if (!is_float(type) && is_float(number->dtype))
    refuse("{} is {}, but was given the float {}", quote(name), to_string(type), number->real);
  const std::int64_t least = entry.role == Role::size ? 0 : lowest(type).integer();
  if (!is_float(type) && (number->integer < least || number->integer > highest(type).integer())) {
    refuse("{} was given {}, outside its range of {}..{}", quote(name), number->integer, least,
           highest(type).integer());
  }
  if (entry.role == Role::size ? run.sizes[entry.index] != SizeSolver::unknown : has_scalar[entry.index])
    refuse("{} is given twice", quote(name));
  if (entry.role == Role::size) {
    run.sizes[entry.index] = number->integer;
  } else {
    run.scalars[entry.index] = convert(Scalar::of(*number), number->dtype, compute_type(type));
    has_scalar[entry.index] = true;
  }
}

void Signature::take_tensors(const Arg& arg, const Entry& entry, Resolved& run) const {
  const std::string& name = Access::name(arg);
  const std::span<const View> views = Access::views(arg);
  if (Access::number(arg)) refuse("{} is a tensor, but was given a number", quote(name));
  if (!entry.list_length && Access::is_list(arg))
    refuse("{} is one tensor, but was given a list", quote(name));
  if (entry.list_length && (!Access::is_list(arg) || views.size() != *entry.list_length)) {
    refuse("{} is a list of {}, but was given {}", quote(name), *entry.list_length,
           Access::is_list(arg) ? counted(views.size(), "tensor") : "no list");
  }
  const bool is_input = entry.role == Role::input;
  for (std::size_t i = entry.index; const View& view : views) {
    if (std::exchange((is_input ? run.inputs : run.outputs)[i], &view))
      refuse("{} is given twice", quote((is_input ? graph_.inputs : graph_.outputs)[i].name));
    ++i;
  }
}

Resolved Signature::resolve(const Args& args, std::vector<bool>& has_scalar) const {
  Resolved run{Sizes(graph_.declarations.size_names.size(), SizeSolver::unknown),
               std::vector<Scalar>(graph_.scalars.size()), std::vector<const View*>(graph_.inputs.size()),
               std::vector<const View*>(graph_.outputs.size())};
  has_scalar.resize(graph_.scalars.size());
  for (const Arg& arg : args) {
    const Entry& entry = find(Access::name(arg), "input, output, scalar or size");
    if (entry.role >= Role::scalar) {
      take_number(arg, entry, run, has_scalar);
    } else {
      take_tensors(arg, entry, run);
    }
  }
  for (std::size_t i = 0; i < run.inputs.size(); ++i) check_type(run.inputs[i], "input", graph_.inputs[i]);
  run.profile = solver_.solve(run.inputs, run.sizes);
  return run;
}

Resolved Signature::resolve_sizes(const Args& args) const {
  std::vector<bool> has_scalar;
  return resolve(args, has_scalar);
}

Resolved Signature::resolve_inputs(const Args& args) const {
  std::vector<bool> has_scalar;
  Resolved run = resolve(args, has_scalar);
  for (std::size_t i = 0; i < has_scalar.size(); ++i) {
    if (!has_scalar[i]) refuse("scalar {} is missing", quote(graph_.scalars[i].name));
  }
  host_numbers_.check(run.sizes, run.scalars);
  for (std::size_t i = 0; i < run.inputs.size(); ++i)
    check_memory(*run.inputs[i], "input", graph_.inputs[i].name);
  return run;
}

void Signature::check_memory(const View& view, std::string_view role, const std::string& name) const {
  if (is_empty(view)) return;
  if (!view.data()) refuse("{} {} has a null address, but is not empty", role, quote(name));
  if (reinterpret_cast<std::uintptr_t>(view.data()) % size_of(view.dtype()) != 0) {
    refuse("{} {} has an address that is not aligned to its {}-byte elements", role, quote(name),
           size_of(view.dtype()));
  }
  const auto& ordinal = Access::layout(view).ordinal;
  if (ordinal && *ordinal != Access::backend(device_).ordinal()) {
    refuse("{} {} is on {}, but the program is on {}", role, quote(name),
           *ordinal == Backend::host ? "cpu" : fmt::format("cuda:{}", *ordinal), device_.name());
  }
}

void Signature::check_outputs(const Resolved& run, std::span<std::byte> workspace) const {
  for (std::size_t i = 0; i < run.outputs.size(); ++i) {
    const auto& [name, node] = graph_.outputs[i];
    check_type(run.outputs[i], "output", graph_.outputs[i]);
    const View& view = *run.outputs[i];
    const auto matches = [&](std::int64_t given, const Dim& size) {
      return given == dsl::evaluate(size, run.sizes);
    };
    if (!std::ranges::equal(Access::shape(view), node->shape, matches)) {
      refuse("output {} has shape {}, but these inputs give {}", quote(name), shape_text(Access::shape(view)),
             shape_text(evaluate(node->shape, run.sizes)));
    }
    check_memory(view, "output", name);
    check_writable(view, "output", name);
  }
  for (const Update& update : graph_.updates)
    check_writable(*run.inputs[update.input], "updated input", graph_.inputs[update.input].name);
  check_overlaps(run, workspace);
}

void Signature::check_overlaps(const Resolved& run, std::span<std::byte> workspace) const {
  struct Span {
    ByteRange bytes;
    /// Null for the workspace.
    const View* view;
    /// Counts the inputs, then the outputs, then the workspace.
    std::size_t number;
  };
  const std::size_t inputs = run.inputs.size();
  const std::size_t tensors = inputs + run.outputs.size();
  std::vector<Span> spans;
  spans.reserve(tensors + 1);
  for (std::size_t i = 0; i < tensors; ++i) {
    const View* view = i < inputs ? run.inputs[i] : run.outputs[i - inputs];
    if (!is_empty(*view)) spans.push_back({byte_range(*view), view, i});
  }
  const auto start = reinterpret_cast<std::intptr_t>(workspace.data());
  if (!workspace.empty()) spans.push_back({{start, start + std::ssize(workspace) - 1}, nullptr, tensors});
  const auto view = [&](const Span& span) {
    return span.view ? *span.view : View(workspace.data(), u8, {std::ssize(workspace)});
  };
  const auto name = [&](std::size_t i) {
    return i < inputs    ? (graph_.is_updated(i) ? "updated input " : "input ") + quote(graph_.inputs[i].name)
           : i < tensors ? "output " + quote(graph_.outputs[i - inputs].name)
                         : "the workspace";
  };
  std::ranges::sort(spans, {}, [](const Span& span) { return span.bytes.first; });
  for (auto a = spans.begin(); a != spans.end(); ++a) {
    for (auto b = a + 1; b != spans.end() && b->bytes.first <= a->bytes.last; ++b) {
      const auto [first, second] = std::minmax(a->number, b->number);
      const bool is_written = second >= inputs || graph_.is_updated(first) || graph_.is_updated(second);
      if (is_written && overlap(view(*a), view(*b))) refuse("{} overlaps {}", name(second), name(first));
    }
  }
}

}  // namespace kerf::runtime
