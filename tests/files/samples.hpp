// What the tests of files share.
#pragma once
#include <functional>
#include <locale>

#include "harness/run.hpp"
#include "harness/warnings.hpp"
#include "kerf/kerf.hpp"

namespace kerf::test {

/// Every op that a graph file can hold, a user's monoid, a list and a scalar.
Graph sample_graph();
Inputs sample_inputs();
/// The program gives for `sample_inputs` what the reference gives for `sample_graph`.
void check_sample(const Program&);

/// y = x * factor, for x of f32 [n].
Graph times(int factor);
void check_times(const Program&, int factor);

/// The message of the Error that it throws, or nothing.
std::string message_of(const std::function<void()>&);

/// Sets the global locale for a scope.
class DecimalCommaLocale {
 public:
  DecimalCommaLocale();
  DecimalCommaLocale(const DecimalCommaLocale&) = delete;
  DecimalCommaLocale& operator=(const DecimalCommaLocale&) = delete;
  ~DecimalCommaLocale() { std::locale::global(previous_); }

 private:
  std::locale previous_;
};

}  // namespace kerf::test
