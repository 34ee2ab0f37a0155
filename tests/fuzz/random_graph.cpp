#include "fuzz/random_graph.hpp"

#include <algorithm>

#include "dsl/symbolic/bounds.hpp"
#include "runtime/sizes.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t max_elements = 40000;
/// The square of a bound, or its product with `max_elements`, is still exact in f32.
constexpr double max_bound = 200;

}  // namespace

RandomGraph::RandomGraph(std::uint64_t seed) : random_(seed), takes_gradients_(chance(20)) {
  options.schedule = {.tiles_only = chance(30), .small_tiles = chance(60)};
  Profile profile;
  for (const char* name : {"N", "M"}) {
    named_.push_back(graph.dim(name));
    most_.push_back(one_of<int>({3, 9, 40, 700}));
    if (chance(70)) profile.push_back({name, 0, most_.back(), most_.back()});
  }
  options.profiles = {profile};
  while (values_.empty()) {
    Shape shape;
    for (int rank = between(1, 3); rank > 0; --rank) shape.push_back(any_size());
    if (largest(dsl::product(shape)) <= max_elements) values_.push_back(new_input(any_dtype(), shape));
  }
  for (int ops = between(1, 14); ops > 0; --ops) grow();
  add_outputs();
}

DType RandomGraph::any_dtype() {
  return takes_gradients_ ? f64 : chance(40) ? f32 : static_cast<DType>(between(0, 9));
}

Dim RandomGraph::any_size() {
  if (chance(30)) return one_of(named_) * one_of<int>({1, 1, 1, 4}) + one_of<int>({0, 0, 0, 1});
  return chance(2) ? 0 : one_of<int>({1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 33, 64, 128, 260, 1000, 4500});
}

std::int64_t RandomGraph::largest(const Dim& size) const {
  const auto bounded = [&](const dsl::Atom& atom) {
    return dsl::size_symbol(atom.slot, atom.name, {0, most_[atom.slot]});
  };
  return dsl::range_of(dsl::substitute(size, bounded)).high;
}

Value RandomGraph::add_input(DType type, const Shape& shape, Draw draw) {
  const std::string name = "x" + std::to_string(inputs_.size());
  Value input = graph.input(name, type, shape);
  inputs_.emplace_back(name, shape, std::move(draw));
  log += "  " + name + ": " + std::string(to_string(type)) + " " + to_string(shape) + "\n";
  return input;
}

Bounded RandomGraph::new_input(DType type, const Shape& shape, int low, int high) {
  if (type <= u8) low = 0;
  const Value input = add_input(type, shape, [=, this](const Sizes& sizes) {
    return whole_numbers(type, sizes, random_(), low, high);
  });
  if (is_float(type)) variables_.push_back(input);
  return {input, static_cast<double>(std::max(-low, high))};
}

Bounded RandomGraph::partner(const Shape& shape) {
  std::vector<Bounded> fitting;
  for (const Bounded& other : values_) {
    const Shape own = other.value.shape();
    const auto fits = [](const Dim& a, const Dim& b) { return a == b || a == 1; };
    if (own.size() <= shape.size() && std::equal(own.rbegin(), own.rend(), shape.rbegin(), fits))
      fitting.push_back(other);
  }
  if (!fitting.empty() && chance(70)) return one_of(fitting);
  Shape own = shape;
  for (Dim& size : own) size = chance(25) ? 1 : size;
  return new_input(any_dtype(), own);
}

Integers RandomGraph::ascending(std::int64_t count, std::int64_t low, std::int64_t high) {
  Integers points(count);
  for (std::int64_t& point : points)
    point = std::clamp<std::int64_t>(
        between(static_cast<int>(low - high / 8), static_cast<int>(high + high / 8)), low, high);
  std::ranges::sort(points);
  return points;
}

Value RandomGraph::descriptor(const Shape& shape, const Dim& n,
                              const std::function<Integers(std::int64_t, std::int64_t)>& entries) {
  const DType type = chance(50) ? i32 : i64;
  return add_input(type, shape, [=, this](const Sizes& sizes) {
    return HostTensor(type, sizes, entries(dsl::evaluate(n, current_), sizes[0]));
  });
}

Segments RandomGraph::make_segments(const Dim& n, int form) {
  const Dim count = chance(40) ? one_of(named_) : one_of<int>({1, 2, 7, 90});
  const auto offsets = [this](std::int64_t size, std::int64_t entries) {
    return ascending(entries, 0, size);
  };
  const auto lengths = [this](std::int64_t size, std::int64_t entries) {
    Integers ends = ascending(entries, 0, size);
    std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
    return ends;
  };
  const auto packed = [this](std::int64_t size, std::int64_t rows) {
    const Integers points = ascending(rows + 1, 0, size);
    std::vector<std::pair<std::int64_t, std::int64_t>> spans;
    spans.reserve(rows);
    for (std::int64_t row = 0; row < rows; ++row)
      spans.emplace_back(points[row], (points[row + 1] - points[row]) / one_of<int>({1, 1, 2}));
    if (chance(50)) std::ranges::shuffle(spans, random_);
    Integers flat;
    for (const auto& [start, length] : spans) flat.insert(flat.end(), {start, length});
    return flat;
  };
  const auto ids = [this, count](std::int64_t size, std::int64_t /*entries*/) {
    return ascending(size, -1, dsl::evaluate(count, current_));
  };
  switch (form) {
    case 0: return Segments::from_offsets(descriptor({count + 1}, n, offsets));
    case 1: return Segments::from_lengths(descriptor({count}, n, lengths));
    case 2: return Segments::from_packed_info(descriptor({count, 2}, n, packed));
    case 3: return Segments::from_indices(descriptor({n}, n, ids), count);
    case 4: return Segments::from_indices(descriptor({n}, n, ids) % 3);
    default: return Segments::from_flags(new_input(i32, {n}, 0, one_of<int>({1, 20, 200})).value == 0);
  }
}

Segments RandomGraph::new_segments(const Dim& n, bool counted) {
  for (const auto& [size, segments] : segments_) {
    if (size == n && (segments.count() || !counted) && chance(80)) return segments;
  }
  const int form = between(0, counted ? 3 : 5);
  log += "  segments of form " + std::to_string(form) + "\n";
  return segments_.emplace_back(n, make_segments(n, form)).second;
}

void RandomGraph::grow() {
  std::vector<const RandomOp*> urn;
  for (const RandomOp& op : random_ops()) urn.insert(urn.end(), op.weight, &op);
  const RandomOp& op = *one_of(urn);
  const int last = static_cast<int>(values_.size()) - 1;
  const int operand = chance(70) ? last : between(0, last);
  try {
    for (Bounded result : op.apply(*this, Bounded(values_[operand]))) {
      if (result.value.rank() == 0) result.value = unsqueeze(result.value, 0);
      if (result.value.rank() > 4 || largest(dsl::product(result.value.shape())) > max_elements) continue;
      if (result.value.dtype() == u8) result.bound = std::max(result.bound, 255.0);
      if (result.bound > max_bound) result = {result.value % 5, 5};
      if (takes_gradients_) result.value = cast(result.value, f64);
      log += "  v" + std::to_string(values_.size()) + " = " + op.name + "(v" + std::to_string(operand) +
             "): " + std::string(to_string(result.value.dtype())) + " " + to_string(result.value.shape()) +
             "\n";
      values_.push_back(result);
    }
  } catch (const GraphError& error) {
    log += std::string("  refused: ") + error.what() + "\n";
  }
}

void RandomGraph::add_outputs() {
  const Value last = values_.back().value;
  graph.output("last", last);
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (chance(20)) graph.output("v" + std::to_string(i), values_[i].value);
  }
  if (takes_gradients_)
    graph.output_list("gradient", vjp({last}, {new_input(f64, last.shape()).value}, variables_));
}

Inputs RandomGraph::draw_inputs() {
  current_.clear();
  Inputs inputs;
  for (std::size_t i = 0; i < named_.size(); ++i) {
    current_.push_back(chance(10) ? between(0, 1)
                                  : between(static_cast<int>(most_[i] / 2), static_cast<int>(most_[i])));
    inputs.emplace_back(to_string(named_[i]), current_.back());
  }
  for (const auto& [name, shape, draw] : inputs_)
    inputs.emplace_back(name, draw(runtime::evaluate(shape, current_)));
  return inputs;
}

}  // namespace kerf::test
