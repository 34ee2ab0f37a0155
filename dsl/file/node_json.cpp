#include "dsl/file/node_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "dsl/file/names.hpp"
#include "kerf/indexing.hpp"

namespace kerf::dsl {
namespace {

constexpr int max_arity = 1 << 16;
constexpr std::string_view nan_prefix = "NaN:";

/// The names of the values of an enum that has a table, up to `last`.
template <auto Last>
Words names_up_to() {
  static const auto words = [] {
    std::array<std::string_view, static_cast<std::size_t>(Last) + 1> all;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = info(static_cast<decltype(Last)>(i)).name;
    return all;
  }();
  return words;
}

template <auto Last>
auto read_name(const Json& word, std::string_view what) {
  return static_cast<decltype(Last)>(find_word(word, names_up_to<Last>(), what));
}

std::string own_name(const Atom& atom) { return atom.name; }

Json literal_to_json(const Node& node) {
  const Scalar value = node.value;
  if (node.dtype == boolean) return value.integer() != 0;
  if (!is_float(node.dtype)) return value.integer();
  if (!std::isnan(value.real())) return value.real();
  return fmt::format("{}{:016x}", nan_prefix, static_cast<std::uint64_t>(value.integer()));
}

Scalar literal_from_json(const Json& json, DType type) {
  if (type == boolean) return Scalar::of_integer(json.boolean() ? 1 : 0);
  if (!is_float(type))
    return Scalar::of_integer(json.integer(lowest(type).integer(), highest(type).integer()));
  if (!json.is_string() || !json.string().starts_with(nan_prefix))
    return convert(Scalar::of_real(json.real()), f64, compute_type(type));
  const std::string_view digits = std::string_view(json.string()).substr(nan_prefix.size());
  std::uint64_t bits = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), bits, 16).ptr;
  const Scalar value = Scalar::of_integer(static_cast<std::int64_t>(bits));
  if (end != digits.data() + digits.size() || !std::isnan(value.real()))
    throw FileError("\"NaN:\" must be followed by the 16 hexadecimal digits of a NaN");
  return value;
}

Json monoid_to_json(const Collective& monoid) {
  Json::Object json{{"kind", info(monoid.kind).name}, {"arity", monoid.arity}};
  if (monoid.exclusive) json.emplace_back("exclusive", true);
  if (monoid.reverse) json.emplace_back("reverse", true);
  return json;
}

Collective monoid_from_json(const Json& json) {
  json.allow_only({"kind", "arity", "exclusive", "reverse"});
  const auto flag = [&](std::string_view key) { return json.find(key) && json[key].boolean(); };
  return {read_name<MonoidKind::custom>(json["kind"], "kind of monoid"),
          static_cast<int>(json["arity"].integer(1, max_arity)), flag("exclusive"), flag("reverse")};
}

// ---- one key of a node's JSON ----

using Written = std::optional<Json>;
struct Key {
  std::string_view name;
  /// Gives nothing where the key is left out.
  Written (*write)(const Node&);
  void (*read)(const Json&, const SizeReader&, Node&);
  bool is_required = true;
};

#define WRITE(formula) [](const Node& node) -> Written { return formula; }
#define READ(statement) \
  [](const Json& json, [[maybe_unused]] const SizeReader& sizes, Node& node) { statement; }

constexpr std::array<std::string_view, 2> extreme_words{"smallest", "largest"};
constexpr std::array<std::string_view, 4> fact_words{"id", "inside", "first", "last"};
constexpr std::array<std::string_view, 3> limit_words{"capacity", "segment", "elements"};
/// In the order of `Condition`. Where a descriptor is marked, its form is the word.
constexpr std::array<std::string_view, 7> condition_words{"nonnegative", "zero",        "offsets",   "valid",
                                                          "lengths",     "packed_info", "sorted_ids"};

void read_condition(const Json& json, Node& node) {
  const std::size_t word = find_word(json, condition_words, "choice");
  node.condition = word > 3 ? Condition::descriptor : static_cast<Condition>(word);
  if (node.condition == Condition::descriptor) node.form = read_name<SegmentForm::flags>(json, "choice");
}

Written unless(bool is_left_out, Json json) { return is_left_out ? Written() : std::move(json); }

constexpr Key size_key(std::string_view name) {
  return {name, WRITE(node.dims.empty() ? Written() : size_to_json(node.dims[0], own_name)),
          READ(node.dims = {sizes.size(json)}), false};
}

// clang-format off
constexpr Key axis{"axis", WRITE(node.axis), READ(node.axis = static_cast<int>(json.index(max_rank)))};
constexpr Key index{"index", WRITE(node.index), READ(node.index = static_cast<int>(json.integer(0, INT32_MAX)))};
constexpr Key value{"value", WRITE(literal_to_json(node)), READ(node.value = literal_from_json(json, node.dtype))};
constexpr Key step{"step", WRITE(node.step), READ(node.step = json.integer())};
constexpr Key order_key{"order", WRITE(unless(node.dims.empty(), sizes_to_json(node.dims, own_name))),
                    READ(node.dims = sizes.sizes(json)), false};
constexpr Key function{"function", WRITE(info(node.function).name),
                       READ(node.function = read_name<Function::tgamma>(json, "function"))};
constexpr Key must_fit{"must_fit", WRITE(unless(!node.must_fit, true)), READ(node.must_fit = json.boolean()), false};
constexpr Key monoid{"monoid", WRITE(monoid_to_json(node.collective)), READ(node.collective = monoid_from_json(json))};
constexpr Key segments{"segments", WRITE(unless(!node.is_ragged(), info(node.form).name)),
                       READ(node.form = read_name<SegmentForm::flags>(json, "form of segments")), false};
constexpr Key count = size_key("count");
constexpr Key k_key{"k", WRITE(node.takes_k_of_segments() ? size_to_json(node.dims[1], own_name) : Written()),
                    READ(node.dims.push_back(sizes.size(json))), false};
constexpr Key text{"text", WRITE(unless(node.text.empty(), node.text)), READ(node.text = json.string()), false};
constexpr Key is{"is", WRITE(node.is_ragged() ? info(node.form).name : condition_words.at(static_cast<std::size_t>(node.condition))),
                 READ(read_condition(json, node))};
constexpr Key takes_key{"takes", WRITE(extreme_words.at(node.largest)),
                    READ(node.largest = find_word(json, extreme_words, "choice") == 1)};
constexpr Key combine_key{"combine", WRITE(combine_names[static_cast<std::size_t>(node.combine)]),
                      READ(node.combine = static_cast<Combine>(find_word(json, combine_names, "way to combine")))};
constexpr Key unique_key{"unique", WRITE(unless(!node.unique, true)), READ(node.unique = json.boolean()), false};
constexpr Key by_index_key{"by_index", WRITE(unless(!node.by_index, true)), READ(node.by_index = json.boolean()), false};
constexpr Key right_key{"right", WRITE(unless(!node.largest, true)), READ(node.largest = json.boolean()), false};
constexpr Key limit_key{"limit", WRITE(limit_words.at(node.index)),
                    READ(node.index = static_cast<int>(find_word(json, limit_words, "choice")))};
constexpr Key fact_key{"fact", WRITE(fact_words.at(static_cast<std::size_t>(node.fact))),
                   READ(node.fact = static_cast<SegmentFact>(find_word(json, fact_words, "choice")))};
// clang-format on
#undef WRITE
#undef READ

std::vector<Key> keys_of(Op op) {
  switch (op) {
    case Op::constant:
    case Op::parameter:
    case Op::cotangent:
    case Op::part: return {index};
    case Op::custom_gradient: return {index, size_key("outputs")};
    case Op::literal: return {value};
    case Op::size: return {size_key("value")};
    case Op::pointwise: return {function, must_fit};
    case Op::assume: return {size_key("amount"), is, text};
    case Op::permute: return {order_key};
    case Op::slice: return {axis, size_key("start"), step};
    case Op::select: return {axis, size_key("index")};
    case Op::cat:
    case Op::gather:
    case Op::cutoff: return {axis};
    case Op::scatter: return {axis, combine_key, unique_key};
    case Op::expand: return {segments, count};
    case Op::at_most: return {limit_key};
    case Op::search: return {right_key};
    case Op::top_k: return {axis, takes_key, by_index_key, segments, count, k_key};
    case Op::scan:
    case Op::reduce: return {axis, monoid, segments, count};
    case Op::membership: return {segments, count, fact_key};
    default: return {};
  }
}

}  // namespace

Json::Object node_to_json(const Node& node) {
  Json::Object json{{"op", info(node.op).name},
                    {"dtype", to_string(node.dtype)},
                    {"shape", sizes_to_json(node.shape, own_name)}};
  if (!node.operands.empty())
    json.emplace_back("operands",
                      Json::array_of(node.operands, [](const Node* operand) { return operand->id; }));
  for (const Key& key : keys_of(node.op)) {
    if (Written written = key.write(node)) json.emplace_back(key.name, *std::move(written));
  }
  return json;
}

Node node_from_json(const Json& json, const Nodes& earlier, const SizeReader& sizes) {
  const bool is_scatter_add = json["op"].string() == "scatter_add";  // The one scatter of version 1.
  const Op op = is_scatter_add ? Op::scatter : read_name<static_cast<Op>(op_count - 1)>(json["op"], "op");
  if (info(op).is_lowered) throw FileError(fmt::format("\"{}\" is no op of a graph file", info(op).name));
  const std::vector<Key> keys = is_scatter_add ? std::vector{axis} : keys_of(op);
  std::vector<std::string_view> names{"op", "dtype", "shape", "operands", "call"};
  if (op == Op::input || op == Op::scalar) names.emplace_back("name");
  for (const Key& key : keys) names.push_back(key.name);
  json.allow_only(names);

  Node node{.op = op,
            .dtype = dtype_from_json(json["dtype"]),
            .shape = sizes.sizes(json["shape"]),
            .combine = is_scatter_add ? Combine::add : Combine::assign,
            .id = static_cast<int>(earlier.size())};
  if (const Json* operands = json.find("operands")) {
    for (const Json& operand : operands->array())
      node.operands.push_back(earlier[operand.index(earlier.size())]);
  }
  for (const Key& key : keys) {
    if (key.is_required || json.find(key.name)) key.read(json[key.name], sizes, node);
  }
  return node;
}

}  // namespace kerf::dsl
