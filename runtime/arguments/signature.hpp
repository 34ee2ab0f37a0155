// Matches a run's arguments to a graph's interface. Every mistake is found here, before any launch.
#pragma once
#include <span>
#include <unordered_map>

#include "kerf/args.hpp"
#include "runtime/arguments/host_numbers.hpp"
#include "runtime/arguments/sizes.hpp"

namespace kerf::runtime {

/// A run's arguments in the graph's order. The views belong to the `Args`.
struct Resolved {
  Sizes sizes;
  /// In their compute types.
  std::vector<dsl::Scalar> scalars;
  std::vector<const View*> inputs;
  std::vector<const View*> outputs;
  std::size_t profile = 0;
};

class Signature {
 public:
  Signature(const dsl::GraphData&, std::vector<codegen::Request>, Device);

  /// For a size query: only the inputs' shapes and the named sizes are needed.
  Resolved resolve_sizes(const Args&) const;
  /// For a run: also the scalars, and the inputs' memory.
  Resolved resolve_inputs(const Args&) const;
  /// Checks that all outputs are there, right, and overlap nothing, `workspace` included.
  void check_outputs(const Resolved&, std::span<std::byte> workspace) const;

  /// Whether this is the name of a scalar or of a size.
  bool is_number(std::string_view name) const;
  std::size_t output_index(std::string_view name) const;
  /// The first index and the length.
  std::pair<std::size_t, std::size_t> output_list(std::string_view name) const;

 private:
  enum class Role : std::uint8_t { input, output, scalar, size };
  struct Entry {
    Role role;
    std::size_t index;
    std::optional<std::size_t> list_length = {};
  };

  const Entry& find(std::string_view name, std::string_view kind) const;
  Resolved resolve(const Args&, std::vector<bool>& has_scalar) const;
  void take_number(const Arg&, const Entry&, Resolved&, std::vector<bool>& has_scalar) const;
  void take_tensors(const Arg&, const Entry&, Resolved&) const;
  void check_memory(const View&, std::string_view role, const std::string& name) const;
  void check_overlaps(const Resolved&, std::span<std::byte> workspace) const;

  const dsl::GraphData& graph_;
  SizeSolver solver_;
  HostNumbers host_numbers_;
  Device device_;
  std::unordered_map<std::string_view, Entry> entries_;
};

}  // namespace kerf::runtime
