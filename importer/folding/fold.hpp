// Evaluates the parts of a graph that depend on constants and named sizes alone.
//
// It works on kerf's few primitives, so each ONNX operator is written once and folds by itself.
#pragma once
#include <unordered_map>

#include "dsl/ir/graph_data.hpp"
#include "importer/folding/element.hpp"
#include "importer/limits.hpp"
#include "kerf/value.hpp"

namespace kerf::importer {

/// In row-major order. The results of a collective follow each other.
using Elements = std::vector<Element>;

struct Folded {
  Elements elements = {};
  /// Why there are none, as a clause that starts with "it".
  std::string obstacle = {};
};

class Folder {
 public:
  explicit Folder(dsl::GraphRef graph) : graph_(std::move(graph)) {}

  Folded fold(const Value& x) { return fold(x, 0); }
  /// For what the import can do without. It leaves half of the allowed work to the rest.
  Folded fold_if_cheap(const Value& x) { return fold(x, max_folding_work / 2); }

 private:
  Folded fold(const Value&, std::int64_t reserve);
  std::string own_obstacle(const dsl::Node&) const;
  Elements compute(const dsl::Node&);
  Elements leaf(const dsl::Node&) const;
  Elements pointwise(const dsl::Node&);
  Elements collective(const dsl::Node&);
  Elements combine(const dsl::Node& collective, const Elements& earlier, const Elements& later);
  /// One element of a pointwise node, whose cost it counts.
  Element apply(const dsl::Node&, const Elements& operands);
  void spend(std::int64_t work);
  const Elements& of(const dsl::Node* node) const { return results_.at(node).elements; }

  dsl::GraphRef graph_;
  /// The obstacles that show without computing anything.
  std::unordered_map<const dsl::Node*, Folded> surveyed_;
  std::unordered_map<const dsl::Node*, Folded> results_;
  std::int64_t work_left_ = max_folding_work;
  std::int64_t reserve_ = 0;
};

}  // namespace kerf::importer
