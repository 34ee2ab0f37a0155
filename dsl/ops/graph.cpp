#include "kerf/graph.hpp"

#include <algorithm>

#include "dsl/ops/build.hpp"
#include "dsl/ops/scatters.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"
#include "support/text.hpp"

namespace kerf {
using namespace dsl;
namespace {

void check_name_is_free(const GraphData& graph, std::string_view name) {
  if (name.empty()) fail("the name is empty");
  if (graph.taken_names.contains(std::string(name))) fail("the name {} is already in use", quote(name));
}

std::string list_item(std::string_view list, std::size_t index) { return fmt::format("{}_{}", list, index); }

/// Checks every name first, so that a refused list leaves no items behind.
void check_list_is_free(const GraphData& graph, std::string_view name, std::size_t count) {
  check_name_is_free(graph, name);
  for (std::size_t i = 0; i < count; ++i) check_name_is_free(graph, list_item(name, i));
}

void declare_list(GraphData& graph, std::string_view name, std::size_t count) {
  graph.taken_names.emplace(name);
  graph.declarations.lists.emplace(name, count);
}

void declare(GraphData& graph, std::vector<NamedNode>& ports, std::string_view name, const Node* node) {
  graph.taken_names.emplace(name);
  ports.push_back({std::string(name), node});
}

Value owned(const GraphRef& graph, const Value& x) { return value_of(graph, adopt(graph, x)); }

}  // namespace

Graph::Graph() : data_(std::make_shared<GraphData>(Merging::within_calls)) {}

Dim Graph::dim(std::string_view name, Where where) {
  const Call call("dim", where);
  auto& names = data_->declarations.size_names;
  const auto slot = std::ranges::find(names, name) - names.begin();
  if (slot == std::ssize(names)) {
    check_name_is_free(*data_, name);
    data_->taken_names.emplace(name);
    names.emplace_back(name);
  }
  return size_symbol(static_cast<int>(slot), std::string(name));
}

Value Graph::input(std::string_view name, DType type, const Shape& shape, Where where) {
  const Call call("input", where);
  check_name_is_free(*data_, name);
  const Value x =
      make({.op = Op::input, .dtype = type, .shape = shape, .index = static_cast<int>(data_->inputs.size())});
  require_valid_shape(x);  // The shape of a real tensor needs no check at run time.
  const Node* node = adopt(data_, x);
  declare(*data_, data_->inputs, name, node);
  return value_of(data_, node);
}

Values Graph::input_list(std::string_view name, std::size_t count, DType type, const Shape& shape,
                         Where where) {
  const Call call("input_list", where);
  check_list_is_free(*data_, name, count);
  Values items;
  for (std::size_t i = 0; i < count; ++i) items.push_back(input(list_item(name, i), type, shape));
  declare_list(*data_, name, count);
  return items;
}

Value Graph::scalar(std::string_view name, DType type, Where where) {
  const Call call("scalar", where);
  check_name_is_free(*data_, name);
  if (is_fp8(type)) fail("{} is only for tensors; make it an f32 scalar and cast that", to_string(type));
  const Node* node =
      data_->intern({.op = Op::scalar, .dtype = type, .index = static_cast<int>(data_->scalars.size())});
  declare(*data_, data_->scalars, name, node);
  return ValueAccess::value(data_, node, Tier::scalar);
}

Value Graph::constant(const void* data, std::size_t count, DType type, const Shape& shape, Where where) {
  const Call call("constant", where);
  if (!std::ranges::all_of(shape, [](const Dim& size) { return size.constant().value_or(-1) >= 0; })) {
    fail("the shape {} must be made of nonnegative constants", to_string(shape));
  }
  if (product(shape) != count)
    fail("{} do not fill the shape {}", counted(count, "element"), to_string(shape));
  auto& constants = data_->declarations.constants;
  Value x = owned(
      data_,
      make({.op = Op::constant, .dtype = type, .shape = shape, .index = static_cast<int>(constants.size())}));
  const auto* bytes = static_cast<const std::byte*>(data);
  constants.push_back(std::make_shared<const Bytes>(bytes, bytes + count * size_of(type)));
  return x;
}

Value Graph::iota(const Dim& count, DType type, Where where) {
  const Call call("iota", where);
  Value indices = require_valid_shape(index_along({count}, 0));
  if (is_integer(type) && type != i64) {
    indices =
        require_nonnegative(indices, info(type).highest + 1 - count,
                            fmt::format("the numbers below {} to fit {}", to_string(count), to_string(type)));
  }
  return owned(data_, cast(indices, type));
}

Value Graph::full(DType type, const Shape& shape, const Value& fill, Where where) {
  const Call call("full", where);
  return call.result(
      owned(data_, broadcast_to(cast(is_float(type) ? fill : convert(fill, type), type), shape)));
}

void Graph::output(std::string_view name, const Value& x, Where where) {
  const Call call("output", where);
  check_name_is_free(*data_, name);
  declare(*data_, data_->outputs, name, adopt(data_, x));
}

void Graph::update(const Value& input, const Value& next, Where where) {
  const Call call("update", where);
  const Node& old = *adopt(data_, input);
  if (old.op != Op::input) fail("only an input can be updated, and this is the result of {}", describe(old));
  const std::string name = quote(data_->inputs[old.index].name);
  if (data_->is_updated(old.index)) fail("input {} is already updated; combine the two values", name);
  if (next.dtype() != old.dtype) {
    fail("input {} is {}, but its next value is {}; cast that", name, to_string(old.dtype),
         to_string(next.dtype()));
  }
  if (!std::ranges::equal(next.shape(), old.shape, may_equal)) {
    fail("input {} has shape {}, but its next value has {}", name, to_string(old.shape),
         to_string(next.shape()));
  }
  Value stored = with_stored_links(owned(data_, next), old);
  for (int axis = 0; axis < old.rank(); ++axis) stored = conform(stored, axis, old.shape[axis]);
  data_->updates.push_back({old.index, &node_of(stored)});
}

void Graph::output_list(std::string_view name, const Values& items, Where where) {
  const Call call("output_list", where);
  check_list_is_free(*data_, name, items.size());
  for (const Value& item : items) adopt(data_, item);
  for (std::size_t i = 0; i < items.size(); ++i) output(list_item(name, i), items[i]);
  declare_list(*data_, name, items.size());
}

}  // namespace kerf
