// Sequences of tensors. Their lengths and the positions in them are known at import, so none is left in the
// graph.
#include "importer/shapes.hpp"
#include "importer/site.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// From operand `i`, or else the last. `places` is how many there are, which for an insertion is one more
/// than the length.
std::int64_t position_in(const Site& site, std::size_t i, std::int64_t places) {
  const std::int64_t length = std::ssize(site.sequence(0));
  const std::int64_t given = site.has(i) ? fixed_size(site.single("position", i), "position") : places - 1;
  if (given < -length || given >= places) fail("a sequence of {} tensors has no position {}", length, given);
  return given < 0 ? given + length : given;
}

Values constructed(const Site& site) { return site.all(); }
Value length_of(const Site& site) { return as_value(site.sequence(0).size()); }

Value element_at(const Site& site) {
  const Values& items = site.sequence(0);
  return items[position_in(site, 1, std::ssize(items))];
}

Values inserted(const Site& site) {
  Values items = site.sequence(0);
  if (!items.empty() && items[0].dtype() != site[1].dtype())
    fail("the tensor is {}, but those of the sequence are {}", to_string(site[1].dtype()),
         to_string(items[0].dtype()));
  items.insert(items.begin() + position_in(site, 2, std::ssize(items) + 1), site[1]);
  return items;
}

Values erased(const Site& site) {
  Values items = site.sequence(0);
  items.erase(items.begin() + position_in(site, 1, std::ssize(items)));
  return items;
}

Value concatenated_sequence(const Site& site) {
  const Values& items = site.sequence(0);
  if (items.empty()) fail("the sequence is empty");
  const bool stacks = site.flag("new_axis");
  const int axis = to_axis(site.integer("axis"), items[0].rank() + (stacks ? 1 : 0));
  return stacks ? stack(items, axis) : cat(items, axis);
}

Values split_into_sequence(const Site& site) {
  const Value& x = site[0];
  const int axis = site.axis(0);
  if (site.has(1) && site[1].rank() > 0) return checked_split(x, site.list("split", 1), axis);
  // Parts of one size, but for a shorter last one.
  const Dim size = site.has(1) ? plausible(site.single("split", 1)) : 1;
  if (size.constant().value_or(1) < 1) fail("its split is {}, but must be positive", to_string(size));
  const std::int64_t count = site.assumptions().settle(ceil_div(x.size(axis), size), "number of parts");
  if (count > max_nodes) fail("it has {} parts, and the limit is {}", count, max_nodes);
  Shape sizes(count, size);
  if (count > 0) sizes.back() = x.size(axis) - (count - 1) * size;
  Values parts = checked_split(x, sizes, axis);
  if (site.has(1) || site.flag("keepdims", true)) return parts;
  for (Value& part : parts) part = squeeze(part, axis);
  return parts;
}

}  // namespace

Operators sequence_operators() {
  using namespace slots;
  constexpr Slot either{Types::tensor_or_sequence};
  constexpr Slot either_repeated{Types::tensor_or_sequence, Need::values, Presence::repeated};
  const auto giving_sequence = [](Operator form) {
    form.gives_sequence = true;
    return form;
  };
  return {
      {"Identity", 1, {either}, {}, nullptr},
      {"If", 1, {known(truth), either_repeated}, {}, nullptr, max_entries},
      {"ConcatFromSequence", 11, {sequence}, {"axis", "new_axis"}, one<concatenated_sequence>},
      {"SequenceAt", 11, {sequence, sizes}, {}, one<element_at>},
      {"SequenceLength", 11, {{Types::sequence, Need::shape}}, {}, one<length_of>},
      giving_sequence({"SequenceConstruct", 11, {any, more}, {}, constructed}),
      giving_sequence({"SequenceEmpty", 11, {}, {"dtype"}, constructed}),
      giving_sequence({"SequenceErase", 11, {sequence, maybe(sizes)}, {}, erased}),
      giving_sequence({"SequenceInsert", 11, {sequence, any, maybe(sizes)}, {}, inserted}),
      giving_sequence(
          {"SplitToSequence", 11, {any, maybe(sizes)}, {"axis", "keepdims"}, split_into_sequence}),
  };
}

}  // namespace kerf::importer
