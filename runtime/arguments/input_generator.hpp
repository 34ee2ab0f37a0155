// Random inputs that the graph can make sense of.
#pragma once
#include <set>

#include "dsl/ir/graph_data.hpp"
#include "kerf/args.hpp"

namespace kerf::runtime {

enum class FloatRange : std::uint8_t { around_zero, positive };

/// Plain numbers have trtexec's ranges. An input that the graph uses as offsets, lengths, packed_info, ids
/// or an index is a valid one. The same call gives the same values.
class InputGenerator {
 public:
  /// `sizes` are the named sizes, by slot.
  InputGenerator(const dsl::GraphData&, const Sizes& sizes, std::uint64_t seed = 0,
                 FloatRange = FloatRange::around_zero);

  /// On the cpu device.
  Tensor generate(std::size_t input) const;
  /// A float is near 1, and any other scalar is 1.
  Arg scalar(std::size_t index) const;
  /// From now on this input has entries nearer to 0, and in the end only zeros. False if it has those
  /// already.
  bool narrow(std::size_t input);

  /// In order of how much each demands.
  enum class Role : std::uint8_t {
    plain,
    index,
    unique_index,
    runs,
    sorted_ids,
    starts,
    offsets,
    lengths,
    packed_info
  };
  struct Use {
    Role role = Role::plain;
    /// The largest entry, or for lengths their sum.
    std::int64_t limit = INT64_MAX;
  };

 private:
  void demand(const dsl::Node*, Use);
  void note_demands_of(const dsl::Node& user);
  void pass_on(const dsl::Node&, Use);

  const dsl::GraphData& graph_;
  Sizes sizes_;
  std::uint64_t seed_;
  FloatRange floats_;
  /// By input: how often its range is halved.
  std::vector<int> halvings_;
  std::map<const dsl::Node*, Use> uses_;
  /// The inputs that are the keys of a search, and those that are the weights of a cutoff.
  std::set<const dsl::Node*> ascending_;
  std::set<const dsl::Node*> nonnegative_;
};

}  // namespace kerf::runtime
