#include "codegen/request.hpp"

#include <algorithm>
#include <array>

namespace kerf::codegen {

std::int64_t Request::varied(std::int64_t usual) const {
  constexpr std::array<std::int64_t, variations> quarters{4, 2, 8, 1};
  return std::max<std::int64_t>(usual * quarters.at(variation) / 4, 1);
}

std::vector<std::int64_t> Request::typical_sizes() const {
  std::vector<std::int64_t> slots;
  slots.reserve(sizes.size());
  for (const SizeBounds& size : sizes) slots.push_back(size.typical);
  return slots;
}

bool Request::is_guess(const Dim& x) const {
  bool found = false;
  dsl::for_each_symbol(x, [&](const dsl::Atom& size) { found |= sizes[size.slot].is_guess; });
  return found;
}

Dim Request::within_profile(const Dim& x) const {
  return dsl::substitute(x, [&](const dsl::Atom& size) {
    return dsl::size_symbol(size.slot, size.name, sizes[size.slot].range);
  });
}

std::int64_t Request::typical(const Dim& x) const {
  constexpr std::int64_t huge = std::int64_t{1} << 48;
  if (const auto constant = x.constant()) return std::min(*constant, huge);
  try {
    return std::clamp<std::int64_t>(dsl::evaluate(x, typical_sizes()), 0, huge);
  } catch (const ArgumentError&) {
    return huge;
  }
}

}  // namespace kerf::codegen
