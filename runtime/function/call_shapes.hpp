// What one call of a Function asks of a program: which inputs, and which of their sizes are constants.
#pragma once
#include "kerf/args.hpp"
#include "kerf/function.hpp"

namespace kerf::runtime {

/// Throws an ArgumentError for ranges that no call could fit, or that name no parameter.
void check_function_options(const FunctionOptions&);

class CallShapes {
 public:
  /// All sizes are constants at first.
  CallShapes(const std::vector<detail::Argument>&, const FunctionOptions&);

  /// Makes named sizes of the axes that the options let vary. If no profile holds this call, it says why
  /// and changes nothing.
  std::optional<std::string> widen();
  /// Such as `(x: {f32 [?, 8], f32 [?, 8]}, axis: 1)`. Calls with equal texts can share a program.
  std::string text() const;

  /// Declares the inputs, and gives what stands for each argument.
  std::vector<Values> declare(Graph&) const;
  /// For a graph on which `declare` was called.
  std::vector<Profile> profiles(const Graph&) const;
  Args args() const;

 private:
  struct Input {
    std::size_t argument;
    std::string name;
    const View* view;
    /// The name of each axis that is no constant.
    std::vector<std::string> size_names;
  };
  using Ranges = std::vector<std::optional<ShapeRange>>;

  std::string parameter_name(std::size_t argument) const;
  std::optional<ShapeRange> range_of(const Input&, std::size_t profile) const;
  void name_varying_axes(std::size_t input);

  const std::vector<detail::Argument>& arguments_;
  const FunctionOptions& options_;
  std::vector<Input> inputs_;
  /// Once widened: for each profile, the range of each input.
  std::vector<Ranges> ranges_;
};

}  // namespace kerf::runtime
