// Each reader of files that kerf has, as a function of bytes. Whatever the bytes, it must return or refuse
// them with an Error that is no InternalError, quickly and within 1 GB.
#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace kerf::test {

struct Reader {
  std::string_view name;
  /// It goes on to use what it has read, since a reader's checks are all that later code relies on.
  void (*read)(std::string_view bytes);
  /// Sound files to start from.
  std::vector<std::string> (*samples)();
};
const std::vector<Reader>& readers();

/// False if the reader refuses the bytes as it should. Any other exception passes through.
bool accepts(const Reader&, std::string_view bytes);

}  // namespace kerf::test
