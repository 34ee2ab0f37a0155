// Turns a model's inputs into the graph's inputs, named sizes and constants, as the options ask.
#pragma once
#include <unordered_map>
#include <unordered_set>

#include "importer/model.hpp"
#include "importer/validate.hpp"
#include "kerf/onnx.hpp"

namespace kerf::importer {

using NamedValues = std::unordered_map<std::string_view, Value>;

/// In ONNX a size, an input and an output may have the same name, but in kerf they may not.
class Names {
 public:
  explicit Names(const Model&);
  /// `wanted` with as many underscores after it as make it new.
  std::string fresh(std::string wanted);

 private:
  std::unordered_set<std::string> taken_;
};

std::vector<OnnxInput> describe_inputs(const Model&, const Needs&);

/// An input with an initializer is left out, unless the options replace it. Throws an ArgumentError.
NamedValues declare_inputs(const Model&, const Needs&, const OnnxOptions&, Graph, Names&);

}  // namespace kerf::importer
