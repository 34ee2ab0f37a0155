// Where a row's arithmetic takes longer than its bytes, every idle slot and every shuffle shows. Smaller
// teams with more slots often have fewer of both.
#pragma once
#include "codegen/schedule/demand.hpp"

namespace kerf::codegen {

/// `usual` with the team, runs and elements that are estimated to be fastest, if those gain enough on its
/// own. The group must scan and reduce whole rows of one channel.
Layout leanest_layout(const Context&, const Group&, const Demand&, const Layout& usual);

}  // namespace kerf::codegen
