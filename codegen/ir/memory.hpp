// The buffers of a plan, and which value each holds.
#pragma once
#include <deque>
#include <unordered_map>

#include "codegen/plan.hpp"
#include "dsl/ir/graph_data.hpp"

namespace kerf::codegen {

class Memory {
 public:
  /// Its buffers and slots follow those that the plan has already.
  Memory(const dsl::GraphData&, const Plan&);

  int output(std::size_t index) const { return first_output_ + static_cast<int>(index); }
  /// Where checks report. Only a graph that has some has it.
  int faults() const { return faults_; }
  int add_workspace(std::string name, DType, Shape);

  bool holds(const dsl::Node* node) const { return homes_.contains(node); }
  int buffer_of(const dsl::Node* node) const { return homes_.at(node); }
  const std::unordered_map<const dsl::Node*, int>& homes() const { return homes_; }
  void assign(const dsl::Node* node, int buffer) { homes_.emplace(node, buffer); }
  /// Moves the values that `buffer` holds to another of its dtype and shape.
  void move_values(int buffer, int into);
  /// A node of no graph, by which an expression can read a buffer.
  const dsl::Node* stand_in(int buffer);

  const Buffer& operator[](int buffer) const { return buffers[buffer]; }
  Dim bytes_of(int buffer) const;

  std::vector<Buffer> buffers;
  int slot_count;

 private:
  int add(BufferKind, std::size_t index, std::string name, DType, Shape);

  int first_output_ = 0;
  int faults_ = -1;
  std::unordered_map<const dsl::Node*, int> homes_;
  std::deque<dsl::Node> stand_ins_;
};

}  // namespace kerf::codegen
