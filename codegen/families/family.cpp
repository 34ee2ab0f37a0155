#include "codegen/families/family.hpp"

#include <array>

#include "codegen/families/cluster/cluster_family.hpp"
#include "codegen/families/loop/loop_family.hpp"
#include "codegen/families/row/row_family.hpp"
#include "codegen/families/tile/tile_family.hpp"
#include "codegen/families/window/window_family.hpp"

namespace kerf::codegen {

std::span<const Family* const> families() {
  static const std::array all{&row_family(), &tile_family(), &cluster_family(), &loop_family(),
                              &window_family()};
  return all;
}

}  // namespace kerf::codegen
