#include "importer/ops/einsum.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "importer/ops/arithmetic.hpp"
#include "importer/shapes.hpp"
#include "kerf/indexing.hpp"
#include "kerf/views.hpp"

namespace kerf::importer {
using namespace dsl;
namespace {

/// One for each axis: a letter, or for an axis under "..." its place among those, with -1 for the last.
using Labels = std::vector<int>;

bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }
int place_of(const Labels& labels, int label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

/// `spread` is the number of axes that "..." stands for.
Labels labels_of(std::string_view term, int spread) {
  const std::size_t dots = term.find("...");
  Labels labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (int label = -spread; label < 0; ++label) labels.push_back(label);
      i += 2;
    } else if (std::isalpha(static_cast<unsigned char>(term[i])) != 0) {
      labels.push_back(term[i]);
    } else {
      fail("the term {} of its equation may hold only letters and one \"...\"", quote_name(term));
    }
  }
  return labels;
}

struct Equation {
  Equation(std::string text, const Values& operands) {
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    std::string_view left = std::string_view(text).substr(0, arrow);
    if (std::ranges::count(left, ',') + 1 != std::ssize(operands))
      fail("its equation {} does not have a term for each operand", quote_name(text));
    for (const Value& x : operands) {
      const std::string_view term = left.substr(0, left.find(','));
      left.remove_prefix(std::min(term.size() + 1, left.size()));
      terms.push_back(labels_of(term, x.rank() - static_cast<int>(labels_of(term, 0).size())));
      if (std::ssize(terms.back()) != x.rank())
        fail("the term {} does not fit the shape {}", quote_name(term), to_string(x.shape()));
      for (const int label : terms.back()) ++uses[label];
    }
    if (arrow != std::string::npos) {
      result = labels_of(text.substr(arrow + 2), uses.empty() ? 0 : -uses.begin()->first);
    } else {
      for (const auto& [label, count] : uses) {
        if (label < 0 || count == 1) result.push_back(label);
      }
    }
    for (const int label : result) {
      if (!uses.contains(label) || std::ranges::count(result, label) > 1)
        fail("the result of its equation {} has a letter twice, or one that no operand has",
             quote_name(text));
    }
  }

  std::vector<Labels> terms;
  Labels result;
  /// How often each label occurs in the terms.
  std::map<int, int> uses;
};

/// `x` with an axis for each of `all`, of size 1 where it has no such label. A repeated label takes the
/// diagonal.
Value aligned(Value x, Labels labels, const Labels& all) {
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const int first = place_of(labels, labels[axis]);
    if (first == axis) continue;
    const Dim length = x.size(first);
    x = squeeze(gather(conform(x, axis, length), counting_along(length, first, x.rank()), axis), axis);
    labels.erase(labels.begin() + axis);
  }
  std::vector<int> order;
  Shape shape;
  for (const int label : all) {
    if (has(labels, label)) order.push_back(place_of(labels, label));
    shape.push_back(has(labels, label) ? x.size(order.back()) : 1);
  }
  return reshape(permute(x, order), shape);
}

}  // namespace

Value einsum(const Site& site) {
  const auto* text = site.find<std::string>("equation");
  if (!text) fail("the attribute \"equation\" is missing");
  auto [terms, result, uses_left] = Equation(*text, site.all());
  Labels all = result;
  for (const int label : std::views::keys(uses_left)) {
    if (!has(result, label)) all.push_back(label);
  }
  std::optional<Value> product;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Value x = aligned(widened(site[i]), terms[i], all);
    std::vector<int> finished;
    for (const int label : terms[i]) {
      if (--uses_left[label] == 0 && !has(result, label)) finished.push_back(place_of(all, label));
    }
    product = product            ? contract(site, *product, x, finished)
              : finished.empty() ? x
                                 : over_axes(total, x, finished);
  }
  Shape shape = product->shape();
  shape.resize(result.size(), 1);
  return convert(reshape(*product, shape), site[0].dtype());
}

}  // namespace kerf::importer
