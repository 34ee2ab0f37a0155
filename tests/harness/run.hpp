// Runs one graph on every device, in guarded memory, and compares what comes out.
#pragma once
#include <map>
#include <optional>

#include "harness/devices.hpp"
#include "harness/guarded.hpp"
#include "kerf/program.hpp"

namespace kerf::test {

/// A tensor, a scalar, or a named size that no shape gives.
struct Input {
  Input(std::string port, HostTensor data);
  template <Number T>
  Input(std::string port, T value) : name(std::move(port)), number(Arg(name, value)) {}

  std::string name;
  HostTensor tensor;
  std::optional<Arg> number;
};
using Inputs = std::vector<Input>;
using Results = std::map<std::string, HostTensor>;

/// The arguments with no data, for size queries.
Args shapes_of(const Inputs&);

/// Runs with every input and output in the layout. Outputs and workspace start as garbage. Throws if the
/// run changes a byte outside its outputs, workspace and updated inputs. Those inputs are among the results.
Results run(const Program&, const Inputs&, Layout = Layout::dense, const Faults* = nullptr);
/// Runs on the reference device alone.
Results run_reference(const Graph&, const Inputs&);

/// Checks each output that `expected` names.
void check_results(const Results& actual, const Results& expected, Tolerance = {}, Where = Where::here());

/// How `Programs::check` compares, and how much it tries.
struct Comparison {
  Tolerance tolerance = {};
  /// Run after the dense layout on the kernel devices, whose bits they must repeat.
  std::vector<Layout> layouts = {Layout::misaligned, Layout::padded, Layout::odd_strides, Layout::reversed};
};

/// A graph compiled for every device present. Where there is no GPU, NVRTC compiles it all the same.
class Programs {
 public:
  explicit Programs(const Graph&, const Options& = {});

  /// Every device gives the outputs that `expected` names, and the reference's for the others.
  void check(const Inputs&, const Results& expected = {}, const Comparison& = {},
             Where = Where::here()) const;
  /// Every kernel device needs exactly this many launches.
  void check_launches(const Inputs&, std::size_t count, Where = Where::here()) const;

  const std::vector<Program>& all() const { return all_; }
  const Program& reference() const { return all_.front(); }
  std::vector<Program> with_kernels() const { return {all_.begin() + 1, all_.end()}; }

 private:
  std::vector<Program> all_;
};

}  // namespace kerf::test
