// The operators that kerf imports: what each takes in each opset, and the function that builds it.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "kerf/value.hpp"

namespace kerf::importer {

class Site;

/// The dtypes that an operand may have.
enum class Types {
  any,
  number,
  real,
  integer,
  truth,
  index,
  same,  // as the nearest earlier operand that is no index
  sequence,
  tensor_or_sequence,
};

/// What a node needs of an operand. Each includes those before it.
enum class Need {
  shape,     // and its dtype
  values,    // when the program runs
  constant,  // its values when the graph is built, as constants or in terms of named sizes
};

enum class Presence { required, optional, repeated };

struct Slot {
  Types types;
  Need need = Need::values;
  Presence presence = Presence::required;
};

/// The words that the operator tables are written in.
namespace slots {
inline constexpr Slot any{Types::any};
inline constexpr Slot number{Types::number};
inline constexpr Slot real{Types::real};
inline constexpr Slot integer{Types::integer};
inline constexpr Slot truth{Types::truth};
inline constexpr Slot indices{Types::index};
inline constexpr Slot same{Types::same};
inline constexpr Slot outline{Types::any, Need::shape};
inline constexpr Slot sizes{Types::index, Need::constant};
inline constexpr Slot sequence{Types::sequence};
constexpr Slot known(Slot slot) { return {slot.types, Need::constant, slot.presence}; }
constexpr Slot maybe(Slot slot) { return {slot.types, slot.need, Presence::optional}; }
/// Any number of further operands.
inline constexpr Slot more{Types::same, Need::values, Presence::repeated};
}  // namespace slots

/// One form of an operator. A later opset gets a row of its own only if its operands or attributes differ.
struct Operator {
  std::string_view name;
  /// The form holds from this opset until the next row of the same name.
  int since;
  std::vector<Slot> operands;
  std::vector<std::string_view> attributes;
  /// Null for If and Identity, whose results are their operands.
  Values (*build)(const Site&);
  std::size_t max_results = 1;
  /// All that `build` gives is its one result.
  bool gives_sequence = false;

  /// The same form from a later opset on, with more attributes.
  Operator from(int opset, const std::vector<std::string_view>& more_attributes) const;
  const Slot& slot(std::size_t i) const { return operands[std::min(i, operands.size() - 1)]; }
};
using Operators = std::vector<Operator>;

/// For the rows of operators with one result.
template <Value (*Build)(const Site&)>
Values one(const Site& site) {
  return {Build(site)};
}

// The tables, one for each file in ops/. The rows of one name are in order.
Operators activation_operators();
Operators attention_operators();
Operators collective_operators();
Operators convolution_operators();
Operators indexing_operators();
Operators loss_operators();
Operators norm_operators();
Operators piece_operators();
Operators pointwise_operators();
Operators pool_operators();
Operators product_operators();
Operators quantisation_operators();
Operators resampling_operators();
Operators scatter_operators();
Operators sequence_operators();
Operators source_operators();
Operators view_operators();

/// The form in force in this opset, if there is one.
const Operator* find_operator(std::string_view name, std::int64_t opset);
/// The first form, if the name is known.
const Operator* first_form(std::string_view name);

}  // namespace kerf::importer
