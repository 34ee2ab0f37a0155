// Starts the kerf command as a user would, in a folder of its own.
#pragma once
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "kerf/tensor.hpp"
#include "support/json.hpp"

namespace kerf::test {

struct Ended {
  int status;
  std::string out;
  std::string err;
};

/// The folder starts with three graph files:
///   scale.json    y = x * factor, for x f32 [n, 3] and a scalar
///   ragged.json   y = the cumsum of x f32 [n] within offsets i32 [count + 1]
///   chain.json    y = exp(x) over its sum, for x f32 [n], which takes several kernels unless n is small
/// The command sees no GPU, unless a line begins with $GPU, which gives it the mock driver.
class Shell {
 public:
  Shell();

  /// A line of sh, in which `kerf` is the command and $ONCE the flags for a single query.
  Ended sh(const std::string& line) const;
  /// The same, but it must succeed.
  Ended ok(const std::string& line, Where = Where::here()) const;
  /// It must end with this status, and with one error that holds the text.
  void fails(const std::string& line, int status, const std::string& text, Where = Where::here()) const;

  std::filesystem::path operator/(const std::string& name) const { return folder_.path() / name; }
  std::string read(const std::string& name) const;
  void write(const std::string& name, std::string_view bytes) const;
  Json json(const std::string& name) const { return Json::parse(read(name)); }
  void write_npy(const std::string& name, const std::vector<double>& values, DType, const Sizes& shape) const;
  void write_raw(const std::string& name, const std::vector<double>& values, DType) const;
  /// The values of the first output of a run with these arguments.
  std::vector<double> output_of(const std::string& arguments, Where = Where::here()) const;

 private:
  ScratchFolder folder_;
};

std::size_t occurrences(const std::string& text, const std::string& part);

}  // namespace kerf::test
