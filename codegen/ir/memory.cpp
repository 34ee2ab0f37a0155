#include "codegen/ir/memory.hpp"

#include "dsl/symbolic/polynomial.hpp"

namespace kerf::codegen {

Memory::Memory(const dsl::GraphData& graph, const Plan& plan)
    : buffers(plan.buffers), slot_count(plan.slot_count) {
  for (std::size_t i = 0; const auto& [name, node] : graph.inputs) {
    assign(node, add(BufferKind::input, i++, name, node->dtype, node->shape));
  }
  for (const dsl::Update& update : graph.updates)
    buffers[buffer_of(graph.inputs[update.input].node)].is_updated = true;
  first_output_ = static_cast<int>(buffers.size());
  for (std::size_t i = 0; const auto& [name, node] : graph.outputs) {
    add(BufferKind::output, i++, name, node->dtype, node->shape);
  }
  if (!graph.checks.empty()) faults_ = add(BufferKind::faults, 0, "faults", i32, {1});
  for (const dsl::Node* node : graph.live_nodes()) {
    if (node->op == dsl::Op::constant)
      assign(node, add(BufferKind::constant, node->index, "constant", node->dtype, node->shape));
  }
}

int Memory::add_workspace(std::string name, DType type, Shape shape) {
  return add(BufferKind::workspace, 0, std::move(name), type, std::move(shape));
}

void Memory::move_values(int buffer, int into) {
  for (auto& [node, home] : homes_) home = home == buffer ? into : home;
}

const dsl::Node* Memory::stand_in(int buffer) {
  const dsl::Node* node = &stand_ins_.emplace_back(dsl::Node{.op = dsl::Op::input,
                                                             .dtype = buffers[buffer].dtype,
                                                             .shape = buffers[buffer].shape,
                                                             .id = -1 - buffer});
  assign(node, buffer);
  return node;
}

Dim Memory::bytes_of(int buffer) const {
  return dsl::product(buffers[buffer].shape) * size_of(buffers[buffer].dtype);
}

int Memory::add(BufferKind kind, std::size_t index, std::string name, DType type, Shape shape) {
  const int slot = slot_count;
  slot_count += 1 + static_cast<int>(shape.size());
  buffers.push_back({kind, static_cast<int>(index), std::move(name), type, std::move(shape), slot});
  return static_cast<int>(buffers.size()) - 1;
}

}  // namespace kerf::codegen
