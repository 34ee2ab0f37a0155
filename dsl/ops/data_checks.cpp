#include "dsl/ops/data_checks.hpp"

#include <algorithm>

#include "dsl/grad/custom.hpp"
#include "dsl/ops/membership.hpp"
#include "dsl/ops/scatters.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"
#include "support/text.hpp"

namespace kerf::dsl {
namespace {

/// One way in which an entry can be bad. The pattern quotes the check's numbers as {0} to {3}.
struct Case {
  Value is_bad;
  std::string_view pattern;
};

/// What is to be checked: a descriptor of this form, or with `dense` an index.
struct Subject {
  const Node* node;
  SegmentForm form;
  /// What its entries must stay within: the axis, the elements, or for ids the count. `to_end` if unknown.
  Dim limit;
  /// 0 in a run that uses none of its entries.
  Dim is_used = 1;
  bool operator==(const Subject&) const = default;
};

/// Skips the views that change no entry, to reach a tensor in the form in which the user knows it.
const Node* as_given(const Node* node, bool through_broadcasts) {
  const auto keeps_entries = [&] {
    return node->op == Op::assume || node->op == Op::reshape ||
           (through_broadcasts && node->op == Op::broadcast);
  };
  while (keeps_entries()) node = node->operands[0];
  return node;
}

/// Whether an op has marked these offsets or this index as valid for `size` elements.
bool is_marked_valid(const Node* node, const Dim& size, bool is_index) {
  for (; node->op == Op::assume || node->op == Op::reshape || node->op == Op::broadcast;
       node = node->operands[0]) {
    if (is_index && node->condition == Condition::descriptor) return false;
    if (node->condition == Condition::valid && (size == to_end || proves_at_most(node->dims[0], size)))
      return true;
  }
  return false;
}

/// Whether an index is valid by the way it was made.
bool is_within(const Node* index, const Dim& size) {
  while (index->is(OpClass::view)) index = index->operands[0];
  if (index->op == Op::top_k) return proves_at_most(index->operands[0]->shape[index->axis], size);
  if (index->op == Op::iota) return proves_at_most(index->shape[0], size);
  const std::optional<Dim> number = index->op == Op::size      ? std::optional(index->dims[0])
                                    : index->op == Op::literal ? std::optional<Dim>(index->value.integer())
                                                               : std::nullopt;
  return number && proves_at_most(-1, *number) && proves_less(*number, size);
}

std::optional<Subject> subject_of(const Node& user) {
  if (user.op == Op::gather || user.op == Op::scatter) {
    const Node* index = as_given(user.operands[1], true);
    const Dim& size = user.operands[0]->shape[user.axis];
    if (is_within(index, size) || is_marked_valid(user.operands[1], size, true)) return std::nullopt;
    return Subject{index, SegmentForm::dense, size, min(product(user.operands[1]->shape), 1)};
  }
  if (!is_counted(user.form)) return std::nullopt;
  const Node* descriptor = user.descriptor();
  while (descriptor->op == Op::assume) descriptor = descriptor->operands[0];
  if (user.form == SegmentForm::sorted_ids) return Subject{descriptor, user.form, user.dims[0]};
  const Node& elements = user.op == Op::reduce || user.op == Op::top_k ? *user.operands[0] : user;
  const Dim n = user.op == Op::assume ? Dim(to_end) : elements.shape[0];
  if (user.form == SegmentForm::offsets && is_marked_valid(user.descriptor(), n, false)) return std::nullopt;
  return Subject{descriptor, user.form, n};
}

class CheckBuilder {
 public:
  CheckBuilder(GraphRef graph, Checking checking) : graph_(std::move(graph)), checking_(checking) {}

  void add(const Subject& subject, const Node& user) {
    name_subject(subject.node, subject.form == SegmentForm::dense        ? "index"
                               : subject.form == SegmentForm::sorted_ids ? "sorted ids"
                                                                         : info(subject.form).name);
    const OriginScope scope(origin_of(user));
    const Value entries = value_of(graph_, subject.node);
    const Value limit = as_value(subject.limit);
    switch (subject.form) {
      case SegmentForm::dense: return check_index(convert(entries, i64), limit, subject.is_used);
      case SegmentForm::offsets: return check_offsets(convert(entries, i64), limit);
      case SegmentForm::lengths: return check_lengths(entries, limit);
      case SegmentForm::packed_info: return check_packed_info(conform(convert(entries, i64), 1, 2), limit);
      default: return check_sorted_ids(entries, limit);
    }
  }

  void add_promise(const Node& scatter) {
    const OriginScope scope(origin_of(scatter));
    name_subject(as_given(scatter.operands[1], true), "index");
    const int axis = scatter.axis;
    const Value index = convert(distinct_lines(value_of(graph_, scatter.operands[1]), axis), i64);
    const Value order = argsort(index, axis, {.index_type = i64});
    const Value entries = gather(index, order, axis);
    const Value places = gather(places_of(index), order, axis);
    const Value is_used = as_value(product(scatter.operands[1]->shape)) != 0;
    report({{is_used & (entries >= 0) & (entries == shift(entries, axis, 1, -1)),
             "entries {0} and {1} are both {2}, though it was promised to be unique"}},
           {shift(places, axis, 1), places, entries});
  }

  void add_limit(const Node& at_most) {
    // By `Limit`.
    static constexpr std::pair<const char*, const char*> texts[] = {
        {"too many rows", "the result has {1}, but its capacity is {2}"},
        {"bad parts", "they take {1} rows of segment {0}, which has {2}"},
        {"bad segments", "segment {0} ends at {1}, past the {2} elements"}};
    const OriginScope scope(origin_of(at_most));
    const Values sides = values_of(graph_, at_most.operands);
    subject_ = texts[at_most.index].first;
    report({{sides[0] > sides[1], texts[at_most.index].second}}, {places_of(sides[0]), sides[0], sides[1]});
  }

 private:
  /// A graph file of version 1 does not say which calls made its nodes.
  static OriginRef origin_of(const Node& user) {
    return user.origin ? user.origin : std::make_shared<const Origin>(Origin{describe(user), "", 0});
  }

  void name_subject(const Node* node, std::string_view kind) {
    const Node* given = as_given(node, false);
    subject_ =
        fmt::format("bad {}{}", kind,
                    given->op == Op::input ? " in input " + quote(graph_->inputs[given->index].name) : "");
  }

  static Value places_of(const Value& x) { return relabel(index_along({product(x.shape())}, 0), x.shape()); }

  /// Of the cases that hold for an entry, the first is reported.
  void report(const std::vector<Case>& cases, const Values& numbers) {
    Value message = literal({}, i32);
    std::string text = subject_;
    for (std::size_t i = cases.size(); i-- > 0;) message = where(cases[i].is_bad, i + 1, message);
    for (const Case& one : cases) text += fmt::format("\n{}", one.pattern);
    Values operands{message};
    for (const Value& number : numbers) operands.push_back(convert(number, i64));
    operands = broadcast_all(operands);
    const Node check{
        .op = Op::check, .dtype = i32, .shape = operands[0].shape(), .index = messages_, .text = text};
    graph_->checks.push_back(adopt(graph_, make(check, operands)));
    messages_ += static_cast<int>(cases.size());
  }

  void check_index(const Value& index, const Value& size, const Dim& is_used) {
    const Value is_outside = (index < -1) | (index >= size);
    report({{is_outside & (as_value(is_used) != 0), "entry {0} is {1}, outside an axis of size {2}"}},
           {places_of(index), index, size});
  }

  void check_offsets(const Value& offsets, const Value& n) {
    const Value before = shift(offsets, 0, 1);
    report({{offsets < 0, "entry {0} is {1}, which is negative"},
            {offsets > n, "entry {0} is {1}, outside 0..{3}"},
            {offsets < before, "entry {0} is {1}, less than the {2} before it"}},
           {places_of(offsets), offsets, before, n});
  }

  void check_lengths(const Value& lengths, const Value& n) {
    const Value own = convert(lengths, i64);
    // These are the offsets that kernels compute anyway.
    const Value ends = narrow(offsets_of(Segments::from_lengths(lengths)), 0, 1, own.size(0));
    const Value left = n - (ends - own);
    report({{own < 0, "entry {0} is {1}, which is negative"},
            {(own > left) & (left >= 0), "entry {0} is {1}, but only {2} of the {3} elements are left"}},
           {places_of(own), own, left, n});
  }

  void check_packed_info(const Value& rows, const Value& n) {
    Value starts = select(rows, 1, 0);
    Value lengths = select(rows, 1, 1);
    Value numbers = places_of(starts);
    const Value is_outside = (lengths < 0) | ((lengths > 0) & ((starts < 0) | (starts > n - lengths)));
    report({{is_outside, "row {0} is ({1}, {2}), outside the {3} elements"}}, {numbers, starts, lengths, n});
    Value is_taken = (lengths > 0) & !is_outside;
    if (checking_ == Checking::thorough) {
      numbers = argsort(starts, 0, {.index_type = i64});
      for (Value* column : {&starts, &lengths, &is_taken}) *column = gather(*column, numbers, 0);
    }
    const Value before = cummax(where(is_taken, places_of(starts), -1), 0, {.exclusive = true});
    const Value start_before = gather(starts, before, 0);
    const Value overlaps = is_taken & (before >= 0) & (starts < start_before + gather(lengths, before, 0)) &
                           (start_before < starts + lengths);
    report({{overlaps, "row {0} is ({1}, {2}), which overlaps row {3}"}},
           {numbers, starts, lengths, gather(numbers, before, 0)});
  }

  void check_sorted_ids(const Value& given, const Value& count) {
    const Value ids = convert(given, i64);
    const Value places = places_of(ids);
    const Value before = shift(ids, 0, 1, -1);
    // Whether a -1 is padding depends on all that follows it. So each kind of fault is a total over the ids,
    // and they are read once, with their end.
    const Value first_fall = amin(where((ids == -1) & (before >= 0), places, to_end), 0);
    const Value is_bad = (ids < -1) | (ids >= count) | ((ids >= 0) & (ids < before));
    const Value first_bad = amin(where(is_bad, places, to_end), 0);
    const Value place = minimum(first_bad, where(first_fall < end_of_ids(given), first_fall, to_end));
    const Value id = gather(ids, place, 0);
    const Value is_found = place != to_end;
    report({{is_found & ((id < -1) | (id >= count)), "entry {0} is {1}, but there are {3} segments"},
            {is_found, "entry {0} is {1}, less than the {2} before it"}},
           {place, id, gather(ids, place - 1, 0), count});
  }

  GraphRef graph_;
  Checking checking_;
  std::string subject_;
  int messages_ = 0;
};

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines(1);
  for (const char c : text) {
    if (c == '\n') {
      lines.emplace_back();
    } else {
      lines.back().push_back(c);
    }
  }
  return lines;
}

}  // namespace

Value end_of_ids(const Value& ids) {
  return maximum(amax(where(convert(ids, i64) >= 0, index_along(ids.shape(), 0) + 1, 0), 0), 0);
}

GraphRef with_data_checks(const GraphData& original, Checking checking) {
  const GraphRef graph = without_gradient_rules(original);
  std::unordered_multimap<const Node*, Subject> seen;
  Nodes users = graph->live_nodes();
  // A mark does not know the number of elements, so it counts only for a descriptor with no other user.
  std::ranges::stable_partition(users, [](const Node* node) { return node->op != Op::assume; });
  CheckBuilder builder(graph, checking);
  for (const Node* user : users) {
    const std::optional<Subject> subject = subject_of(*user);
    if (!subject) continue;
    const auto [first, last] = seen.equal_range(subject->node);
    const auto covers = [&](const auto& other) {
      return other.second == *subject || (subject->limit == to_end && other.second.form == subject->form);
    };
    if (std::any_of(first, last, covers)) continue;
    seen.emplace(subject->node, *subject);
    builder.add(*subject, *user);
  }
  for (const Node* user : users) {
    if (checking != Checking::usual && user->op == Op::scatter && user->unique) builder.add_promise(*user);
  }
  // These come last, since a bad descriptor passes limits too.
  for (const Node* user : users) {
    if (user->op == Op::at_most) builder.add_limit(*user);
  }
  return graph;
}

CheckMessages::CheckMessages(const GraphData& checked) {
  for (const Node* check : checked.checks) {
    const std::vector<std::string> lines = lines_of(check->text);
    const std::string subject =
        fmt::format("{}{}: {}", place_prefix(check->origin), check->origin->op, lines[0]);
    for (const std::string& pattern : std::span(lines).subspan(1)) messages_.push_back({subject, pattern});
  }
}

std::string CheckMessages::text(const Finding& finding) const {
  const auto& [subject, pattern] = messages_.at(finding.message);
  const auto [a, b, c, d] = finding.numbers;
  return subject + ": " + fmt::format(fmt::runtime(pattern), a, b, c, d);
}

}  // namespace kerf::dsl
