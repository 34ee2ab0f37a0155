#include "dsl/file/node_json.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "dsl/ir/node_rules.hpp"
#include "dsl/ops/build.hpp"

namespace kerf::dsl {
namespace {

// In the order of their enums.
constexpr std::array<std::string_view, 7> form_words{"dense",      "offsets", "lengths", "packed_info",
                                                     "sorted_ids", "ids",     "flags"};
constexpr std::array<std::string_view, 8> monoid_words{"sum",       "product",      "maximum", "minimum",
                                                       "logsumexp", "arg_extremum", "linear",  "custom"};
static_assert(form_words.size() == static_cast<std::size_t>(SegmentForm::flags) + 1);
static_assert(monoid_words.size() == static_cast<std::size_t>(MonoidKind::custom) + 1);

constexpr int max_arity = 1 << 16;
constexpr std::string_view nan_prefix = "NaN:";

Words function_words() {
  static const auto words = [] {
    std::array<std::string_view, static_cast<std::size_t>(Function::tgamma) + 1> all;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = info(static_cast<Function>(i)).name;
    return all;
  }();
  return words;
}

std::string own_name(const Atom& atom) { return atom.name; }
bool has_key(const NodeRule& rule, std::string_view key) { return std::ranges::count(rule.keys, key) > 0; }
/// A permutation is a list, and the other ops have one size at most.
bool lists_sizes(const NodeRule& rule) { return rule.op == Op::permute; }

Json literal_to_json(const Node& node) {
  const Scalar value = Scalar::of_integer(node.number);
  if (node.dtype == boolean) return node.number != 0;
  if (!is_float(node.dtype)) return node.number;
  if (!std::isnan(value.real())) return value.real();
  return fmt::format("{}{:016x}", nan_prefix, static_cast<std::uint64_t>(node.number));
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
  Json::Object json{{"kind", monoid_words.at(static_cast<std::size_t>(monoid.kind))},
                    {"arity", monoid.arity}};
  if (monoid.exclusive) json.emplace_back("exclusive", true);
  if (monoid.reverse) json.emplace_back("reverse", true);
  return json;
}

Collective monoid_from_json(const Json& json) {
  json.allow_only({"kind", "arity", "exclusive", "reverse"});
  const auto flag = [&](std::string_view key) { return json.find(key) && json[key].boolean(); };
  return {static_cast<MonoidKind>(find_word(json["kind"], monoid_words, "kind of monoid")),
          static_cast<int>(json["arity"].integer(1, max_arity)), flag("exclusive"), flag("reverse")};
}

void check_keys(const Json& json, const NodeRule& rule) {
  std::vector<std::string_view> keys{"op", "dtype", "shape", "operands"};
  keys.insert(keys.end(), rule.keys.begin(), rule.keys.end());
  for (const std::string_view key : {rule.dims_key, rule.number_key}) {
    if (!key.empty()) keys.push_back(key);
  }
  json.allow_only(keys);
}

}  // namespace

Json::Object node_to_json(const Node& node) {
  const NodeRule& rule = rule_for(node.op);
  Json::Object json{{"op", rule.name}};
  if (has_key(rule, "function")) json.emplace_back("function", info(node.function).name);
  json.emplace_back("dtype", to_string(node.dtype));
  json.emplace_back("shape", sizes_to_json(node.shape, own_name));
  if (!node.operands.empty())
    json.emplace_back("operands",
                      Json::array_of(node.operands, [](const Node* operand) { return operand->id; }));
  if (has_key(rule, "value")) json.emplace_back("value", literal_to_json(node));
  if (has_key(rule, "axis")) json.emplace_back("axis", node.axis);
  if (has_key(rule, "monoid")) json.emplace_back("monoid", monoid_to_json(node.collective));
  if (node.is_ragged()) json.emplace_back("segments", form_words.at(static_cast<std::size_t>(node.form)));
  if (!node.dims.empty()) {
    json.emplace_back(rule.dims_key, lists_sizes(rule) ? sizes_to_json(node.dims, own_name)
                                                       : size_to_json(node.dims[0], own_name));
  }
  if (!rule.number_key.empty()) {
    json.emplace_back(rule.number_key, rule.number_words.empty()
                                           ? Json(node.number)
                                           : rule.number_words.at(node.number - rule.first_number));
  }
  if (!node.text.empty()) json.emplace_back("text", node.text);
  return json;
}

Node node_from_json(const Json& json, const Nodes& earlier, const SizeReader& reader) {
  const NodeRule& rule = rule_named(json["op"]);
  check_keys(json, rule);
  Node node{.op = rule.op,
            .dtype = dtype_from_json(json["dtype"]),
            .shape = reader.sizes(json["shape"]),
            .id = static_cast<int>(earlier.size())};
  if (const Json* operands = json.find("operands")) {
    for (const Json& operand : operands->array())
      node.operands.push_back(earlier[operand.index(earlier.size())]);
  }
  if (has_key(rule, "function"))
    node.function = static_cast<Function>(find_word(json["function"], function_words(), "function"));
  if (has_key(rule, "value")) node.number = literal_from_json(json["value"], node.dtype).integer();
  if (has_key(rule, "axis")) node.axis = static_cast<int>(json["axis"].index(max_rank));
  if (has_key(rule, "monoid")) node.collective = monoid_from_json(json["monoid"]);
  if (const Json* form = json.find("segments"))
    node.form = static_cast<SegmentForm>(find_word(*form, form_words, "form of segments"));
  if (const Json* dims = json.find(rule.dims_key))
    node.dims = lists_sizes(rule) ? reader.sizes(*dims) : std::vector{reader.size(*dims)};
  if (!rule.number_key.empty()) {
    const Json& number = json[rule.number_key];
    node.number =
        rule.number_words.empty()
            ? number.integer()
            : rule.first_number + static_cast<std::int64_t>(find_word(number, rule.number_words, "choice"));
  }
  if (const Json* text = json.find("text")) node.text = text->string();
  return node;
}

}  // namespace kerf::dsl
