// Attention, and the rotary embedding that comes before it.
#include <cmath>

#include "importer/ops/arithmetic.hpp"
#include "importer/ops/indices.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/reductions.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// An operand as [batch, heads, length, width]. One of rank 3 has its heads side by side, and the attribute
/// says how many.
Value by_head(const Site& site, std::size_t i, std::string_view head_count) {
  const Value x = with_rank(site[i], 3, 4, fmt::format("operand {}", i));
  return x.rank() == 4 ? x : transpose(split_axis(x, 2, site.amount(head_count, 1)), 1, 2);
}

/// The way back, to the layout and dtype of operand 0.
Value like_first_operand(const Site& site, const Value& x) {
  return convert(site[0].rank() == 4 ? x : merge_axes(transpose(x, 1, 2), 2, 4), site[0].dtype());
}

Value rotated(const Site& site) {
  const Value x = widened(by_head(site, 0, "num_heads"));
  const std::int64_t given = site.amount("rotary_embedding_dim", 0, 0);
  const Dim half = (given == 0 ? x.size(3) : given) / 2;
  const Values parts = split_with_sizes(x, {2 * half, x.size(3) - 2 * half}, 3);
  const auto table = [&](std::size_t i) {
    const Value cache = site.has(3) ? with_rank(site[i], 2, 2, "cache") : site[i];
    const Value rows = site.has(3) ? checked_take(cache, wrapped_indices(site, site[3], cache, 0), 0) : cache;
    return unsqueeze(broadcast_to(widened(rows), {x.size(0), x.size(2), half}), 1);
  };
  const Value cosine = table(1);
  const Value sine = table(2);
  // The two elements of a pair are neighbours, or lie half of the rotated width apart.
  const int pair_axis = site.flag("interleaved") ? 4 : 3;
  const Values pair = unbind(reshape(parts[0], {x.size(0), x.size(1), x.size(2), pair_axis == 3 ? 2 : half,
                                                pair_axis == 3 ? half : 2}),
                             pair_axis);
  const Value turned =
      stack({cosine * pair[0] - sine * pair[1], sine * pair[0] + cosine * pair[1]}, pair_axis);
  return like_first_operand(site, cat({merge_axes(turned, 3, 5), parts[1]}, 3));
}

// The operands of Attention after Q, K and V.
constexpr std::size_t mask_operand = 3;
constexpr std::size_t past_key_operand = 4;
constexpr std::size_t past_value_operand = 5;
constexpr std::size_t valid_length_operand = 6;

/// What is added to scores of the shape [batch, heads, queries, keys]: -inf where a query may not see a key.
Value attention_bias(const Site& site, const Value& scores) {
  const Dim keys = scores.size(3);
  const Value key = counting_along(keys, 3, 4);
  // A query's position counts the keys that came before this call.
  Value query = counting_along(scores.size(2), 2, 4);
  Value sees = true;
  if (site.has(past_key_operand)) query += as_value(site[past_key_operand].size(2));
  if (site.has(valid_length_operand)) {
    const Value valid = along_axis(site[valid_length_operand], scores, 0, "nonpad_kv_seqlen");
    query += valid - as_value(scores.size(2));
    sees = key < valid;
  }
  if (site.flag("is_causal")) sees &= key <= query;
  if (const auto reach = site.amount("left_window_size", -1, -1); reach >= 0) sees &= query - key <= reach;
  if (const auto reach = site.amount("right_window_size", -1, -1); reach >= 0) sees &= key - query <= reach;

  Value bias = cast(0, scores.dtype());
  if (site.has(mask_operand)) {
    const Value& mask = site[mask_operand];
    bias = mask.dtype() == boolean ? where(mask, bias, -HUGE_VAL) : convert(mask, scores.dtype());
    // From opset 24 on, a mask that is too short hides the remaining keys.
    if (site.opset() >= 24 && mask.rank() > 0) {
      const Dim missing = keys - mask.size(-1);
      bias = pad(require_nonnegative(bias, missing, "a mask no longer than the keys"), -1, 0, missing,
                 -HUGE_VAL);
    }
  }
  return broadcast_to(where(sees, bias, -HUGE_VAL), scores.shape());
}

/// Each head of the keys or values serves as many neighbouring heads of `x`.
Value product_by_head(const Site& site, const Value& x, const Value& shared) {
  return merge_axes(matrix_product(site, split_axis(x, 1, shared.size(1)), unsqueeze(shared, 2)), 1, 3);
}

Values attended(const Site& site) {
  if (site.has(past_key_operand) != site.has(past_value_operand))
    fail("it needs past_key and past_value together");
  const auto with_past = [&](std::size_t i, std::size_t past) {
    const Value fresh = by_head(site, i, "kv_num_heads");
    return site.has(past) ? cat({site[past], fresh}, 2) : fresh;
  };
  const Value queries = widened(by_head(site, 0, "q_num_heads"));
  const Value keys = with_past(1, past_key_operand);
  const Value values = with_past(2, past_value_operand);

  const auto* scale = site.find<float>("scale");
  const Value scores = product_by_head(site, queries, transpose(keys, 2, 3)) *
                       (scale ? Value(*scale) : rsqrt(cast(as_value(queries.size(3)), queries.dtype())));
  const double cap = site.real("softcap", 0);
  const Value capped = cap > 0 ? cap * tanh(scores / cap) : scores;
  const Value bias = attention_bias(site, scores);
  const Value biased =
      convert(capped + bias, site.dtype("softmax_precision", f32) == f64 ? f64 : scores.dtype());
  // A query that sees no key gives zeros.
  const Value weights =
      convert(where(amax(bias, 3, {.keep = true}) == -HUGE_VAL, 0, softmax(biased, 3)), scores.dtype());

  const Values stages{scores, capped, biased, weights};
  const std::int64_t shown = site.amount("qk_matmul_output_mode", 0, 0);
  if (shown >= std::ssize(stages)) fail("its qk_matmul_output_mode is {}, but must be from 0 to 3", shown);
  return {like_first_operand(site, product_by_head(site, weights, values)), keys, values,
          convert(stages[shown], site[0].dtype())};
}

}  // namespace

Operators attention_operators() {
  using namespace slots;
  Operator attention{"Attention",
                     23,
                     {real, same, real, maybe(any), maybe(real), maybe(real)},
                     {"is_causal", "kv_num_heads", "q_num_heads", "qk_matmul_output_mode", "scale", "softcap",
                      "softmax_precision"},
                     attended,
                     4};
  Operators table{attention};
  attention.operands.push_back(maybe(indices));
  table.push_back(attention.from(24, {}));
  table.push_back(attention.from(25, {"left_window_size", "right_window_size"}));
  table.push_back({"RotaryEmbedding",
                   23,
                   {real, same, same, maybe(indices)},
                   {"interleaved", "num_heads", "rotary_embedding_dim"},
                   one<rotated>});
  return table;
}

}  // namespace kerf::importer
