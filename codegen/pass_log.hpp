// What each step of the planner makes of a graph, as text.
#pragma once
#include <string>

#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

struct Draft;

class PassLog {
 public:
  /// Each verifies the step's result, and notes it if it differs from the one before.
  void add(std::string_view pass, const dsl::GraphData&);
  void add(const Draft&);
  /// Starts the steps for one of the plan's alternatives.
  void begin(std::string_view alternative);

  const std::string& text() const { return text_; }

 private:
  void note(std::string_view pass, std::string form);

  std::string text_;
  std::string last_form_;
};

}  // namespace kerf::codegen
