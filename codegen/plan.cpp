#include "codegen/plan.hpp"

#include <algorithm>

#include "dsl/symbolic/polynomial.hpp"

namespace kerf::codegen {

int Plan::alternative_for(std::span<const std::int64_t> sizes) const {
  const auto serves = [&](const Alternative& alternative) {
    return std::ranges::all_of(alternative.conditions,
                               [&](const Dim& x) { return dsl::evaluate(x, sizes) >= 0; });
  };
  return static_cast<int>(std::find_if(alternatives.begin(), alternatives.end() - 1, serves) -
                          alternatives.begin());
}

std::int64_t Plan::workspace_bytes(std::span<const std::int64_t> sizes) const {
  return dsl::evaluate(alternatives[alternative_for(sizes)].workspace_bytes, sizes);
}

}  // namespace kerf::codegen
