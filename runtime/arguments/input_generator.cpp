#include "runtime/arguments/input_generator.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>

#include "dsl/ir/scalar.hpp"
#include "dsl/symbolic/polynomial.hpp"
#include "runtime/arguments/sizes.hpp"

namespace kerf::runtime {
using namespace dsl;
namespace {

using Role = InputGenerator::Role;
using Use = InputGenerator::Use;

/// For segments whose number of elements, or whose own number, the graph does not say.
constexpr std::int64_t usual_length = 8;
/// After these, only 0 is left of any range.
constexpr int all_halvings = 63;

/// The standard distributions differ between libraries, and this does not.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : engine_(seed * 0x9e3779b97f4a7c15 + stream) {}
  std::int64_t up_to(std::int64_t limit) { return engine_() % (static_cast<std::uint64_t>(limit) + 1); }
  double around_zero() { return static_cast<double>(engine_() >> 11) * 0x1p-52 - 1; }
  double positive() { return 0.5 + 0.4 * around_zero(); }

 private:
  std::mt19937_64 engine_;
};

/// The bounds of `count` segments that cover `total` elements. They depend on no other input, so that
/// starts and lengths in separate inputs agree.
Sizes boundaries(std::size_t count, std::int64_t total, std::uint64_t seed) {
  Random random(seed, count);
  Sizes bounds(count + 1);
  for (std::size_t i = 1; i < count; ++i) bounds[i] = random.up_to(total);
  if (count > 0) bounds.back() = total;
  std::ranges::sort(bounds);
  return bounds;
}

Sizes structured_entries(Use use, std::size_t count, DType dtype, int halvings, std::uint64_t seed,
                         Random& random) {
  if (use.limit < 0) return Sizes(count, dtype == u8 ? 0 : -1);  // There is nothing to point to.
  const auto usual =
      static_cast<std::int64_t>(use.role == Role::runs ? count / usual_length : count * usual_length);
  const std::int64_t limit =
      std::min(use.limit == INT64_MAX ? usual : use.limit, highest(dtype).integer()) >> halvings;
  Sizes entries(count);
  if (use.role == Role::unique_index) {
    // One from each of `count` stretches of the axis, in any order. If the axis is too short, the rest are
    // -1.
    const std::int64_t stretch = std::max<std::int64_t>((limit + 1) / std::ssize(entries), 1);
    for (std::int64_t i = 0; i < std::ssize(entries); ++i) {
      entries[i] = i > limit ? -1 : i * stretch + random.up_to(stretch - 1);
      std::swap(entries[i], entries[random.up_to(i)]);
    }
    return entries;
  }
  if (use.role <= Role::sorted_ids) {
    for (std::int64_t& entry : entries) entry = random.up_to(limit);
    if (use.role != Role::index) std::ranges::sort(entries);
    return entries;
  }
  if (use.role == Role::offsets) return boundaries(count - 1, limit, seed);
  const bool is_packed = use.role == Role::packed_info;
  const Sizes bounds = boundaries(is_packed ? (count + 1) / 2 : count, limit, seed);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t segment = is_packed ? i / 2 : i;
    const bool is_start = is_packed ? i % 2 == 0 : use.role == Role::starts;
    entries[i] = is_start ? bounds[segment] : bounds[segment + 1] - bounds[segment];
  }
  return entries;
}

Scalar plain_entry(DType dtype, FloatRange floats, int halvings, Random& random) {
  if (is_float(dtype)) {
    if (halvings == 0 && floats == FloatRange::around_zero) return Scalar::of_real(random.around_zero());
    return Scalar::of_real(
        halvings == all_halvings ? 0 : std::ldexp(random.positive(), -std::max(halvings - 1, 0)));
  }
  if (dtype == boolean) return Scalar::of_integer(random.up_to(INT64_MAX >> std::max(62 - halvings, 0)) == 1);
  if (halvings > 0) return Scalar::of_integer(random.up_to(std::int64_t{255} >> halvings));
  return Scalar::of_integer(random.up_to(255) - (dtype == u8 ? 0 : 128));
}

/// What a value is a view or a conversion of.
const Node* entries_behind(const Node* node) {
  while (node->is(OpClass::view) || node->is(dsl::Function::convert) || node->is(dsl::Function::cast))
    node = node->operands[0];
  return node;
}

}  // namespace

InputGenerator::InputGenerator(const GraphData& graph, const Sizes& sizes, std::uint64_t seed,
                               FloatRange floats)
    : graph_(graph), sizes_(sizes), seed_(seed), floats_(floats), halvings_(graph.inputs.size()) {
  // Users come before their operands, so each node has heard all demands before it passes them on.
  const Nodes nodes = graph.live_nodes();
  for (const Node* node : std::views::reverse(nodes)) {
    note_demands_of(*node);
    if (const auto use = uses_.find(node); use != uses_.end()) pass_on(*node, use->second);
  }
}

void InputGenerator::demand(const Node* node, Use use) {
  if (!is_integer(node->dtype)) return;
  Use& all = uses_[node];
  all = {std::max(all.role, use.role), std::min(all.limit, use.limit)};
}

void InputGenerator::note_demands_of(const Node& user) {
  const auto size = [&](const Dim& dim) { return dsl::evaluate(dim, sizes_); };
  if (user.op == Op::gather || user.op == Op::scatter)
    demand(user.operands[1],
           {user.unique ? Role::unique_index : Role::index, size(user.operands[0]->shape[user.axis]) - 1});
  if (user.op == Op::search) ascending_.insert(entries_behind(user.operands[0]));
  if (user.op == Op::cutoff) nonnegative_.insert(entries_behind(user.operands[1]));
  if (user.op == Op::lower_bound) demand(user.operands[0], {Role::sorted_ids, size(user.shape[0]) - 2});

  if (user.op == Op::at_most && user.index == static_cast<int>(Limit::elements)) {
    const Node* elements = reachable_from(user.operands[1])[0];
    if (elements->op == Op::size) demand(user.operands[0], {Role::index, size(elements->dims[0])});
  }
  const SegmentForm form = user.form;
  if (form == SegmentForm::dense) return;
  // A mark does not know the number of elements.
  const bool is_mark = user.op == Op::assume;
  const std::int64_t elements =
      is_mark ? INT64_MAX : size((user.op == Op::reduce ? *user.operands[0] : user).shape[0]);
  switch (form) {
    case SegmentForm::offsets: return demand(user.descriptor(), {Role::offsets, elements});
    case SegmentForm::lengths: return demand(user.descriptor(), {Role::lengths, elements});
    case SegmentForm::packed_info: return demand(user.descriptor(), {Role::packed_info, elements});
    case SegmentForm::sorted_ids:
      return demand(user.descriptor(), {Role::sorted_ids, size(user.dims[0]) - 1});
    default: return demand(user.descriptor(), {Role::runs});
  }
}

void InputGenerator::pass_on(const Node& node, Use use) {
  // What an op has made valid asks nothing of what it was made from.
  if (node.condition == Condition::valid) return;
  if (node.op == Op::cat && use.role == Role::packed_info && node.axis == 1 && node.operands.size() == 2) {
    demand(node.operands[0], {Role::starts, use.limit});
    demand(node.operands[1], {Role::lengths, use.limit});
  } else if (node.op == Op::scan && node.collective.kind == MonoidKind::sum) {
    demand(node.operands[0], {Role::lengths, use.limit});
  } else if (node.op == Op::gather || (node.op == Op::part && node.operands[0]->op == Op::scan)) {
    demand(node.operands[0], use);
  } else if (node.op == Op::pointwise || node.op == Op::cat || node.is(OpClass::view)) {
    for (const Node* operand : node.operands) demand(operand, use);
  }
}

Tensor InputGenerator::generate(std::size_t input) const {
  const Node* node = graph_.inputs[input].node;
  const Sizes shape = evaluate(node->shape, sizes_);
  Tensor tensor = Tensor::empty(node->dtype, shape, Device::cpu());
  const std::size_t count = tensor.size();
  const int halvings = halvings_[input];
  Random random(seed_, input);
  if (const auto use = uses_.find(node); use != uses_.end() && count > 0)
    return Tensor::from(structured_entries(use->second, count, node->dtype, halvings, seed_, random),
                        node->dtype, shape, Device::cpu());
  auto* const data = static_cast<std::byte*>(tensor.data());
  const DType type = node->dtype;
  const bool is_signed = !nonnegative_.contains(node);
  for (std::size_t i = 0; i < count; ++i) {
    // Once halved, no range has negative numbers.
    store(data + i * size_of(type), type,
          plain_entry(type, floats_, is_signed ? halvings : std::max(halvings, 1), random));
  }
  if (!ascending_.contains(node)) return tensor;
  // This sorts every row and segment, whichever way they run.
  std::vector<double> keys = tensor.to_vector<double>();
  std::ranges::sort(keys);
  return Tensor::from(keys, type, shape, Device::cpu());
}

Arg InputGenerator::scalar(std::size_t index) const {
  const auto& [name, node] = graph_.scalars[index];
  Random random(seed_, graph_.inputs.size() + index);
  return is_float(node->dtype) ? Arg(name, 0.5 + random.positive()) : Arg(name, 1);
}

bool InputGenerator::narrow(std::size_t input) {
  int& halvings = halvings_[input];
  if (halvings == all_halvings) return false;
  halvings = std::min(halvings + 1 + halvings / 4, all_halvings);
  return true;
}

}  // namespace kerf::runtime
