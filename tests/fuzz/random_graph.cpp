#include "fuzz/random_graph.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/ir/dtype_table.hpp"
#include "dsl/symbolic/bounds.hpp"
#include "fuzz/random_ops.hpp"
#include "runtime/arguments/sizes.hpp"

namespace kerf::test {
namespace {

constexpr std::int64_t max_elements = 40000;
/// The square of a bound, or its product with `max_elements`, is still exact in f32.
constexpr double max_bound = 200;
/// With more, a wrong element might pass.
constexpr double max_relative_error = 1e-3;
/// For the f64 gradient of a value that was rounded.
constexpr double gradient_error = 1e-7;

}  // namespace

RandomGraph::RandomGraph(std::uint64_t seed)
    : random_(seed),
      takes_gradients_(chance(20)),
      has_special_values_(!takes_gradients_ && chance(25)),
      rounds_(chance(35)) {
  trial.options.schedule = {.tiles_only = chance(30), .small_tiles = chance(60)};
  constexpr std::array families{"", "loop", "window", "loop", "cluster", "", "window"};
  trial.options.schedule.family = families.at(seed % families.size());
  choose_profiles();
  while (values_.empty()) {
    Shape shape;
    for (int rank = between(1, 3); rank > 0; --rank) shape.push_back(any_size());
    if (largest(dsl::product(shape)) <= max_elements) values_.push_back(new_input(any_dtype(), shape));
  }
  for (int ops = between(1, chance(15) ? 40 : 12); ops > 0; --ops) grow();
  add_outputs();
  if (chance(30)) add_updates(*this, values_);
}

void RandomGraph::choose_profiles() {
  Profile wide;
  for (const char* name : {"N", "M"}) {
    named_.push_back(trial.graph.dim(name));
    const int most = one_of<int>({3, 9, 40, 700});
    most_.push_back(most);
    least_.push_back(chance(20) ? most / 2 : 0);
    if (chance(70)) wide.push_back({name, least_.back(), between(most / 2, most), most});
  }
  if (chance(10)) trial.options.profiles.push_back({{"N", most_[0] / 2, most_[0] / 2, most_[0] * 3 / 4}});
  trial.options.profiles.push_back(wide);
}

DType RandomGraph::any_dtype() {
  return takes_gradients_ ? f64 : chance(40) ? f32 : static_cast<DType>(between(0, 11));
}

Dim RandomGraph::named_size() {
  return one_of(named_) * one_of<int>({1, 1, 1, 4}) + one_of<int>({0, 0, 0, 1});
}

Dim RandomGraph::any_size() {
  if (chance(30)) return named_size();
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
  Value input = trial.graph.input(name, type, shape);
  inputs_.emplace_back(name, shape, std::move(draw));
  log += "  " + name + ": " + std::string(to_string(type)) + " " + to_string(shape) + "\n";
  return input;
}

Bounded RandomGraph::new_input(DType type, const Shape& shape, int low, int high) {
  if (type <= u8) low = 0;
  const Value input = add_input(type, shape, [=, this](const Sizes& sizes) {
    HostTensor tensor = whole_numbers(type, sizes, random_(), low, high);
    if (!has_special_values_ || !is_float(type) || tensor.size() == 0) return tensor;
    Reals values = tensor.reals();
    for (int count = between(0, 6); count > 0; --count)
      values[random_() % values.size()] = one_of<double>({inf, -inf, not_a_number, -0.0});
    return HostTensor(type, sizes, values);
  });
  if (is_float(type)) variables_.push_back(input);
  return {input, static_cast<double>(std::max(-low, high))};
}

Value RandomGraph::new_index(DType type, const Shape& shape, int most) {
  Value index = new_input(type, shape, -1, most).value;
  indices_.push_back(std::get<0>(inputs_.back()));
  return index;
}

Value RandomGraph::new_unique_index(const Dim& count, const Dim& size) {
  return add_input(i32, {count}, [=, this](const Sizes& sizes) {
    Integers places(dsl::evaluate(size, current_));
    std::iota(places.begin(), places.end(), 0);
    places.resize(std::max(std::ssize(places), sizes[0]) + 2, -1);
    std::ranges::shuffle(places, random_);
    places.resize(sizes[0]);
    return HostTensor(i32, sizes, places);
  });
}

Value RandomGraph::new_scalar() {
  return trial.graph.scalar(scalars_.emplace_back(fmt::format("s{}", scalars_.size())),
                            chance(50) ? i32 : f32);
}

/// An input, or now and then a tensor that needs none.
Bounded RandomGraph::new_source(const Shape& shape) {
  const DType type = any_dtype();
  const Dim length = shape.empty() ? 1 : shape.back();
  if (shape.empty() || chance(80)) return new_input(type, shape);
  if (chance(30)) return {trial.graph.full(type, shape, 1), 1};
  if (!length.constant() || chance(50)) return {cast(trial.graph.iota(length) % 4, type), 3};
  const HostTensor data = whole_numbers(type, {largest(length)}, random_(), 0, 3);
  return {trial.graph.constant(data.bytes.data(), data.size(), type, {length}), 3};
}

Bounded RandomGraph::partner(const Shape& shape) {
  std::vector<Bounded> fitting;
  for (const Bounded& other : values_) {
    const Shape own = other.value.shape();
    const auto fits = [](const Dim& a, const Dim& b) { return a == b || a == 1; };
    if (other.error == 0 && own.size() <= shape.size() &&
        std::equal(own.rbegin(), own.rend(), shape.rbegin(), fits))
      fitting.push_back(other);
  }
  if (!fitting.empty() && chance(70)) return one_of(fitting);
  Shape own = shape;
  for (Dim& size : own) size = chance(25) ? 1 : size;
  return new_source(own);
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
  Value input = add_input(type, shape, [=, this](const Sizes& sizes) {
    return HostTensor(type, sizes, entries(dsl::evaluate(n, current_), sizes[0]));
  });
  indices_.push_back(std::get<0>(inputs_.back()));
  return input;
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
    const std::int64_t segments = dsl::evaluate(count, current_);
    Integers entries = ascending(size, -1, segments);
    std::ranges::replace(entries, segments, -1);
    return entries;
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
  const int last = static_cast<int>(values_.size()) - 1;
  const int number = chance(70) ? last : between(0, last);
  const Bounded operand = values_[number];
  std::vector<const RandomOp*> urn;
  for (const RandomOp& op : random_ops()) {
    if ((rounds_ || !op.rounds) && (operand.error == 0 || op.takes == Takes::any_values))
      urn.insert(urn.end(), op.weight, &op);
  }
  const RandomOp& op = *one_of(urn);
  try {
    for (Bounded result : op.apply(*this, operand)) {
      if (!op.rounds) result.error = operand.error;
      if (result.value.rank() == 0) result.value = unsqueeze(result.value, 0);
      if (result.value.rank() > 4 || largest(dsl::product(result.value.shape())) > max_elements) continue;
      if (result.error > max_relative_error * result.bound) continue;
      if (result.value.dtype() == u8) result.bound = std::max(result.bound, 255.0);
      if (dsl::is_fp8(result.value.dtype())) result.bound *= 1.25;  // It may have been rounded up.
      if (result.bound > max_bound && result.error == 0) result = {result.value % 5, 5};
      if (takes_gradients_) result.value = cast(result.value, f64);
      log += fmt::format("  v{} = {}(v{}): {} {}\n", values_.size(), op.name, number,
                         to_string(result.value.dtype()), to_string(result.value.shape()));
      values_.push_back(result);
    }
  } catch (const GraphError& error) {
    log += fmt::format("  refused: {}\n", error.what());
  }
}

void RandomGraph::add_output(const std::string& name, const Bounded& x) {
  if (x.error > 0) trial.allowed_errors[name] = x.error;
  trial.graph.output(name, x.error > 0 && chance(20) ? cast(x.value, one_of<DType>({f16, bf16})) : x.value);
}

void RandomGraph::add_outputs() {
  const Bounded last = values_.back();
  add_output("last", last);
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (chance(20)) add_output(fmt::format("v{}", i), values_[i]);
  }
  if (!takes_gradients_) return;
  const Value upstream = new_input(f64, last.value.shape()).value;
  for (int i = 0; const Value& gradient : vjp({last.value}, {upstream}, variables_))
    add_output(fmt::format("gradient{}", i++), {gradient, 0, last.error > 0 ? gradient_error : 0});
}

void RandomGraph::draw_run(Layout layout) {
  trial.layout = layout;
  current_.clear();
  for (std::size_t i = 0; i < named_.size(); ++i) {
    const int least = static_cast<int>(least_[i]);
    const int most = static_cast<int>(most_[i]);
    current_.push_back(chance(10) ? least + between(0, 1) : between(most / 2, most));
    trial.numbers[to_string(named_[i])] = current_.back();
  }
  for (const std::string& name : scalars_) trial.numbers[name] = between(-3, 3);
  for (const auto& [name, shape, draw] : inputs_)
    trial.tensors[name] = draw(runtime::evaluate(shape, current_));
}

bool RandomGraph::spoil_indices() {
  for (const std::string& name : indices_) {
    HostTensor& tensor = trial.tensors.at(name);
    Integers entries = tensor.integers();
    const int percent = one_of<int>({2, 30, 100});
    for (std::int64_t& entry : entries) {
      if (!chance(percent)) continue;
      const std::int64_t huge = tensor.dtype == i32 ? INT32_MAX : INT64_MAX;
      entry = one_of<std::int64_t>({between(-50, 50), between(0, 5000), huge - between(0, 3), -huge - 1,
                                    static_cast<std::int64_t>(random_())});
    }
    tensor = {tensor.dtype, tensor.shape, entries};
  }
  return !indices_.empty();
}

}  // namespace kerf::test
